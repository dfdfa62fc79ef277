"""Long videos made from a seed, and questions whose evidence lies at known times."""

import functools
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random

import pysubs2

from videoloop.errors import InputError
from videoloop.evaluation.suite.filming import film, is_film_of
from videoloop.evaluation.suite.puzzles import OPTIONS, compose
from videoloop.evaluation.suite.story import Puzzle, Story
from videoloop.evaluation.suite.voice import fetch_voice
from videoloop.utils.files import write_atomically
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
) -> Path:
    """Writes a video for each seed, and returns the file of their questions. Finished videos are kept.

    With `subtitles` the words go in a file beside each video, which then has no sound.
    """
    seeds = list(dict.fromkeys(seeds))
    if not seeds or min(seeds) < 0:
        raise InputError("Give at least one seed, and none below 0.")
    if not MIN_MINUTES <= minutes <= MAX_MINUTES:
        raise InputError(f"A video must last from {MIN_MINUTES} to {MAX_MINUTES} minutes.")
    composed = {Path(folder, f"seed-{seed}.mp4"): compose(seed, round(minutes * 60)) for seed in seeds}
    rows = [row for video, (_, puzzles) in composed.items() for row in _rows(video, puzzles)]
    questions = Path(folder, "questions.jsonl")

    for video, (story, _) in composed.items():
        _check_video(video, story, subtitles)
    if not set(_lines(questions)) <= set(rows):
        raise InputError(
            f"{questions} holds other questions. Give all the seeds that made it, or another folder."
        )

    for video, (story, _) in composed.items():
        if not video.exists():
            if not subtitles:
                fetch_voice(progress)
            film(story, video, not subtitles, functools.partial(progress, f"Making {video.name}"))
        if subtitles:
            write_atomically(video.with_suffix(".srt"), _srt(story))
    write_atomically(questions, "".join(f"{row}\n" for row in rows))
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


def _check_video(video: Path, story: Story, subtitles: bool) -> None:
    if video.exists() and not is_film_of(story, video, not subtitles):
        raise InputError(
            f"{video} is a different video, perhaps made with another --minutes or --subtitles. "
            "Delete it, or give another folder."
        )
    # Beside a video with speech, any subtitles would be read instead of it.
    sidecar = video.with_suffix(".srt")
    if sidecar.exists() and not (
        subtitles and _lines(sidecar) == list(filter(None, _srt(story).split("\n")))
    ):
        raise InputError(f"{sidecar} does not belong to this video. Delete it, or give another folder.")


def _lines(path: Path) -> list[str]:
    text = path.read_text(encoding="utf-8-sig", errors="replace") if path.exists() else ""
    return list(filter(None, text.split("\n")))


def _srt(story: Story) -> str:
    file = pysubs2.SSAFile()
    for line in sorted(story.lines):
        file.append(pysubs2.SSAEvent(round(line.start * 1000), round(line.end * 1000), line.text))
    return file.to_string("srt")
