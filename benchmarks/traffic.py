"""What the reference investigation sends, counted at a loopback server."""

import itertools
import json
import os
import tempfile
from pathlib import Path

from benchmarks.footage import DURATION, hour_of_video
from benchmarks.reference import CUE_SECONDS, investigation, words, write_subtitles
from benchmarks.row import Row
from support.provider import SPECS, Provider
from support.script import Script, Sent
from videoloop import Settings, ask

# The authors' released code, commit f2c78a7, on the same script.
THEIR_CALLS, THEIR_CHARACTERS, THEIR_IMAGES = 63, 3_387_962, 620
MOST_CALLS, MOST_CHARACTERS, MOST_IMAGES = 35, THEIR_CHARACTERS // 3, 400


def measure(workdir: Path) -> list[Row]:
    script, overlapping = (
        _played(investigation(DURATION, overlapping=way), workdir) for way in (False, True)
    )
    calls, images = len(script.history), sum(len(sent.images) for sent in script.history)
    stable = sum(
        len(os.path.commonprefix([_text(earlier), _text(later)]))  # noqa: RUF071
        for role in script.roles
        for earlier, later in itertools.pairwise(script.sent_to(role))
    )
    return [
        Row("Model calls", f"{calls} (authors: {THEIR_CALLS})", f"{MOST_CALLS}", calls <= MOST_CALLS),
        Row("Images", f"{images} (authors: {THEIR_IMAGES})", f"{MOST_IMAGES}", images <= MOST_IMAGES),
        _characters_row("Characters, each look a tenth of the hour", script),
        _characters_row("Characters, each look the whole hour", overlapping),
        Row(
            "Text that repeats the start of its role's last call",
            f"{stable / _characters(script):.0%}",
            "reported",
            None,
        ),
    ]


def _played(script: Script, workdir: Path) -> Script:
    with tempfile.TemporaryDirectory() as home, Provider(script) as server:
        ask(
            hour_of_video(workdir),
            words(20, "question"),
            options=[words(6, option) for option in "ABCD"],
            subtitles=write_subtitles(Path(home) / "words.json", DURATION),
            settings=Settings(model=SPECS["openai"]),
            base_url=server.url,
            home=home,
        )
    return script


def _characters_row(what: str, script: Script) -> Row:
    characters = _characters(script)
    kept = sum(words(10, DURATION - CUE_SECONDS) in sent.text for sent in script.sent_to("policy"))
    share = f"{characters / THEIR_CHARACTERS:.1%} of the authors'"
    measured = f"{characters:,}, {share}, with the whole transcript in {kept} policy calls"
    return Row(what, measured, f"{MOST_CHARACTERS:,}", characters <= MOST_CHARACTERS)


def _characters(script: Script) -> int:
    return sum(len(_text(sent)) for sent in script.history)


def _text(sent: Sent) -> str:
    """In the order in which providers cache: tools, system, user."""
    return json.dumps(sent.body.get("tools", "")) + sent.system + sent.text
