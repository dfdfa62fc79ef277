"""`--verbose`, which every command takes: the package's log on stderr."""

import logging

import click

from videoloop.cli.failures import printable
from videoloop.utils.redaction import redact


class _Echo(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(printable(redact(self.format(record))), err=True)


def _turn_on(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if not wanted:
        return
    handler, log = _Echo(), logging.getLogger("videoloop")
    handler.setFormatter(logging.Formatter("%(asctime)s %(name)s: %(message)s", "%H:%M:%S"))
    log.addHandler(handler)
    log.setLevel(logging.DEBUG)
    context.call_on_close(lambda: log.removeHandler(handler))


verbose = click.option(
    "--verbose", "-v", is_flag=True, expose_value=False, callback=_turn_on, help="Log what it does on stderr."
)
