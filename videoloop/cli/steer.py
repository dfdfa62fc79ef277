"""A paused run in the terminal: a prompt where a person can type, and otherwise the commands that reply."""

import shlex
import sys
import textwrap
from collections.abc import Sequence

import click

from videoloop.cli.display import print_answer, print_output
from videoloop.cli.failures import print_json, printable
from videoloop.errors import InputError
from videoloop.steering import Pause, Reply, RunPaused
from videoloop.utils.text import one_line

PAUSED = 3
_REPLIES = {"approve": "--approve", "refuse": "--refuse", "hint": '--hint "TEXT"'}


def can_prompt() -> bool:
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))


def prompt(pause: Pause) -> Reply | None:
    """An empty line asks again, and the end of input leaves the run paused."""
    _discard_typing_ahead()
    print_pause(pause, err=True)
    while True:
        click.secho(f"{pause.prompt} y, n, or type a hint: ", bold=True, nl=False, err=True)
        if not (line := sys.stdin.readline()):
            click.echo(err=True)
            return None
        try:
            if line.strip():
                return Reply.checked(line)
        except InputError as error:
            click.echo(printable(str(error)), err=True)


def _discard_typing_ahead() -> None:
    """A `y` typed before the action was shown must not approve it."""
    if sys.platform != "win32":  # Windows never runs code.
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)


def print_pause(pause: Pause, *, err: bool) -> None:
    click.secho(printable(f"Step {pause.step} is paused. {one_line(pause.thought)}"), fg="yellow", err=err)
    if pause.code is None:
        print_answer(pause, err=err, folder=pause.video)
        print_output(pause.output, err=err)
        return
    if pause.video:
        click.echo(printable(f"It would run on {pause.video}."), err=err)
    click.echo(textwrap.indent(pause.visible_code, "    "), err=err)


def reply_commands(run_id: str, pause: Pause, kept_flags: Sequence[str] = ()) -> dict[str, str]:
    command = shlex.join(["videoloop", "resume", run_id, "--step", str(pause.step), *kept_flags])
    return {name: f"{command} {flag}" for name, flag in _REPLIES.items()}


def print_commands(commands: dict[str, str], *, err: bool) -> None:
    click.echo(printable("\n  ".join(["Reply with one of:", *commands.values()])), err=err)


def announce(paused: RunPaused, kept_flags: Sequence[str], *, as_json: bool, shown: bool) -> None:
    commands = reply_commands(paused.run_id, paused.pause, kept_flags)
    if not shown:
        print_pause(paused.pause, err=True)
    print_commands(commands, err=True)
    if as_json:
        print_json(
            {
                "error": str(paused),
                "run_id": paused.run_id,
                "status": "paused",
                "pause": paused.pause.model_dump(mode="json"),
                "commands": commands,
            }
        )
