"""Every failure ends as one plain message, and with --json as one object too."""

import io
import json
import logging
import re
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import click

from videoloop.errors import RunFailed, VideoLoopError
from videoloop.utils.redaction import redact

INTERRUPTED = 130
# Escape sequences in a subtitle or a model's reply must not drive the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


class Interrupted(RunFailed):
    def __init__(self, run_id: str) -> None:
        super().__init__("Interrupted.", run_id)


class PlainFailures(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        # Windows gives redirected output a code page, which lacks most of the world's letters.
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="replace")
        return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        as_json = "--json" in ctx.args
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            if as_json:
                print_json({"error": error.format_message(), "run_id": None})
            raise
        except RunFailed as error:
            _fail(str(error), error.run_id, as_json, INTERRUPTED if isinstance(error, Interrupted) else 1)
        except (BrokenPipeError, click.exceptions.Exit):
            raise  # Click ends quietly, as after `| head` or --help.
        except (VideoLoopError, OSError) as error:
            _fail(str(error), None, as_json, 1)
        except Exception as error:
            logging.getLogger(__name__).debug("An unexpected error.", exc_info=True)
            _fail(f"{type(error).__name__}: {error}", None, as_json, 1)
        except KeyboardInterrupt:
            _fail("Interrupted.", None, as_json, INTERRUPTED)


@contextmanager
def on_interrupt(stop: Callable[[], None]) -> Iterator[None]:
    """The first signal stops the runs, which keep any reply that comes in a moment. The second kills."""

    def handle(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        stop()

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)


def print_json(value: object) -> None:
    click.echo(json.dumps(value))


def _fail(message: str, run_id: str | None, as_json: bool, exit_code: int) -> NoReturn:
    message = redact(message)
    click.echo(f"Error: {printable(message)}", err=True)
    if run_id:
        click.echo(f"Continue with: videoloop resume {run_id}", err=True)
    if as_json:
        print_json({"error": message, "run_id": run_id})
    raise SystemExit(exit_code)
