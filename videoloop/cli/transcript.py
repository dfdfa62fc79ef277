"""The command that prints or saves a video's words."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from videoloop.cli import flags
from videoloop.cli.failures import print_json, printable
from videoloop.errors import InputError

_FORMATS = ("srt", "vtt", "txt")


@click.command()
@click.argument("video")
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Default: stdout.")
@click.option("--format", "kind", type=click.Choice(_FORMATS), help="Default: by the file's name, else txt.")
@click.option("--subtitles", metavar="FILE", help="Read this subtitle file or transcript.")
@flags.with_flags(flags.speaker, *flags.WORDS, flags.as_json)
def transcript(
    video: str,
    output: Path | None,
    kind: str | None,
    subtitles: str | None,
    speaker: str | None,
    as_json: bool,
    **words: Any,
) -> None:
    """Print or save a video's words, from its subtitles or its speech."""
    from videoloop.cli.watch import Watch
    from videoloop.media.subtitles.export import WRITERS
    from videoloop.search_api import transcribe
    from videoloop.utils.files import write_atomically

    settings, suffix = flags.settings_from(words), output.suffix[1:].lower() if output else ""
    if output and output.exists() and Path(video).exists() and output.samefile(video):
        raise InputError(f"{output} is the video itself. Choose another file to write.")
    with Watch() as watch:
        cues = transcribe(video, subtitles=subtitles, speaker=speaker, settings=settings, on_event=watch.show)
    written = WRITERS[kind or (suffix if suffix in _FORMATS else "txt")](cues)
    if output:
        write_atomically(output.expanduser(), written)
        if note := _surprise(output.expanduser(), Path(video).expanduser(), speaker):
            click.echo(printable(note), err=True)
    if as_json:
        print_json({"cues": list(map(asdict, cues))})
    else:
        click.echo(printable(f"{output}\n" if output else written), nl=False)


def _surprise(written: Path, video: Path, speaker: str | None) -> str | None:
    """What somebody would not expect of a transcript that they saved beside its video."""
    from videoloop.media.subtitles.sidecars import SHARED_EXTENSIONS, sidecars

    beside = [path for path, _ in sidecars(video) if path.suffix.lower() not in SHARED_EXTENSIONS]
    if any(map(written.samefile, beside[1:])):
        return f"{beside[0].name} is read before {written.name}. To use this one, give it with --subtitles."
    if speaker and any(map(written.samefile, beside)):
        return (
            f"{written.name} has one speaker's words, and would be read as the whole transcript. Rename it."
        )
    return None
