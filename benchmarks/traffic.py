"""What the reference investigation sends, counted at a loopback server."""

import itertools
import json
import os
import tempfile
from pathlib import Path

from benchmarks.checkout import RELEASE, Checkout, cost
from benchmarks.footage import DURATION, hour_of_video
from benchmarks.reference import CUE_SECONDS, investigation, words, write_subtitles
from benchmarks.releases import ROOT, unpacked
from benchmarks.row import Row
from support.provider import Provider
from support.script import Script, Sent

# The authors' released code, commit f2c78a7, on the same script.
THEIR_CALLS, THEIR_CHARACTERS, THEIR_IMAGES = 63, 3_387_962, 620
MOST_CALLS = 34
MOST_GROWTH = 0.1


def measure(workdir: Path) -> list[Row]:
    script, overlapping = (
        _played(investigation(DURATION, overlapping=way), workdir) for way in (False, True)
    )
    released = _played(investigation(DURATION), workdir, unpacked(RELEASE, workdir))
    calls, images = len(script.history), _images(script)
    stable = sum(
        len(os.path.commonprefix([_text(earlier), _text(later)]))  # noqa: RUF071
        for role in script.roles
        for earlier, later in itertools.pairwise(script.sent_to(role))
    )
    return [
        Row("Model calls", f"{calls} (authors: {THEIR_CALLS})", f"{MOST_CALLS}", calls <= MOST_CALLS),
        _row("Images", images, _images(released), THEIR_IMAGES),
        _row("Characters", _characters(script), _characters(released), THEIR_CHARACTERS),
        Row(
            "Characters, if each look spans the whole hour", f"{_characters(overlapping):,}", "reported", None
        ),
        Row("Policy calls that hold the whole transcript", f"{_with_transcript(script)}", "reported", None),
        Row(
            "Text that repeats the start of its role's last call",
            f"{stable / _characters(script):.0%}",
            "reported",
            None,
        ),
    ]


def _played(script: Script, workdir: Path, code: Path = ROOT) -> Script:
    with tempfile.TemporaryDirectory() as home, Provider(script) as server:
        command = ["ask", hour_of_video(workdir), words(20, "question")]
        command += [f"--option={words(6, option)}" for option in "ABCD"]
        command += ["--subtitles", write_subtitles(Path(home) / "words.json", DURATION), *server.flags()]
        cost(Checkout(code, Path(home)).start(*command))
    return script


def _row(what: str, ours: int, released: int, theirs: int) -> Row:
    measured = f"{ours:,}, {ours / released - 1:+.1%} on {RELEASE}'s {released:,} (authors: {theirs:,})"
    return Row(what, measured, f"{MOST_GROWTH:+.0%}", ours <= released * (1 + MOST_GROWTH))


def _with_transcript(script: Script) -> int:
    return sum(words(10, DURATION - CUE_SECONDS) in sent.text for sent in script.sent_to("policy"))


def _images(script: Script) -> int:
    return sum(len(sent.images) for sent in script.history)


def _characters(script: Script) -> int:
    return sum(len(_text(sent)) for sent in script.history)


def _text(sent: Sent) -> str:
    """In the order in which providers cache: tools, system, user."""
    return json.dumps(sent.body.get("tools", "")) + sent.system + sent.text
