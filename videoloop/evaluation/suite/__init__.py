"""Long videos made from a seed, and questions whose evidence lies at known times."""

import functools
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random

from videoloop.errors import InputError
from videoloop.evaluation.suite.filming import fetch_voice, film, is_film_of
from videoloop.evaluation.suite.puzzles import OPTIONS, compose
from videoloop.evaluation.suite.story import Puzzle, Story
from videoloop.media.subtitles.export import write_srt
from videoloop.runs.destination import Destination, Kind
from videoloop.utils.files import decode_text
from videoloop.utils.progress import Progress, silent
from videoloop.utils.text import option_letter

__all__ = ["generate"]

MIN_MINUTES, MAX_MINUTES = 2, 600


def generate(
    folder: str | os.PathLike[str],
    seeds: Iterable[int],
    minutes: float = 20,
    progress: Progress = silent,
    *,
    subtitles: bool = False,
    force: bool = False,
) -> Path:
    """Writes a video for each seed, and returns the file of their questions. Finished videos are kept.

    With `subtitles` the words go in a file beside each video, which then has no sound.
    """
    seeds = list(dict.fromkeys(seeds))
    if not seeds or min(seeds) < 0:
        raise InputError("Give at least one seed, and none below 0.")
    if not MIN_MINUTES <= minutes <= MAX_MINUTES:
        raise InputError(f"A video must last from {MIN_MINUTES} to {MAX_MINUTES} minutes.")
    folder = Path(folder).expanduser()
    composed = {folder / f"seed-{seed}.mp4": compose(seed, round(minutes * 60)) for seed in seeds}
    rows = [row for video, (_, puzzles) in composed.items() for row in _rows(video, puzzles)]
    questions = folder / "questions.jsonl"

    listed = Kind("a list of these seeds' questions", lambda path: set(_lines(path)) <= set(rows))
    question_file = Destination.checked(questions, listed, force=force)
    missing = {video: _missing(video, story, subtitles, force) for video, (story, _) in composed.items()}

    for video, (story, _) in composed.items():
        picture, words = missing[video]
        if picture:
            if not subtitles:
                fetch_voice(progress)
            with picture.writing() as file:
                film(story, file, not subtitles, functools.partial(progress, f"Making {video.name}"))
        if words:
            words.write(write_srt(sorted(story.lines)))
    question_file.write("".join(f"{row}\n" for row in rows))
    return questions


def _rows(video: Path, puzzles: dict[str, Puzzle]) -> Iterator[str]:
    for kind, puzzle in puzzles.items():
        name = f"{video.stem}-{kind}"
        options = Random(name).sample([puzzle.right, *puzzle.wrong], OPTIONS)
        row = {
            "id": name,
            "video": video.name,
            "question": puzzle.question,
            "options": [option[0].upper() + option[1:] for option in options],
            "answer": option_letter(options.index(puzzle.right)),
            "span": puzzle.spans if len(puzzle.spans) > 1 else puzzle.spans[0],
            "tags": {"kind": kind},
        }
        yield json.dumps(row)


def _missing(
    video: Path, story: Story, subtitles: bool, force: bool
) -> tuple[Destination | None, Destination | None]:
    """Where the video and its subtitles go, or None for one that needs no writing."""
    sidecar, cues = video.with_suffix(".srt"), list(filter(None, write_srt(sorted(story.lines)).split("\n")))
    filmed = Kind(
        "the video of this seed, --minutes and --subtitles",
        lambda path: is_film_of(story, path, not subtitles),
    )
    written = Kind("this video's subtitles", lambda path: _lines(path) == cues, may_be_subtitles=True)
    picture = None if filmed.recognises(video) else Destination.checked(video, filmed, force=force)
    if sidecar.exists() and not subtitles:
        raise InputError(
            f"{sidecar} would be read in place of the speech. Delete it, or give another folder."
        )
    if not subtitles or written.recognises(sidecar):
        return picture, None
    return picture, Destination.checked(sidecar, written, force=force)


def _lines(path: Path) -> list[str]:
    text = decode_text(path.read_bytes())[0] if path.exists() else ""
    return list(filter(None, text.split("\n")))
