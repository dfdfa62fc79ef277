"""Flags that several commands share. Each of `SETTINGS` sets the field of `Settings` with its name."""

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from click import Choice, Context, Parameter, echo, option

from videoloop.cli.failures import printable
from videoloop.errors import InputError, explain
from videoloop.utils.redaction import redact

if TYPE_CHECKING:
    from pydantic import BaseModel

    from videoloop.settings import Settings

Checked = TypeVar("Checked", bound="BaseModel")
Command = Callable[..., None]
Flag = Callable[[Command], Command]

WHISPER_MODELS = ["auto", "tiny", "base", "small", "medium", "large-v3-turbo", "large-v3"]

force = option("--force", is_flag=True, help="Replace a file that would otherwise be refused.")
speaker = option("--speaker", metavar="NAME", help="Only what this person says.")
as_json = option("--json", "as_json", is_flag=True, help="Print one JSON object on stdout.")

OWNER: list[Flag] = [
    option("--base-url", metavar="URL", help="The model's server, which is sent its key."),
    option("--allow-unsandboxed", is_flag=True, help="Where no sandbox works, run the model's code without."),
]

_WHISPER = option(
    "--whisper-model", type=Choice(WHISPER_MODELS), metavar="NAME", help=f"{', '.join(WHISPER_MODELS)}."
)
_TRACKS: list[Flag] = [
    option("--language", metavar="CODE", help="Of the subtitles and speech to use, such as en."),
    option("--subtitle-track", type=int, metavar="N", help="The embedded text track to read, from 1."),
    option("--audio-track", type=int, metavar="N", help="The audio track to transcribe, from 1."),
    option("--speakers/--no-speakers", default=None, help="Tell the speakers apart by their voices."),
    option("--glossary", multiple=True, metavar="TERM", help="A name to spell as given. Repeat for each."),
]
WORDS: list[Flag] = [*_TRACKS, _WHISPER]

SETTINGS: list[Flag] = [
    option(
        "--model", metavar="SPEC", help="PROVIDER:NAME or local. Default: VIDEOLOOP_MODEL, or by your keys."
    ),
    option("--memory-model", metavar="SPEC", help="A separate model for rewriting memory."),
    option("--analyst-model", metavar="SPEC", help="A separate model for looking at frames."),
    option("--check/--no-check", default=None, help="Check the answer against its moments. Default: yes."),
    option("--timeout", type=float, metavar="SECONDS", help="Wait for one reply. Default: 300."),
    option("--max-steps", type=int, metavar="N", help="Force an answer after N steps. Default: 50."),
    option("--max-tokens", type=int, metavar="N", help="Force an answer after N tokens."),
    option("--max-cost", type=float, metavar="DOLLARS", help="Force an answer at this cost."),
    option("--max-seconds", type=float, metavar="SECONDS", help="Force an answer after this much work."),
    option("--window", type=int, metavar="K", help="Steps that the policy sees. Default: 8."),
    option("--window-tokens", type=int, metavar="N", help="Cap on those steps. Default: 32000."),
    option("--memory-tokens", type=int, metavar="N", help="Cap on working memory. Default: 32000."),
    option("--native-frames", type=int, metavar="N", help="Frames that native mode shows. Default: 32."),
    option(
        "--index-wait",
        type=float,
        metavar="SECONDS",
        help="Indexing that a search may wait for. Default: 20.",
    ),
    option("--thinking", type=Choice(["low", "medium", "high"]), help="How hard a reasoning model thinks."),
    option("--detail", type=Choice(["low", "high"]), help="Image detail. Default: the policy chooses."),
    option("--context-tokens", type=int, metavar="N", help="Fit every call into a small context."),
    option("--max-images", type=int, metavar="N", help="The most images the server takes in a request."),
    option(
        "--force-tool-choice/--no-force-tool-choice", default=None, help="Demand tool calls. Default: yes."
    ),
    _WHISPER,
    option("--keep-prompts/--no-keep-prompts", default=None, help="Keep each model call, for `show --step`."),
]

NATIVE_VIDEO: list[Flag] = [
    option("--native-video/--no-native-video", default=None, help="In native mode, attach the video itself."),
    option("--agentic-video/--no-agentic-video", default=None, help="Let Gemini explore it. Default: yes."),
]

SETTINGS_OF_A_NEW_RUN: list[Flag] = [
    *_TRACKS,
    option("--preset", type=Choice(["paper"]), help="The paper's set-up, for settings not given."),
    option("--briefing/--no-briefing", default=None, help="Start from an overview. Default: yes."),
    option("--pin-transcript/--no-pin-transcript", default=None, help="Keep the transcript in every call."),
    option("--require-groundwork/--no-require-groundwork", default=None, help="Refuse an early answer."),
]

PAUSES: list[Flag] = [
    option("--pause-before-answer/--no-pause-before-answer", default=None, help="Ask you before answering."),
    option(
        "--pause-before-execute/--no-pause-before-execute", default=None, help="Ask you before code runs."
    ),
]


def with_flags(*flags: Flag) -> Flag:
    def decorate(command: Command) -> Command:
        for flag in reversed(flags):
            command = flag(command)
        return command

    return decorate


def settings_from(flags: dict[str, Any]) -> "Settings":
    from videoloop.settings import Settings

    return checked(Settings, flags)


def checked(kind: type[Checked], flags: dict[str, Any]) -> Checked:
    """A bad value is named by its flag."""
    from pydantic import ValidationError

    try:
        return kind(**{name: value for name, value in flags.items() if value not in (None, ())})
    except ValidationError as error:
        name, _, reason = explain(error).partition(": ")
        raise InputError(f"--{name.replace('_', '-')}: {reason}") from None


class _Echo(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        echo(printable(redact(self.format(record))), err=True)


def _log_to_stderr(context: Context, _: Parameter, wanted: bool) -> None:
    if not wanted:
        return
    handler, log = _Echo(), logging.getLogger("videoloop")
    handler.setFormatter(logging.Formatter("%(asctime)s %(name)s: %(message)s", "%H:%M:%S"))
    log.addHandler(handler)
    log.setLevel(logging.DEBUG)
    context.call_on_close(lambda: log.removeHandler(handler))


verbose = option(
    "--verbose",
    "-v",
    is_flag=True,
    expose_value=False,
    callback=_log_to_stderr,
    help="Log what it does on stderr.",
)
