"""The commands that need no key: index, search and transcript."""

from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from videoloop.cli import flags
from videoloop.cli.failures import print_json, printable
from videoloop.errors import InputError
from videoloop.utils.text import clock_span, excerpt

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from videoloop.index import Source

_SOURCES: tuple["Source", ...] = ("picture", "speech", "text")
_FORMATS = ("srt", "vtt", "txt")
_IN = click.option(
    "--in", "sources", type=click.Choice(_SOURCES), multiple=True, default=_SOURCES, help="Only this source."
)
_SPEAKER = click.option("--speaker", metavar="NAME", help="Only what this person says.")


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--scheduler", metavar="ADDRESS", help="Spread the videos over this Dask cluster.")
@flags.with_flags(_IN, *flags.WORDS, flags.as_json)
def index(
    paths: tuple[str, ...], scheduler: str | None, sources: tuple["Source", ...], as_json: bool, **words: Any
) -> None:
    """Index videos or folders now, so that searches and questions need not wait."""
    from videoloop.cli.watch import Watch
    from videoloop.search_api import build_index

    settings = flags.settings_from(words)
    with ExitStack() as stack:
        watch = stack.enter_context(Watch())
        executor = _cluster(scheduler, stack) if scheduler else None
        videos = build_index(
            paths, sources=sources, settings=settings, executor=executor, on_event=watch.show
        )
    if as_json:
        print_json({"videos": list(map(asdict, videos))})
    else:
        for video in videos:
            line = f"{video.status:<9}  {_short(video.video)}  {video.error or ''}"
            click.secho(printable(line.rstrip()), fg="red" if video.error else None)
    if any(video.error for video in videos):
        raise SystemExit(1)


@click.command()
@click.argument("path")
@click.argument("query", default="")
@click.option("--image", metavar="FILE", help="Find frames that look like this JPEG or PNG.")
@click.option(
    "--limit", type=click.IntRange(1), default=10, metavar="N", help="Moments to show. Default: 10."
)
@flags.with_flags(_IN, _SPEAKER, *flags.WORDS, flags.as_json)
def search(
    path: str,
    query: str,
    image: str | None,
    limit: int,
    speaker: str | None,
    sources: tuple["Source", ...],
    as_json: bool,
    **words: Any,
) -> None:
    """Find moments in a video or folder by what is shown, said or written on screen.

    \b
    videoloop search lectures/ "a slide about entropy"
    videoloop search match.mkv --image goal.jpg
    """
    from videoloop import search_api
    from videoloop.cli.watch import Watch

    settings = flags.settings_from(words)
    with Watch() as watch:
        moments = search_api.search(
            path,
            query,
            image=image,
            sources=sources,
            limit=limit,
            speaker=speaker,
            settings=settings,
            on_event=watch.show,
        )
    if as_json:
        fields = ("start", "end", "score", "source", "text")
        print_json(
            {"moments": [{"video": str(m.video), **{f: getattr(m, f) for f in fields}} for m in moments]}
        )
        return
    for moment in moments:
        where = f"{_short(str(moment.video))}  {clock_span(moment.start, moment.end)}  {moment.source}"
        click.echo(printable(f"{where}  {excerpt(moment.text, 400)}".rstrip()))
    if not moments:
        click.echo("Nothing found.", err=True)


@click.command()
@click.argument("video")
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Default: stdout.")
@click.option("--format", "kind", type=click.Choice(_FORMATS), help="Default: by the file's name, else txt.")
@click.option("--subtitles", metavar="FILE", help="Read this subtitle file or transcript.")
@flags.with_flags(_SPEAKER, *flags.WORDS, flags.as_json)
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


def _cluster(address: str, stack: ExitStack) -> "Executor":
    from videoloop.evaluation.pools import cluster
    from videoloop.runs.store import Home

    (cache := Home.at().cache).mkdir(parents=True, exist_ok=True)
    return stack.enter_context(cluster(address, None, cache, "VIDEOLOOP_HOME")).executor


def _short(name: str) -> str:
    """Relative to the working directory, where it lies inside."""
    return str(Path(name).relative_to(Path.cwd())) if Path(name).is_relative_to(Path.cwd()) else name
