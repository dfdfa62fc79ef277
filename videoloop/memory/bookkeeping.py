"""The entries that code keeps true. They have names for ids, and are written again after every step."""

from collections.abc import Sequence

from videoloop.media.cues import Speaker
from videoloop.media.video.info import Video
from videoloop.memory.coverage import Coverage
from videoloop.memory.document import Entry, Memory
from videoloop.memory.manifest import Record
from videoloop.utils.text import Span, clock, excerpt, one_line, span

STEPS_LOGGED = 50
NOTICEABLE_SECONDS = 0.1
SPEAKERS_LISTED = 30
NAMES = "names"
"""The entry in which the orchestrator keeps who each speaker is."""


def update_system_entries(
    memory: Memory,
    video: Video,
    bounds: Span,
    words_source: str | None,
    coverage: Coverage,
    record: Record | None = None,
) -> Memory:
    memory = memory.editable_copy()
    memory.put("metadata", Entry(id="video", text=describe_video(video, words_source)))
    if video.picture:
        memory.put("coverage", Entry(id="frames", text=coverage.describe_frames(bounds)))
    if words_source:
        memory.put("coverage", Entry(id="words", text=coverage.describe_words(bounds)))
    if record:
        memory.put("activity", Entry(id=f"step{record.step}", text=record.summary))
        memory.activity = [
            entry for entry in memory.activity if entry.id != f"step{record.step - STEPS_LOGGED}"
        ]
    return memory


def list_speakers(memory: Memory, speakers: Sequence[Speaker]) -> Memory:
    """Names that have been learned already are kept."""
    memory = memory.editable_copy()
    if speakers:
        memory.put("metadata", Entry(id="speakers", text=describe_speakers(speakers)))
        if all(entry.id != NAMES for entry in memory.metadata):
            memory.put("metadata", Entry(id=NAMES, text="No names learned for the speakers yet."))
    return memory


def describe_speakers(speakers: Sequence[Speaker]) -> str:
    longest = sorted(speakers, key=lambda speaker: -speaker.seconds)[:SPEAKERS_LISTED]
    lines = [
        f"{excerpt(label, 60)} ({span(max(round(seconds), 1))}, first at {span(int(first))})"
        for label, first, seconds in longest
    ]
    if rest := len(speakers) - len(longest):
        lines.append(f"and {rest} who say less")
    return one_line(f"Speakers, and how long each talks: {'; '.join(lines)}.")


def describe_video(video: Video, words_source: str | None) -> str:
    picture = video.picture
    facts = [
        f"Length {span(video.duration)} ({clock(video.duration)}).",
        f"Picture {picture.width}x{picture.height} at {picture.fps:.3g} fps." if picture else "No picture.",
        f"Words come from {words_source}." if words_source else "No subtitles and no audio track.",
        *(f"The file is missing {span(*gap)}." for gap in video.missing),
    ]
    if video.joined:
        facts.append(
            f"It is {len(video.joined)} recordings joined. In code, PyAV's timestamps fit only the first."
        )
    if video.origin >= NOTICEABLE_SECONDS:
        facts.append(f"In code, PyAV's timestamps run {span(video.origin)} ahead of the times used here.")
    return one_line(" ".join(facts))
