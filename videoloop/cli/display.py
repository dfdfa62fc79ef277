"""Results on stdout."""

import json
from collections.abc import Sequence

import click

from videoloop.cli.failures import print_json, printable
from videoloop.result import NOT_FOUND, Evidence, Result
from videoloop.usage import Spend
from videoloop.utils.text import clock_span, lettered, one_line, plural


def print_result(result: Result, as_json: bool) -> None:
    if as_json:
        print_json(result.model_dump(mode="json"))
        return
    print_answer(result.answer, result.choice, result.evidence, found=result.found, err=False)
    print_output(result.output, err=False)
    for note in _notes(result):
        click.secho(printable(f"Note: {note}"), fg="yellow")
    click.secho(
        f"Run {result.run_id}: {plural(result.steps, 'step')}, {describe_spend(result.usage)}", dim=True
    )


def print_answer(
    answer: str, choice: str | None, evidence: Sequence[Evidence], *, found: bool, err: bool
) -> None:
    if not found:
        click.secho(NOT_FOUND, fg="yellow", bold=True, err=err)
    guess = "Best guess: " if choice and not found else ""
    click.secho(printable(guess + lettered(choice, answer)), bold=found, err=err)
    for cited in evidence:
        unchecked = "" if cited.seen else " (unconfirmed: no frame seen or words read here)"
        click.echo(
            printable(f"  {clock_span(cited.start, cited.end)}  {one_line(cited.note)}{unchecked}"), err=err
        )


def print_output(output: object, *, err: bool) -> None:
    if output is not None:
        click.echo(printable(json.dumps(output, ensure_ascii=False, indent=2)), err=err)


def describe_spend(spend: Spend) -> str:
    tokens = f"{'about ' if spend.estimated else ''}{spend.input_tokens + spend.output_tokens:,} tokens"
    parts = [plural(spend.calls, "call"), tokens, f"{spend.seconds:.0f} s"]
    return ", ".join([*parts, f"${spend.cost:.4f}"] if spend.cost else parts)


def _notes(result: Result) -> list[str]:
    notes = list(result.warnings)
    if result.status == "forced":
        notes.append("A limit ended the search, so this is the best answer so far.")
    if result.unread:
        gaps = ", ".join(clock_span(gap.start, gap.end) for gap in result.unread)
        notes.append(f"The transcript was not read for {gaps}.")
    return notes
