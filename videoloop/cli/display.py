"""Results on stdout."""

import json
from pathlib import Path

import click

from videoloop import wording
from videoloop.cli.failures import print_json, printable
from videoloop.outcome import StoredResult
from videoloop.report.markdown import for_terminal
from videoloop.steering import Pause
from videoloop.usage import Spend
from videoloop.utils.text import clock_span, lettered, one_line, plural


def print_result(result: StoredResult, as_json: bool) -> None:
    if as_json:
        print_json(result.model_dump(mode="json"))
        return
    folder = wording.folder_of(result.videos)
    print_answer(result, err=False, folder=folder)
    print_output(result.output, err=False)
    for line in wording.videos_tried(result.videos, folder):
        click.echo(printable(line))
    for file in result.files:
        click.echo(printable(f"Made for you: {file}"))
    if receipt := wording.receipt(result):
        click.echo(receipt)
    for note in wording.caveats(result):
        click.secho(printable(f"Note: {note}"), fg="yellow")
    click.secho(
        f"Run {result.run_id}: {plural(result.steps, 'step')}, {describe_spend(result.usage)}", dim=True
    )


def print_answer(given: StoredResult | Pause, *, err: bool, folder: Path | None) -> None:
    """With a `folder`, each moment follows its video's name."""
    if not (found := given.found is not False):
        click.secho(
            wording.not_found(given.leads or [], in_folder=bool(folder)), fg="yellow", bold=True, err=err
        )
    guess = f"{wording.BEST_GUESS}: " if given.choice and not found else ""
    text = lettered(given.choice, given.answer or "") if given.choice else for_terminal(given.answer or "")
    click.secho(printable(guess + text), bold=found, err=err)
    if given.leads:
        click.echo(f"{wording.LEADS}:", err=err)
    for cited in given.evidence or given.leads or []:
        name = f"  {wording.video_name(cited.video, folder)}" if folder and cited.video else ""
        line = f"{name}  {clock_span(cited.start, cited.end)}  {one_line(cited.note)}{wording.remark(cited)}"
        click.echo(printable(line), err=err)


def print_output(output: object, *, err: bool) -> None:
    if output is not None:
        click.echo(printable(json.dumps(output, ensure_ascii=False, indent=2)), err=err)


def describe_spend(spend: Spend) -> str:
    tokens = f"{'about ' if spend.estimated else ''}{spend.input_tokens + spend.output_tokens:,} tokens"
    parts = [plural(spend.calls, "call"), tokens, f"{spend.seconds:.0f} s"]
    return ", ".join([*parts, f"${spend.cost:.4f}"] if spend.cost else parts)
