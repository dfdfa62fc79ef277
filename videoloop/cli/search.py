"""The commands that build and search the index."""

from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from videoloop.cli import flags
from videoloop.cli.export import also_export, checked_export, export_beside
from videoloop.cli.failures import print_json, printable
from videoloop.utils.text import clock_span, excerpt, plural

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from videoloop.index import Source

_SOURCES: tuple["Source", ...] = ("picture", "speech", "text")
_IN = click.option(
    "--in", "sources", type=click.Choice(_SOURCES), multiple=True, default=_SOURCES, help="Only this source."
)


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
        print_json({"videos": list(map(asdict, videos)), "warnings": videos.warnings})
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
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Moments to show. Default: 10.")
@click.option(
    "--all", "every", is_flag=True, help="Every occurrence of the words, in order, and their count."
)
@flags.with_flags(_IN, flags.speaker, *flags.WORDS, also_export, flags.force, flags.as_json)
def search(
    path: str,
    query: str,
    image: str | None,
    limit: int | None,
    every: bool,
    speaker: str | None,
    output: str | None,
    force: bool,
    sources: tuple["Source", ...],
    as_json: bool,
    **words: Any,
) -> None:
    """Find moments in a video or folder by what is shown, said or written on screen.

    \b
    videoloop search lectures/ "a slide about entropy"
    videoloop search match.mkv --image goal.jpg
    videoloop search meetings/ '"red tape"' --all
    """
    from videoloop import search_api
    from videoloop.cli.watch import Watch

    if every and limit:
        raise click.UsageError("--all has no limit. Give one of --all and --limit.")
    settings = flags.settings_from(words)
    export = None if output is None else checked_export(output, force, settings=settings)
    with Watch() as watch:
        moments = search_api.search(
            path,
            query,
            image=image,
            sources=sources,
            limit=limit or 10,
            all=every,
            speaker=speaker,
            settings=settings,
            on_event=watch.show,
        )
    if as_json:
        fields = ("start", "end", "score", "source", "text")
        found = [{"video": str(m.video), **{f: getattr(m, f) for f in fields}} for m in moments]
        print_json(
            {"moments": found, **({"count": len(found)} if every else {}), "warnings": moments.warnings}
        )
    for moment in [] if as_json else moments:
        where = f"{_short(str(moment.video))}  {clock_span(moment.start, moment.end)}  {moment.source}"
        click.echo(printable(f"{where}  {excerpt(moment.text, 400)}".rstrip()))
    if not (moments or as_json):
        click.echo("Nothing found.", err=True)
    elif every and not as_json:
        files = plural(len({moment.video for moment in moments}), "file")
        click.echo(f"{plural(len(moments), 'occurrence')} in {files}.", err=True)
    if export:
        export_beside(export, moments, moments.warnings, title=query)


def _cluster(address: str, stack: ExitStack) -> "Executor":
    from videoloop.evaluation.pools import cluster
    from videoloop.runs.store import Home
    from videoloop.utils.files import private_folder

    private_folder(cache := Home.at().cache)
    return stack.enter_context(cluster(address, None, cache, "VIDEOLOOP_HOME")).executor


def _short(name: str) -> str:
    """Relative to the working directory, where it lies inside."""
    return str(Path(name).relative_to(Path.cwd())) if Path(name).is_relative_to(Path.cwd()) else name
