"""Results on stdout."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from videoloop.cli.failures import print_json, printable
from videoloop.result import LEADS, Result, VideoOutcome, not_found
from videoloop.steering import Pause
from videoloop.usage import Spend
from videoloop.utils.text import clock_span, lettered, one_line, plural

VIDEOS_NAMED = 10
_OUTCOMES = {
    "found": "Found in",
    "not_found": "No answer from",
    "opened": "Unfinished",
    "failed": "Failed",
    "unopened": "Not opened",
}


def print_result(result: Result, as_json: bool) -> None:
    if as_json:
        print_json(result.model_dump(mode="json"))
        return
    folder = folder_of(result.videos)
    print_answer(result, err=False, folder=folder)
    print_output(result.output, err=False)
    for line in describe_videos(result.videos):
        click.echo(printable(line))
    for note in _notes(result):
        click.secho(printable(f"Note: {note}"), fg="yellow")
    click.secho(
        f"Run {result.run_id}: {plural(result.steps, 'step')}, {describe_spend(result.usage)}", dim=True
    )


def print_answer(given: Result | Pause, *, err: bool, folder: Path | None) -> None:
    """With a `folder`, each moment follows its video's name."""
    if not (found := given.found is not False):
        click.secho(not_found(in_folder=bool(folder)), fg="yellow", bold=True, err=err)
    guess = "Best guess: " if given.choice and not found else ""
    click.secho(printable(guess + lettered(given.choice, given.answer or "")), bold=found, err=err)
    if given.leads:
        click.echo(LEADS, err=err)
    for cited in given.evidence or given.leads or []:
        unchecked = "" if cited.seen else " (unconfirmed: no frame seen or words read here)"
        name = f"  {_name(cited.video, folder)}" if folder and cited.video else ""
        line = f"{name}  {clock_span(cited.start, cited.end)}  {one_line(cited.note)}{unchecked}"
        click.echo(printable(line), err=err)


def folder_of(videos: Sequence[VideoOutcome]) -> Path | None:
    return Path(os.path.commonpath([one.video.parent for one in videos])) if videos else None


def describe_videos(videos: Sequence[VideoOutcome]) -> Iterator[str]:
    """A line for each thing that became of a folder's videos."""
    folder = folder_of(videos)
    for status, title in _OUTCOMES.items():
        names = list(
            dict.fromkeys(_name(one.video, folder) for one in videos if one.status == status and folder)
        )
        rest = f" and {len(names) - VIDEOS_NAMED:,} more" if names[VIDEOS_NAMED:] else ""
        if names:
            yield f"{title}: {', '.join(names[:VIDEOS_NAMED])}{rest}"


def _name(video: Path, folder: Path) -> str:
    return one_line(os.path.relpath(video, folder))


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
        notes.append(f"Searches aside, the transcript was not read for {gaps}.")
    if partly := dict.fromkeys(one_line(one.video.name) for one in result.videos if one.unread):
        notes.append(f"The transcript was not read in full for {', '.join(partly)}.")
    return notes
