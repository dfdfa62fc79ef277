"""The doctor command."""

import click

from videoloop.cli import flags
from videoloop.cli.failures import print_json, printable


@click.command()
@flags.as_json
def doctor(as_json: bool) -> None:
    """Check keys, models, sandbox, speech and disk, and say how to fix each.

    Calls no provider. Exits with 1 if no question could be answered.
    """
    from dataclasses import asdict

    from videoloop.cli.checkup import checkup
    from videoloop.runs.store import Home

    checks = checkup(Home.at())
    if as_json:
        print_json({"checks": [asdict(check) for check in checks]})
    else:
        for check in checks:
            colour = {"ok": "green", "warning": "yellow", "error": "red"}[check.status]
            click.echo(
                f"{click.style(f'{check.status:7}', fg=colour)}  {check.name:7}  {printable(check.detail)}"
            )
            if check.fix:
                click.echo(f"{'':18}Fix: {printable(check.fix)}")
    if any(check.status == "error" for check in checks):
        raise SystemExit(1)
