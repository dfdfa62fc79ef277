"""The command that prints or saves a video's words."""

import os
import re
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from videoloop.cli import flags
from videoloop.cli.failures import print_json, printable
from videoloop.cli.frames import time
from videoloop.errors import InputError

if TYPE_CHECKING:
    from videoloop.runs.destination import Destination

_FORMATS = ("srt", "vtt", "txt")
_OPENING = re.compile(r"\s*(?:\d+\s+[\d:,.]+ --> |WEBVTT|\[[\d:]+-[\d:]+\] )")


@click.command()
@click.argument("video")
@click.option("-o", "--output", metavar="FILE", help="Default: stdout.")
@click.option("--format", "kind", type=click.Choice(_FORMATS), help="Default: by the file's name, else txt.")
@click.option("--subtitles", metavar="FILE", help="Read this subtitle file or transcript.")
@click.option("--start", type=time, help="Only from here on, in seconds or as H:MM:SS.")
@click.option("--end", type=time, help="Only up to here.")
@flags.with_flags(flags.speaker, *flags.WORDS, flags.force, flags.as_json)
def transcript(
    video: str,
    output: str | None,
    kind: str | None,
    subtitles: str | None,
    start: float | None,
    end: float | None,
    speaker: str | None,
    force: bool,
    as_json: bool,
    **words: Any,
) -> None:
    """Print or save a video's words, from its subtitles or its speech."""
    from videoloop.cli.watch import Watch
    from videoloop.events import Notice
    from videoloop.media.subtitles.export import WRITERS
    from videoloop.search_api import transcribe

    output = None if output == "-" else output
    settings, suffix = flags.settings_from(words), Path(output or "").suffix[1:].lower()
    part = "one speaker's words" if speaker else "only a range" if start or end is not None else ""
    destination = _destination(output, video, subtitles, part, force) if output else None
    with Watch() as watch:
        cues = transcribe(
            video,
            start=start,
            end=end,
            subtitles=subtitles,
            speaker=speaker,
            settings=settings,
            on_event=watch.show,
        )
        written = WRITERS[kind or (suffix if suffix in _FORMATS else "txt")](cues)
        if destination:
            if not (cues or force) and destination.would_replace:
                raise InputError(f"No words were found, so {output} is kept. Add --force to empty it.")
            destination.write(written)
            for note in _surprises(destination.path, part):
                cues.warnings.append(note)
                watch.show(Notice(note))
    if as_json:
        print_json({"cues": list(map(asdict, cues)), "warnings": cues.warnings})
    elif not destination:
        click.echo(printable(written), nl=False)
    elif not destination.is_stdout:
        click.echo(printable(str(output)))


def _destination(output: str, video: str, subtitles: str | None, part: str, force: bool) -> "Destination":
    from videoloop.media.subtitles.sidecars import sidecars
    from videoloop.runs.destination import Destination, Kind

    kind = Kind("a transcript", _is_a_transcript, may_be_subtitles=not part)
    beside = [path for path, _ in sidecars(Path(os.path.expanduser(video)))]  # noqa: PTH111
    return Destination.checked(output, kind, inputs=[video, subtitles, *beside], force=force)


def _is_a_transcript(path: Path) -> bool:
    """In a form that this command writes. Notes with times in them can be read as subtitles too."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return bool(_OPENING.match(file.read(200)))


def _surprises(written: Path, part: str) -> list[str]:
    """What somebody would not expect of a transcript that they saved beside a video."""
    from videoloop.media.subtitles.sidecars import SHARED_EXTENSIONS, sidecars
    from videoloop.runs.destination import videos_served_by

    notes = []
    for video in videos_served_by(written):
        tags = {path: tag for path, tag in sidecars(video) if path.suffix.lower() not in SHARED_EXTENSIONS}
        rivals = [path for path in tags if written in tags and tags[path] == tags[written]]
        if rivals[1:]:
            first, other = rivals[0], rivals[1] if written == rivals[0] else written
            notes.append(f"{first.name} is read before {other.name}. To use that, give it with --subtitles.")
        if part and rivals[:1] == [written]:
            notes.append(f"{written.name} has {part}, and is read as all of {video.name}'s.")
    return notes
