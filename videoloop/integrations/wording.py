"""Results, failures and progress in few words, since they land in another agent's context."""

import json
from pathlib import Path

from videoloop import wording
from videoloop.errors import RunFailed
from videoloop.events import Decided, Event, Notice, Opened, Started, StepFinished, Working
from videoloop.outcome import StoredResult
from videoloop.report.markdown import for_terminal
from videoloop.utils.redaction import redact
from videoloop.utils.text import clock_span, excerpt, lettered, one_line, plural

MAX_MOMENTS = 20
LINE_CHARACTERS = 300
ANSWER_CHARACTERS = 20_000


def describe_result(result: StoredResult) -> str:
    # Indented, so that no line of the answer can pass for one of ours.
    answer = "\n  ".join(excerpt(for_terminal(result.answer), ANSWER_CHARACTERS).splitlines())
    reply = lettered(result.choice, answer)
    if result.found:
        lines = [f"Answer: {reply}", *(["Moments:"] if result.evidence else [])]
    else:
        lines = [
            wording.not_found(result.leads, in_folder=bool(result.videos)),
            f"{wording.BEST_GUESS if result.choice else 'Reply'}: {reply}",
            *([f"{wording.LEADS}:"] if result.leads else []),
        ]
    output = [] if result.output is None else [f"Output: {json.dumps(result.output, ensure_ascii=False)}"]
    notes = [f"Note: {note}" for note in _notes(result)]
    return "\n".join([*lines, *_moments(result), *output, *notes, f"Run: {result.run_id}"])


def describe_in_chat(result: StoredResult, title: str, folder: Path, is_follow_up: bool) -> str:
    """For a person, in Markdown's paragraphs. The videos of a folder go by their paths inside it."""
    answer = lettered(result.choice, for_terminal(result.answer))
    about = f"{'A follow-up on' if is_follow_up else 'About'} {title}"
    spent = f"{about}. Run `{result.run_id}`, {plural(result.steps, 'step')}."
    paragraphs = [
        "" if result.found else wording.not_found(result.leads, in_folder=bool(result.videos)),
        answer,
        f"{wording.LEADS}:" if result.leads else "",
        "\n".join(_moments(result, folder)),
        *_notes(result, folder),
        spent,
    ]
    return "\n\n".join(filter(None, paragraphs))


def _moments(result: StoredResult, folder: Path | None = None) -> list[str]:
    lines = []
    for cited in result.evidence[:MAX_MOMENTS] or result.leads:
        video = f"{wording.video_name(cited.video, folder)}, " if result.videos and cited.video else ""
        note = f": {_line(cited.note)}" if cited.note else ""
        lines.append(f"- {video}{clock_span(cited.start, cited.end)}{wording.remark(cited)}{note}")
    if len(result.evidence) > MAX_MOMENTS:
        lines.append(f"- and {len(result.evidence) - MAX_MOMENTS} more")
    return lines


def _notes(result: StoredResult, folder: Path | None = None) -> list[str]:
    notes = [*wording.videos_tried(result.videos, folder), *wording.caveats(result), wording.receipt(result)]
    return [*map(_line, filter(None, notes)), *(f"File made: {one_line(str(file))}" for file in result.files)]


def describe_failure(error: Exception) -> str:
    message = redact(str(error))
    if isinstance(error, RunFailed):
        return f"{message}\nRun {error.run_id} keeps its work. The same call again continues it."
    return message


def describe_event(event: Event) -> str | None:
    """A folder's videos run side by side, so each one's news begins with its name."""
    text = _news(event)
    video = event.video if isinstance(event, Decided | Working | StepFinished | Notice) else None
    return f"{_line(Path(video).name)}: {text}" if video else text


def _news(event: Event) -> str | None:
    match event:
        case Started():
            return f"Run {event.run_id} on {event.model}"
        case Opened():
            return _line(f"Opened {event.video}")
        case Decided():
            return _line(f"Step {event.step}, {event.tool}: {event.thought}")
        case Working():
            # In coarse steps, so that a download is not a notification for each block.
            return f"{event.activity}: {int(event.fraction * 20) * 5}%"
        case StepFinished():
            return _line(f"Step {event.step} done: {event.summary}")
        case Notice():
            return _line(event.text)
    return None


def _line(text: str) -> str:
    return excerpt(one_line(text), LINE_CHARACTERS)
