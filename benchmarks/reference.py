"""The reference investigation: transcribe, ten looks of 32 frames, and an answer."""

import json
import random
from pathlib import Path
from pydoc_data.topics import topics

from support.script import Reply, Script, Sent, analyze, answer, append, edit, transcribe

LOOKS = 10
CUE_SECONDS = 4
# English words of four letters or more, which make an hour of cues about 63,000 characters.
_WORDS = [
    word.lower() for word in " ".join(topics.values()).split() if word.isalpha() and 4 <= len(word) <= 9
]


def words(count: int, seed: object) -> str:
    return " ".join(random.Random(str(seed)).choices(_WORDS, k=count))


def write_subtitles(path: Path, seconds: int) -> Path:
    starts = range(0, seconds, CUE_SECONDS)
    cues = [{"start": start, "end": start + CUE_SECONDS, "text": words(10, start)} for start in starts]
    path.write_text(json.dumps({"segments": cues}))
    return path


def investigation(seconds: int, sampling: str = "even", *, overlapping: bool = False) -> Script:
    """Each look names three telling frames and, while there is room, one is pinned.

    A look covers its tenth of the video. Overlapping looks each span all of it, and so bring more speech.
    """

    def analyst(sent: Sent) -> Reply:
        labels = [part.splitlines()[-1].rstrip(":") for part in sent.parts[:-1] if isinstance(part, str)]
        return Reply(f"{words(200, labels)}\nTelling frames: {', '.join(labels[:3])}")

    def orchestrator(sent: Sent) -> Reply:
        frame = sent.text.partition("\nFrame ")[2].split()[0] if sent.images and sent.step <= 7 else None
        return edit(append(words(40, sent.step), start=sent.step, frame=frame))

    def look(number: int) -> Reply:
        tenth = seconds // LOOKS
        start, end = (10 * number, seconds) if overlapping else (number * tenth, (number + 1) * tenth)
        return analyze(
            words(15, number), words(30, -number), start=start, end=end, count=32, sampling=sampling
        )

    looks = map(look, range(LOOKS))
    return Script([transcribe(), *looks, answer("A", (10, 20))], analyst=analyst, orchestrator=orchestrator)
