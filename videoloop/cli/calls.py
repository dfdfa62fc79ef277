"""A step's prompts and replies in the terminal."""

import json

import click

from videoloop.cli.failures import print_json, printable
from videoloop.errors import InputError
from videoloop.runs.calls import kept_calls
from videoloop.runs.store import Run


def print_calls(run: Run, step: int, as_json: bool) -> None:
    if not (calls := kept_calls(run, step)):
        advice = "" if run.record().settings.keep_prompts else " Ask with --keep-prompts to keep them."
        raise InputError(f"Run {run.id} has kept no model call for step {step}.{advice}")
    if as_json:
        print_json({"run_id": run.id, "step": step, "calls": [call.model_dump() for call in calls]})
        return
    for call in calls:
        sections = {
            "System": [call.system],
            "Tools": [", ".join(tool["function"]["name"] for tool in call.tools)],
            "Prompt": list(map(str, call.prompt)),
            "Reply": [call.reply, *(json.dumps(made, ensure_ascii=False) for made in call.tool_calls)],
            "Error": [call.error or ""],
        }
        click.secho(printable(f"Step {step}, {call.role}, {call.model}"), bold=True, reverse=True)
        for title, lines in sections.items():
            if any(lines):
                click.secho(title, bold=True, underline=True)
                click.echo(printable("\n".join(filter(None, lines))) + "\n")
