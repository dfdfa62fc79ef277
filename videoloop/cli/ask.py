"""The commands that run the agent: ask, resume and demo."""

from dataclasses import fields
from typing import TYPE_CHECKING, Any

import click

from videoloop.cli import flags
from videoloop.cli.export import also_export
from videoloop.modes import MODES

if TYPE_CHECKING:
    from videoloop.cli.terminal import TerminalRun

DEMO_REPORT = "videoloop-demo.html"

_REPORT = click.option(
    "--report", metavar="FILE", help="Also write the run as an HTML page, even if it fails."
)
_SHARED = [flags.as_json, also_export, _REPORT, flags.force, *flags.OWNER, *flags.SETTINGS, *flags.PAUSES]


@click.command()
@click.argument("video")
@click.argument("question")
@click.option("--option", "options", multiple=True, metavar="TEXT", help="A choice. Repeat for each one.")
@click.option("--subtitles", metavar="FILE", help="SRT, WebVTT, ASS, TTML, SBV or a JSON transcript.")
@click.option(
    "--image", "images", multiple=True, metavar="FILE", help="A picture that the question refers to."
)
@click.option("--follow", metavar="RUN_ID", help="Start from the memory and files of that run.")
@click.option("--start", metavar="TIME", help="Use only the video from here, in seconds or H:MM:SS.")
@click.option("--end", metavar="TIME", help="Use only the video up to here.")
@click.option("--schema", metavar="FILE", help="A JSON Schema for the answer's `output`.")
@click.option("--run-id", metavar="ID", help="A name for the run.")
@click.option("--mode", type=click.Choice(MODES), help="Default: full.")
@flags.with_flags(*flags.NATIVE_VIDEO, *_SHARED, *flags.SETTINGS_OF_A_NEW_RUN)
def ask(run_id: str | None, schema: str | None, **given: Any) -> None:
    """Answer QUESTION about VIDEO: a file, a URL or a folder of videos.

    \b
    videoloop ask talk.mp4 "Which chart follows the demo?" --run-id chart
    videoloop ask talk.mp4 "Who presents it?" --follow chart --report proof.html
    videoloop ask match.mkv "Who scores first?" --option Reds --option Blues --json
    videoloop ask talk.mp4 "Write study notes with the key slides" -o notes.md
    videoloop ask lectures/ "Which lectures define entropy, and how?"
    """
    from videoloop.runs.request import Request
    from videoloop.schema import json_of

    given["output_schema"] = json_of(schema)
    request = Request.checked({name: given.pop(name) for name in Request.model_fields})
    _take_terminal(given).run(flags.settings_from(given), lambda runner: runner.start(request, run_id))


@click.command()
@click.argument("run_id")
@click.option("--approve", is_flag=True, help="Let a paused run's code or answer go ahead.")
@click.option("--refuse", is_flag=True, help="Refuse it, and let the run try something else.")
@click.option("--hint", metavar="TEXT", help="Refuse it, and tell the model this.")
@click.option("--step", type=int, metavar="N", help="Reply only if the pause is at this step.")
@click.option("--video", metavar="FILE", help="Where the video or folder is now, if it has moved.")
@flags.with_flags(*_SHARED)
def resume(
    run_id: str,
    approve: bool,
    refuse: bool,
    hint: str | None,
    step: int | None,
    video: str | None,
    **given: Any,
) -> None:
    """Continue a run that was paused, interrupted or failed.

    It keeps its settings, except those given here.
    """
    from videoloop.steering import Reply

    if approve and (refuse or hint is not None):
        raise click.UsageError("--approve cannot go with --refuse or --hint.")
    reply = Reply.of(approve if approve or refuse else None, hint)
    terminal, overrides = _take_terminal(given), flags.settings_from(given)
    terminal.run(overrides, lambda runner: runner.resume(run_id, None, video, reply, step))


@click.command()
@click.option("--report", metavar="FILE", default=DEMO_REPORT, help=f"Default: {DEMO_REPORT}.")
@flags.with_flags(flags.force, flags.as_json)
def demo(report: str, force: bool, as_json: bool) -> None:
    """Make a video, ask the embedded model about it, and write a report. Needs no key."""
    from videoloop.cli.demo import EXPECTED, demo_request
    from videoloop.cli.terminal import TerminalRun
    from videoloop.settings import LOCAL, Settings

    TerminalRun(as_json, report, force).run(
        Settings(model=LOCAL),
        lambda runner: runner.start(demo_request(runner.library.home, runner.control.progress)),
    )
    click.echo(EXPECTED, err=True)


def _take_terminal(given: dict[str, Any]) -> "TerminalRun":
    """Leaves in `given` the flags that are settings."""
    from videoloop.cli.terminal import TerminalRun

    return TerminalRun(**{field.name: given.pop(field.name) for field in fields(TerminalRun)})
