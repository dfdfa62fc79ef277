"""The commands that show a run's proof: report and reel."""

from typing import TYPE_CHECKING

import click

from videoloop.cli import flags
from videoloop.cli.failures import print_json, printable
from videoloop.errors import InputError

if TYPE_CHECKING:
    from videoloop.cli.watch import Watch
    from videoloop.report.source import ReportSource
    from videoloop.runs.destination import Destination

_VIDEO = click.option("--video", metavar="FILE", help="Where the video or folder is now, or the video's URL.")


@click.command()
@click.argument("run_id")
@click.option("-o", "--output", metavar="FILE", help="Default: RUN_ID.html in this folder.")
@flags.with_flags(_VIDEO, flags.force, flags.as_json)
def report(run_id: str, output: str | None, video: str | None, force: bool, as_json: bool) -> None:
    """Write a run's answer, evidence and steps as one HTML file, finished or not."""
    from videoloop.cli.watch import Watch

    with Watch() as watch:
        from videoloop.report.page import write_report
        from videoloop.runs.destination import REPORT, Destination

        destination = Destination.checked(output or f"{run_id}.html", REPORT, force=force)
        source = _source(run_id, video, watch)
        notes = write_report(source, destination.path, progress=watch.progress, force=force)
    _announce(run_id, destination, notes, as_json)


@click.command()
@click.argument("run_id")
@click.option("-o", "--output", metavar="FILE", help="Default: RUN_ID-reel.mp4 in this folder.")
@flags.with_flags(_VIDEO, flags.force, flags.as_json)
def reel(run_id: str, output: str | None, video: str | None, force: bool, as_json: bool) -> None:
    """Cut the moments that an answer cites into a short captioned MP4."""
    from videoloop.cli.watch import Watch

    with Watch() as watch:
        from videoloop.report.reel import REEL, write_reel
        from videoloop.runs.destination import Destination
        from videoloop.runs.store import Home

        if (record := Home.at().run(run_id).record()).is_folder:
            raise InputError(f"A reel is cut from one video's run. `videoloop show {run_id}` lists them.")
        name = output or f"{run_id}-reel.mp4"
        destination = Destination.checked(name, REEL, inputs=[record.video, video], force=force)
        notes = write_reel(_source(run_id, video, watch), destination, watch.progress)
    _announce(run_id, destination, notes, as_json)


def _source(run_id: str, video: str | None, watch: "Watch") -> "ReportSource":
    from videoloop.media.video.cache import in_use
    from videoloop.report.source import ReportSource
    from videoloop.runs.library import Library

    library = Library.configured(allow_urls=True)
    context = click.get_current_context()
    context.with_resource(in_use(library.home.cache, str(context.command.name)))
    return ReportSource.named(run_id, library, video, watch.progress)


def _announce(run_id: str, destination: "Destination", notes: list[str], as_json: bool) -> None:
    for note in notes:
        click.secho(printable(f"Note: {note}"), fg="yellow", err=True)
    if as_json:
        print_json({"run_id": run_id, "path": str(destination.path), "notes": notes})
    elif not destination.is_stdout:
        click.echo(printable(str(destination.path)))
