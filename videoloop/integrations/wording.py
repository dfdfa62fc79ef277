"""Results, failures and progress in few words, since they land in another agent's context."""

from videoloop.errors import RunFailed
from videoloop.events import Decided, Event, Notice, Started, StepFinished, Working
from videoloop.result import NOT_FOUND, Result
from videoloop.utils.redaction import redact
from videoloop.utils.text import clock_span, excerpt, lettered, one_line, well_formed

MAX_MOMENTS = 20
LINE_CHARACTERS = 300
ANSWER_CHARACTERS = 20_000


def describe_result(result: Result) -> str:
    # Indented, so that no line of the answer can pass for one of ours.
    answer = "\n  ".join(excerpt(result.answer, ANSWER_CHARACTERS).splitlines())
    reply = lettered(result.choice, answer)
    if result.found:
        lines = [f"Answer: {reply}", "Moments:" if result.evidence else "No moment was cited."]
    else:
        lines = [NOT_FOUND, f"{'Best guess' if result.choice else 'Reply'}: {reply}"]
    for cited in result.evidence[:MAX_MOMENTS]:
        doubt = "" if cited.seen else " (unconfirmed)"
        lines.append(f"- {clock_span(cited.start, cited.end)}{doubt}: {_line(cited.note)}")
    if len(result.evidence) > MAX_MOMENTS:
        lines.append(f"- and {len(result.evidence) - MAX_MOMENTS} more")
    if result.status == "forced":
        lines.append("Note: A limit ended the search, so the answer may be a guess.")
    if result.unread:
        gaps = ", ".join(clock_span(gap.start, gap.end) for gap in result.unread)
        lines.append(_line(f"Note: Transcript not read: {gaps}."))
    lines += [_line(f"Note: {warning}") for warning in result.warnings]
    return "\n".join([*lines, f"Run: {result.run_id}"])


def describe_failure(error: Exception) -> str:
    message = well_formed(redact(str(error)))
    if isinstance(error, RunFailed):
        return f"{message}\nRun {error.run_id} keeps its work. The same call again continues it."
    return message


def describe_event(event: Event) -> str | None:
    match event:
        case Started():
            return f"Run {event.run_id} on {event.model}"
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
