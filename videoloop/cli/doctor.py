"""The doctor command."""

import click

from videoloop.cli import flags
from videoloop.cli.failures import print_json, printable


@click.command()
@click.option("--model", metavar="SPEC", help="The model to check. Default: the one that `ask` would use.")
@click.option("--base-url", metavar="URL", help="The model's server, which is sent its key.")
@flags.as_json
def doctor(model: str | None, base_url: str | None, as_json: bool) -> None:
    """Check keys, models, devices, sandbox, speech and disk, and say how to fix each.

    If the model is on a local server, that server is asked about it. No hosted provider is called.
    Exits with 1 if any check is an error.
    """
    from dataclasses import asdict

    from videoloop.cli.checkup import checkup
    from videoloop.runs.store import Home

    checks = checkup(Home.at(), flags.settings_from({"model": model}), base_url)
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
