"""The one Jinja environment for HTML. A whole page extends `base.html`, which brings the style and policy."""

import base64
import functools
import hashlib
import json
import operator
from importlib.resources import files

import jinja2
from markupsafe import Markup

from videoloop import wording
from videoloop.report.markdown import CONTROL, render_markdown
from videoloop.utils.text import (
    clock,
    clock_span,
    excerpt,
    lettered,
    one_line,
    option_letter,
    plural,
    span,
    without_letters,
)

_SCRIPT = files("videoloop.report").joinpath("templates/page.js").read_text(encoding="utf-8")
MAX_COLUMNS = 6


def render(template: str, **values: object) -> str:
    return TEMPLATES.get_template(template).render(values)


def elapsed(seconds: float) -> str:
    if seconds < 59.5:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    minutes, second = divmod(round(seconds), 60)
    return f"{minutes} min {second} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def dollars(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    return f"${cost:.4f}" if 0 < cost < 0.1 else f"${cost:,.2f}"


def spelled(argument: object) -> str:
    """A tool's argument without JSON's punctuation. Apart from an output, the only objects are citations."""
    if isinstance(argument, dict):
        return f"{span(argument['start'], argument['end'])}: {argument.get('note', '')}".removesuffix(": ")
    if isinstance(argument, list):
        return ", ".join(map(spelled, argument))
    return f"{argument:.10g}" if isinstance(argument, float) else str(argument)


def columns(rows: list[object]) -> list[str]:
    """The fields that make a list a table: the same few in every item, and none of them nested."""
    objects = [row for row in rows if isinstance(row, dict)]
    names = list(objects[0]) if len(objects) == len(rows) else []
    is_flat = not any(isinstance(field, dict | list) for row in objects for field in row.values())
    is_even = all(row.keys() == set(names) for row in objects)
    return names if is_flat and is_even and len(names) <= MAX_COLUMNS else []


def _printable(value: object) -> object:
    is_foreign = isinstance(value, str) and not isinstance(value, Markup)
    return CONTROL.sub("\ufffd", str(value)) if is_foreign else value


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    auto_reload=False,
    finalize=_printable,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals.update(
    script=Markup(_SCRIPT),
    script_digest=base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode(),
    wording=wording,
)
TEMPLATES.filters.update(
    clock=clock,
    clock_span=functools.partial(clock_span, dash="–"),
    columns=columns,
    dollars=dollars,
    elapsed=elapsed,
    ends=operator.attrgetter("start", "end"),
    excerpt=excerpt,
    json=functools.partial(json.dumps, ensure_ascii=False),
    letter=option_letter,
    lettered=lettered,
    markdown=render_markdown,
    one_line=one_line,
    plural=plural,
    span=span,
    spelled=spelled,
    thousands="{:,}".format,
    without_letters=without_letters,
)
