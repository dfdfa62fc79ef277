"""The export command, and the `-o` that `ask` and `search` share with it."""

from typing import TYPE_CHECKING

import click

from videoloop.cli import flags
from videoloop.cli.failures import print_json, printable
from videoloop.errors import explain
from videoloop.utils.redaction import redact

if TYPE_CHECKING:
    from videoloop.exports.writing import Export, Source
    from videoloop.settings import Settings

_FORMS = "FILE.md, .html, .csv, .otio, .edl, .xml or .fcpxml, or FOLDER/ for clips."
also_export = click.option("-o", "--output", metavar="FILE", help=f"Also export: {_FORMS}")


@click.command()
@click.argument("source")
@click.option("-o", "--output", metavar="FILE", required=True, help=_FORMS)
@click.option(
    "--pad", type=float, default=0, metavar="SECONDS", help="Add this much to both ends of a moment."
)
@click.option("--video", metavar="FILE", help="Where a run's video or folder is now, if it has moved.")
@flags.with_flags(flags.force, flags.as_json)
def export(source: str, output: str, pad: float, video: str | None, force: bool, as_json: bool) -> None:
    """Write moments as notes, clips, an edit list or a spreadsheet.

    SOURCE is a run's id, or a JSON file of moments as `search --json` prints them (- for standard input).

    \b
    videoloop export chart -o notes.md
    videoloop search match.mkv "a goal" --json | videoloop export - -o goals/ --pad 3
    """
    from videoloop.cli.watch import Watch

    with Watch("Exporting") as watch:
        files = checked_export(output, force, pad).write(source, watch.progress, video=video)
    for warning in files.warnings:
        click.secho(printable(f"Note: {warning}"), fg="yellow", err=True)
    if as_json:
        print_json({"files": list(map(str, files)), "warnings": files.warnings})
    else:
        click.echo(printable("\n".join(map(str, files))))


def checked_export(output: str, force: bool, pad: float = 0, settings: "Settings | None" = None) -> "Export":
    from videoloop.exports.writing import Export
    from videoloop.runs.library import Library

    return Export.checked(output, Library.configured(settings, allow_urls=True), pad=pad, force=force)


def export_beside(
    checked: "Export", source: "Source", said: list[str], title: str = "", again: str = ""
) -> None:
    """After a command has printed its own result and `said` its warnings. Stdout stays that result's."""
    from videoloop.cli.watch import Watch

    try:
        with Watch("Exporting") as watch:
            files = checked.write(source, watch.progress, title=title or "Moments")
    except (Exception, KeyboardInterrupt) as error:
        message = f"Error: {checked.path} was not written. {redact(explain(error))} {again}"
        click.echo(printable(message.rstrip()), err=True)
        raise SystemExit(1) from None
    for warning in (one for one in files.warnings if one not in said):
        click.secho(printable(f"Note: {warning}"), fg="yellow", err=True)
    click.echo(printable(f"Exported: {checked.path}"), err=True)
