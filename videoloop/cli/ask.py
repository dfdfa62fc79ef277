"""The commands that run the agent: ask, resume and demo."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from videoloop.cli import flags
from videoloop.cli.failures import Interrupted

if TYPE_CHECKING:
    from videoloop.runner import Runner


@click.command()
@click.argument("video")
@click.argument("question")
@click.option("--option", "options", multiple=True, metavar="TEXT", help="A choice. Repeat for each one.")
@click.option("--subtitles", metavar="FILE", help="SRT, WebVTT, ASS or JSON.")
@click.option(
    "--image", "images", multiple=True, metavar="FILE", help="A picture that the question refers to."
)
@click.option("--run-id", metavar="ID", help="A name for the run.")
@flags.with_flags(flags.as_json, *flags.OWNER, *flags.SETTINGS, *flags.SETTINGS_OF_A_NEW_RUN)
def ask(
    run_id: str | None, as_json: bool, base_url: str | None, allow_unsandboxed: bool, **given: Any
) -> None:
    """Answer QUESTION about VIDEO.

    \b
    videoloop ask talk.mp4 "Which chart follows the demo?"
    videoloop ask match.mkv "Who scores first?" --option Reds --option Blues --json
    """
    from videoloop.cli.display import print_result
    from videoloop.request import Request

    request = Request.checked({name: given.pop(name) for name in Request.model_fields})
    settings = flags.settings_from(given)
    with _watched_runner(base_url, allow_unsandboxed) as runner:
        result = runner.start(request, settings, run_id)
    print_result(result, as_json)


@click.command()
@click.argument("run_id")
@click.option("--video", metavar="FILE", help="Where the video is now, if it has moved.")
@flags.with_flags(flags.as_json, *flags.OWNER, *flags.SETTINGS)
def resume(
    run_id: str, video: str | None, as_json: bool, base_url: str | None, allow_unsandboxed: bool, **given: Any
) -> None:
    """Continue a run that was interrupted or failed.

    It keeps its settings, except those given here.
    """
    from videoloop.cli.display import print_result

    overrides = flags.settings_from(given)
    with _watched_runner(base_url, allow_unsandboxed) as runner:
        result = runner.resume(run_id, overrides, video)
    print_result(result, as_json)


@click.command()
@flags.as_json
def demo(as_json: bool) -> None:
    """Make a video and ask the embedded model about it. Needs no key."""
    from videoloop.cli.display import print_result
    from videoloop.demo import EXPECTED, demo_request
    from videoloop.settings import LOCAL, Settings

    with _watched_runner(None, False) as runner:
        result = runner.start(demo_request(runner.host), Settings(model=LOCAL), None)
    print_result(result, as_json)
    click.echo(EXPECTED, err=True)


@contextmanager
def _watched_runner(base_url: str | None, allow_unsandboxed: bool) -> Iterator["Runner"]:
    from videoloop.cli.watch import Watch
    from videoloop.graph.host import Host
    from videoloop.runner import Runner

    host = Host.configured(base_url=base_url, allow_unsandboxed=allow_unsandboxed)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Watch() as watch:
        try:
            yield Runner(replace(host, listen=watch.show))
        except KeyboardInterrupt:
            if watch.run_id is None:
                raise
            raise Interrupted(watch.run_id) from None
