"""The table command."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click import option

from videoloop.cli import flags
from videoloop.cli.failures import INTERRUPTED, on_interrupt, print_json, printable

if TYPE_CHECKING:
    from videoloop.tables.filling import TableJob
    from videoloop.tables.rows import Row, Table


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@option("-q", "--question", multiple=True, metavar="TEXT", help="A column. Repeat for each.")
@option("--questions", metavar="FILE", help="One question a line, or a sheet with a question column.")
@option("-o", "--output", multiple=True, metavar="FILE", help="A .csv, or a .html with evidence. Or both.")
@option(
    "--workers", type=click.IntRange(1, 1024), metavar="N", help="Videos at once. Default: 4, or 1 if local."
)
@option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, which must share the home.")
@option("--rate-limit", type=float, metavar="N", help="Model requests a minute, over all workers.")
@option("--spending-cap", type=float, metavar="DOLLARS", help="Stop when this command has spent this much.")
@flags.with_flags(flags.force, flags.as_json, *flags.OWNER, *flags.SETTINGS, *flags.SETTINGS_OF_A_NEW_RUN)
def table(
    paths: tuple[str, ...],
    question: tuple[str, ...],
    questions: str | None,
    output: tuple[str, ...],
    force: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Ask the same questions of many videos: a row for each video, and a column for each question.

    Run it again to continue, or with more videos or questions: what was answered is not paid for twice.
    The limits on steps, tokens, cost and time are per video.

    \b
    videoloop table interviews/ -q "What is their job?" -q "Do they mention price?" -o answers.csv
    videoloop table lectures/ --questions questions.txt -o answers.html --spending-cap 5
    """
    if not (question or questions):
        raise click.UsageError("Give a --question, or a file of them as --questions.")
    if not (output or as_json):
        raise click.UsageError("Name a .csv or .html file with -o, or add --json.")

    from videoloop.runs.library import Library
    from videoloop.tables.filling import Logistics, TableJob
    from videoloop.tables.questions import read_questions
    from videoloop.tables.writing import destination_for, write_table

    logistics = Logistics(**{name: given.pop(name) for name in Logistics.__dataclass_fields__})
    owner = {name: given.pop(name) for name in ("base_url", "allow_unsandboxed")}
    library = Library.configured(flags.settings_from(given), allow_urls=True, **owner)
    asked = [*question, *(read_questions(Path(questions).expanduser()) if questions else [])]
    job = TableJob.of(library, paths, asked, logistics)
    destinations = [destination_for(name, library.home, force) for name in output]
    filled, was_interrupted = _watched(job)
    for destination in destinations:
        kept = "" if write_table(filled, destination, library.home) else " is kept as it was."
        click.echo(printable(f"{destination.path}{kept}"), err=bool(kept) or as_json or destination.is_stdout)
    if as_json:
        print_json(filled.model_dump(mode="json"))
    if lacking := sum(bool(row.missing) for row in filled.rows):
        trouble = f"{filled.error or ''} {lacking} of {len(filled.rows)} rows are not filled.".strip()
        click.echo(printable(f"Error: {trouble}\nRun the command again to continue."), err=True)
        raise SystemExit(INTERRUPTED if was_interrupted else 1)


def _watched(job: "TableJob") -> tuple["Table", bool]:
    """With whether it was interrupted."""
    from videoloop.cli.display import describe_spend
    from videoloop.cli.watch import KEYLESS, Watch
    from videoloop.control import Control
    from videoloop.events import Notice, Working
    from videoloop.utils.text import one_line, plural

    def tell(row: "Row") -> None:
        settled.append(row)
        found = f"{sum(cell.found for cell in row.cells)} of {len(row.cells)} found"
        cost = "answered before" if row.video in done else describe_spend(row.usage)
        outcome = row.error or (row.status if row.missing else f"{found}; {cost}")
        line = f"{len(settled)}/{len(job.videos)}  {Path(row.video).name}: {one_line(outcome)}"
        click.secho(printable(line), fg="yellow" if row.missing else None, err=True)

    settings, settled = job.library.settings, list["Row"]()
    done = {row.video for row in job.stored().rows if not row.missing}
    size = f"{plural(len(job.questions), 'question')} about {plural(len(job.videos), 'video')}"
    for line in [
        f"{size} on {settings.model}",
        *([] if settings.model_plans else [KEYLESS]),
        *job.videos.warnings,
    ]:
        click.echo(printable(line), err=True)
    # The embedded model works slowly, and on one video. The progress of several at once would be noise.
    shown = (Notice,) if settings.model_plans or job.logistics.workers else (Notice, Working)
    with Watch("Answering") as watch:
        control = Control(lambda event: watch.show(event) if isinstance(event, shown) else None)
        with on_interrupt(control.stop):
            return job.fill(control, tell), control.is_stopped
