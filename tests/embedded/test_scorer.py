import io
import re
import subprocess
import sys
from itertools import permutations
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from videoloop.embedded.reader import Reading
from videoloop.embedded.scorer import Scorer
from videoloop.embedded.tree import TokenTree
from videoloop.media.frames.images import to_jpeg


class FondOfA:
    """Leans a little towards blue, and far more towards the letter A."""

    def likelihoods(self, exchanges, batch):
        def likelihood(prompt, reply, _):
            lettered = dict(re.findall(r"^([A-Z])\. (.*)$", prompt, re.M))
            return -10 + 5 * (reply == "A") + (lettered.get(reply, reply.rstrip(".")) == "Blue")

        return [[likelihood(*exchange) for exchange in exchanges] for _ in batch]

    def lettering(self, jpeg):
        return ""

    def vector(self, material):
        """The index's encoder sees amber in one frame, and nothing in any other."""
        return np.array([0.3 * (material in (b"amber frame", "amber"))])


def weigh(options, material=None):
    return dict(zip(options, Scorer(FondOfA()).weigh("What?", options, material), strict=True))


def test_the_encoder_has_a_say_about_a_frame_and_disagreement_weakens_its_vote():
    agreed, disputed = (weigh(["Amber", "Blue"], frame) for frame in (b"plain frame", b"amber frame"))
    assert agreed["Blue"] > agreed["Amber"] and disputed["Amber"] > disputed["Blue"]
    assert max(disputed.values()) < max(agreed.values())


@pytest.mark.parametrize("size", [(160, 90), (90, 160), (1, 1)])
def test_a_close_look_sees_a_small_thing_larger(size):
    def share_of_white(material):
        return np.array([1 if material == "white" else np.mean(Image.open(io.BytesIO(material))) / 255])

    frame = Image.new("RGB", size)
    frame.paste("white", (0, 0, size[0] // 4 + 1, size[1] // 4 + 1))
    jpeg, scorer = to_jpeg(frame, max_side=160), Scorer(SimpleNamespace(vector=share_of_white))
    assert (scorer.likeness([jpeg], ["white"], closely=True) > scorer.likeness([jpeg], ["white"])) == (
        size != (1, 1)
    )


def test_the_writer_is_given_the_options_in_one_order_and_its_words_are_matched_to_one():
    prompts = set()
    scorer = Scorer(SimpleNamespace(write=lambda prompt: prompts.add(prompt) or Reading("a blue hat", 0)))
    for options in permutations(["A blue hat.", "A blue cap.", "A hat"]):
        assert scorer.choose("What?", options, "Some words.") == "A blue hat."
    assert len(prompts) == 1


def test_a_liking_for_a_letter_cancels_out():
    first, *others = map(weigh, permutations(["Amber", "Blue", "Cyan"]))
    assert all(other == first for other in others)
    assert first["Blue"] - first["Amber"] == pytest.approx(1)
    assert first["Amber"] == pytest.approx(first["Cyan"])


def test_there_can_be_more_options_than_letters():
    scores = weigh([*map(str, range(40)), "Blue"])
    assert max(scores, key=scores.get) == "Blue"


def test_sequences_share_their_beginning_and_see_only_their_own_past():
    tree = TokenTree()
    assert [tree.add(tokens) for tokens in ([7, 8, 9], [7, 8, 5], [7, 9])] == [[0, 1, 2], [0, 1, 3], [0, 4]]
    assert tree.tokens == [7, 8, 9, 5, 9]
    assert [row.nonzero()[0].tolist() for row in tree.ancestry()] == [
        [0],
        [0, 1],
        [0, 1, 2],
        [0, 1, 3],
        [0, 4],
    ]


def test_without_torch_the_roles_are_made_and_their_first_use_names_the_fix(tmp_path):
    script = """
import pathlib, sys
sys.modules["torch"] = None
from videoloop.errors import VideoLoopError
from videoloop.media.video.cache import Cache
from videoloop.embedded import embedded_roles
roles = embedded_roles(print, Cache(pathlib.Path()), lambda *progress: None)
try:
    roles.policy.scorer.reply("What?", [])
except VideoLoopError as error:
    print(error)
"""
    ran = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert "`local` extra" in ran.stdout
