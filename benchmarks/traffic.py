"""What the reference investigation sends, counted at a loopback server."""

import itertools
import json
import os
import tempfile
from pathlib import Path

from benchmarks.footage import DURATION, hour_of_video
from benchmarks.reference import investigation, words, write_subtitles
from benchmarks.row import Row
from support.provider import SPECS, Provider
from support.script import Sent
from videoloop import Settings, ask

# The authors' released code, commit f2c78a7, on the same script.
THEIR_CALLS, THEIR_CHARACTERS, THEIR_IMAGES = 63, 3_387_962, 620
MOST_CALLS, MOST_IMAGES = 35, 400


def measure(workdir: Path) -> list[Row]:
    script = investigation(DURATION)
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
    calls = len(script.history)
    characters = sum(len(_text(sent)) for sent in script.history)
    images = sum(len(sent.images) for sent in script.history)
    kept = sum("[3596-3600]" in sent.text for sent in script.sent_to("policy"))
    stable = sum(
        len(os.path.commonprefix([_text(earlier), _text(later)]))  # noqa: RUF071
        for role in script.roles
        for earlier, later in itertools.pairwise(script.sent_to(role))
    )
    return [
        Row(
            "Reference investigation: calls",
            f"{calls} (authors: {THEIR_CALLS})",
            f"{MOST_CALLS}",
            calls <= MOST_CALLS,
        ),
        Row(
            "Characters, tool schemas included",
            f"{characters:,}, {characters / THEIR_CHARACTERS:.1%} of the authors'; "
            f"the whole transcript is in {kept} policy calls",
            f"{THEIR_CHARACTERS // 3:,}",
            characters <= THEIR_CHARACTERS // 3,
        ),
        Row("Images", f"{images} (authors: {THEIR_IMAGES})", f"{MOST_IMAGES}", images <= MOST_IMAGES),
        Row(
            "Text that repeats the start of the role's previous call",
            f"{stable / characters:.0%}",
            "reported",
            True,
        ),
    ]


def _text(sent: Sent) -> str:
    """In the order in which providers cache: tools, system, user."""
    return json.dumps(sent.body.get("tools", "")) + sent.system + sent.text
