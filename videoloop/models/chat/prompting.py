"""The pieces that every role's prompt is made of."""

import functools
import json
import re
import unicodedata
from collections.abc import Iterable, Sequence

import jinja2

from videoloop.outcome import Evidence, Exchange
from videoloop.tools.base import Footage, Image, Question
from videoloop.utils.text import LATEST_TIME, excerpt, one_line, option_letter, span, without_letters

Part = str | Image | Footage

EARLIER_SHOWN = 4
EARLIER_CHARACTERS = 600
CITATIONS_SHOWN = 12
NOTE_CHARACTERS = 80
HINTS = "hints"
TAG_CHARACTERS = 100

# With the blanks after it, which could otherwise push the name out of reach.
_BRACKET = re.compile(r"[<＜﹤]\s*")
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "prompts"), undefined=jinja2.StrictUndefined, trim_blocks=True
)


@functools.cache
def instructions(name: str, **values: object) -> str:
    """Only settings go into a template. Text from users, videos and models never does."""
    return _TEMPLATES.get_template(f"{name}.md").render(values)


def tagged(tag: str, text: str, others: Sequence[str] = ()) -> list[Part]:
    """Text that can neither close its own tag nor open `others`, or nothing if it is empty."""
    # Hints are obeyed, so a subtitle must never be able to open that tag.
    banned = (f"/{tag}", *(f"{slash}{name}" for name in (HINTS, *others) for slash in ("", "/")))

    def defused(bracket: re.Match[str]) -> str:
        name = _as_read(text[bracket.end() : bracket.end() + TAG_CHARACTERS])
        return "‹" if name.startswith(banned) else bracket[0]

    return [f"<{tag}>\n{_BRACKET.sub(defused, text)}\n</{tag}>"] if text else []


def _as_read(text: str) -> str:
    """A model reads past case, spaces, invisible marks and wide letters."""
    plain = unicodedata.normalize("NFKD", text).casefold()
    return "".join(mark for mark in plain if mark.isalnum() or mark in "/_>")


def labelled(images: Iterable[Image | Footage]) -> list[Part]:
    return [part for image in images for part in (f"{image.label}:", image)]


def question_text(question: Question) -> list[Part]:
    earlier = [_exchange(number, one) for number, one in enumerate(question.earlier, 1)][-EARLIER_SHOWN:]
    return [
        *tagged("earlier_questions", "\n".join(earlier)),
        *tagged("question", "\n".join([question.text, *_lettered(question.options)])),
        *([f"It is only about {span(*question.bounds)} of the video."] if question.bounds else []),
        *tagged(
            "output_schema", json.dumps(question.schema.json, ensure_ascii=False) if question.schema else ""
        ),
        *tagged(HINTS, "\n".join(question.hints)),
    ]


def question_traits(question: Question) -> dict[str, bool]:
    """Which paragraphs of a role's instructions the question needs."""
    return {"follows": bool(question.earlier), "has_hints": bool(question.hints)}


def _lettered(options: Sequence[str]) -> list[str]:
    return [f"{option_letter(index)}. {option}" for index, option in enumerate(options)]


def _exchange(number: int, exchange: Exchange) -> str:
    cited = "; ".join(map(_cited, exchange.evidence[:CITATIONS_SHOWN]))
    if rest := exchange.evidence[CITATIONS_SHOWN:]:
        cited += f"; and {len(rest)} more"
    guess = "Best guess only" if exchange.options else "Reply"
    facts = {
        f"Q{number}": exchange.question,
        "Its range": _range(*exchange.bounds) if exchange.bounds else "",
        "Its options": " ".join(_lettered(without_letters(exchange.options))),
        "Answer given" if exchange.found else f"No answer was found. {guess}": exchange.answer or "none",
    }
    lines = [f"{name}: {excerpt(one_line(text), EARLIER_CHARACTERS)}" for name, text in facts.items() if text]
    if cited:
        lines.append(f"{'It cited' if exchange.found else 'Its leads'}: {cited}")
    return "\n".join(lines)


def _range(start: float, end: float) -> str:
    return span(start, end) if end < LATEST_TIME else f"from {span(start)} to the end"


def _cited(cited: Evidence) -> str:
    video = f"{cited.video.name}, " if cited.video else ""
    return one_line(f"{video}{span(cited.start, cited.end)} {excerpt(cited.note, NOTE_CHARACTERS)}")
