"""A model's Markdown, with its frames, times and formulas, as HTML or Markdown that runs and fetches nothing.

`![caption](433.5)` shows the frame at that time, and `7:13` in the text is a link that plays from there.
"""

import html
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count, takewhile
from types import SimpleNamespace
from typing import Any
from xml.etree import ElementTree

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup

from videoloop.utils.text import clock, clock_seconds, one_line

Locate = Callable[[float], str | None]
"""Gives the URL for a time, or None if the video has nothing there."""

CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u202d\u202e]")
# An underscore inside a word is not markup.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
# The page's own headings take the levels above.
_TOP_HEADING = 3
_TARGET = re.compile(r"(?:#?t=)?(\d{1,6}(?::[0-5]\d){0,2}(?:\.\d+)?)s?")
_FRAME = re.compile(rf"!\[([^\]\n]*)\]\(({_TARGET.pattern})\)")
# A time of day and a ratio look the same, but for the words around them.
_TIME = re.compile(
    r"(?<![a-z\d:.])(?<!ratio of )(?<!ratio is )((?:\d{1,2}:)?\d{1,3}:[0-5]\d(?:\.\d+)?+)"
    r"(?![a-z\d]|:\d|\s(?:[ap]\.?m|o.clock|ratio|aspect|scale)\b)",
    re.IGNORECASE,
)
# Dollars follow Pandoc's rule, by which "$5 and $10" is text. Many models write LaTeX's own brackets,
# or spaces inside the dollars. Those need a sign of mathematics: \[1\] is only an escaped pair.
_FORMULA = re.compile(
    r"(?<![\d$])\$(?P<inline>[^\s$](?:[^$\n]*[^\s$\\])?)\$(?!\d)|\\\((?P<inline_too>.{1,2000}?)\\\)"
    r"|(?<!\$)\$ (?P<spaced>(?=[^$\n]*[\\^_])[^$\n]+) \$(?!\d)"
    r"|\$\$([^$]+)\$\$|\\\[((?=[^\]]{0,200}?[\\^_=][^\]]).{1,2000}?)\\\]",
    re.DOTALL,
)
_EMPHASIS = re.compile(
    rf"(?s:(`{{1,3}}).+?\1|{_FORMULA.pattern})"  # These keep their asterisks, as does 2*3*4.
    r"|(?<![a-zA-Z\d*\\])(?P<mark>\*{1,3})(?P<stressed>[^\s*](?:.{0,500}?[^\s*])??)(?P=mark)(?![a-zA-Z\d*])"
)
_TABLE = re.compile(r"^(?=.*\|)([ |:]*-[ |:-]*\n)((?:.*\|.*\n?)+)", re.MULTILINE)
_BAR = re.compile(r"(?<!\\)\|")
_FENCES = {"$$": "$$", "\\[": "\\]"}
# These would link or style the page, and a macro can grow without end.
_UNSAFE_LATEX = re.compile(r"\\(href|style|class|def|let|(re)?new\w+|Declare\w+)(?![a-zA-Z])")


def nowhere(time: float) -> None:
    return None


def render_markdown(text: str, link: Locate = nowhere, frame: Locate = nowhere) -> Markup:
    """Raw HTML stays text, another image becomes its description, and another link leads only to the web."""
    blocks = _parse(text, link, frame)
    for block in blocks:
        if block.type in ("heading_open", "heading_close"):
            block.tag = f"h{min(6, int(block.tag[1]) + _TOP_HEADING - 1)}"
        if block.nesting == 1 and block.level == 0:
            block.attrSet("dir", "auto")
        if alignment := block.attrs.pop("style", None):  # A page's policy may forbid inline styles.
            block.attrSet("class", str(alignment).replace("text-align:", "align-"))
    return Markup(_PARSER.renderer.render(blocks, _PARSER.options, {}))


def plain_text(text: str) -> str:
    """On one line and without markup, for a preview."""
    return render_markdown(text).striptags()


def portable_markdown(text: str, link: Locate = nowhere, frame: Locate = nowhere) -> str:
    """The same as Markdown for Obsidian or GitHub, which draw formulas between dollar signs."""
    from mdformat.plugins import PARSER_EXTENSIONS
    from mdformat.renderer import MDRenderer

    def formula(node: Any, _: object) -> str:
        # A viewer that knows no formulas must not find a tag or a link in one. LaTeX ignores the space.
        latex = re.sub(r"(<(?=\S)|\](?=\())", r"\1 ", node.content)
        return f"$$\n{latex}\n$$" if node.block else f"{node.markup}{one_line(latex)}{node.markup}"

    formulas = SimpleNamespace(RENDERERS={"formula": formula})
    extensions = [PARSER_EXTENSIONS["gfm"], PARSER_EXTENSIONS["tables"], formulas]
    options = {"parser_extension": extensions, "mdformat": {"number": True, "compact_tables": True}}
    return MDRenderer().render(_parse(text, link, frame), options, {})


def mentions(text: str) -> tuple[list[float], list[float]]:
    """The times that it links to, and those of the frames that it shows."""
    times: list[float] = []
    shown: list[float] = []
    _parse(text, times.append, shown.append)
    return list(dict.fromkeys(times)), shown


def escaped(text: str) -> str:
    """On one line, for a place in Markdown where it must stay text."""
    return _MARKUP.sub(r"\\\g<0>", CONTROL.sub("\ufffd", one_line(text)))


def for_terminal(text: str) -> str:
    """Markdown reads well as it is, but for a frame and for the asterisks of emphasis."""
    text = _EMPHASIS.sub(lambda one: for_terminal(one["stressed"]) if one["mark"] else one[0], text)
    return _FRAME.sub(lambda one: f"[Frame at {clock(_time(one[2]) or 0)}] {one[1]}".rstrip(), text)


def _parse(text: str, link: Locate, frame: Locate) -> list[Token]:
    text = CONTROL.sub("\ufffd", text).strip()
    if "\n" in text:
        blocks = _PARSER.parse(_TABLE.sub(_whole_rows, text))
    else:  # Read as a block, the answer "1984." would be an empty item of a list.
        opening, _, closing = _PARSER.parse("text")
        blocks = [opening, *_PARSER.parseInline(text), closing]
    for block in blocks:
        block.children = block.children and list(_resolved(block.children, link, frame))
    return blocks


def _whole_rows(table: re.Match[str]) -> str:
    """A bar ends a cell even inside $P(A|B)$, and what follows a row's last column would be dropped."""
    rule, rows = table[1], table[2].split("\n")
    columns = rule.strip().strip("|").count("|") + 1
    for place, row in enumerate(rows):
        if len(_BAR.split(row.strip().strip("|"))) > columns:
            row = _FORMULA.sub(lambda one: _BAR.sub(r"\\vert{}", one[0]), row)
            *cells, last = _BAR.split(row.strip().strip("|"), columns - 1 or -1)
            rows[place] = "|".join(["", *cells, _BAR.sub(r"\\|", last), ""])
    return rule + "\n".join(rows)


def _resolved(parts: Iterable[Token], link: Locate, frame: Locate) -> Iterator[Token]:
    rest = iter(parts)
    for part in rest:
        time = _time(str(part.attrs.get("href") or part.attrs.get("src")))
        if part.type == "link_open":  # A link holds no other, and no frame.
            inner = list(_resolved(_inside(part, rest), nowhere, nowhere))
            part.attrs = {"href": part.attrs["href"], "rel": "noopener noreferrer", "target": "_blank"}
            yield from [part, *inner, _CLOSE] if time is None else _played(time, inner, link)
        elif part.type == "image" and time is None:
            yield _text(part.content or str(part.attrs["src"]))
        elif part.type == "image" and time is not None:
            if url := frame(time):
                described = [_text(f"The frame at {clock(time)}")]
                yield from [Token("image", "img", 0, {"src": url}, children=described), _text(" ")]
            yield from [*_played(time, [_text(clock(time))], link), _text(" " if part.content else "")]
            yield from _resolved(part.children or [], nowhere, nowhere)
        elif part.type == "text":
            for place, piece in enumerate(_TIME.split(part.content)):
                time = _time(piece) if place % 2 else None
                yield from [_text(piece)] if time is None else _played(time, [_text(piece)], link)
        else:
            yield part


def _inside(opening: Token, rest: Iterator[Token]) -> Iterator[Token]:
    return takewhile(lambda part: part.level > opening.level, rest)


def _time(target: str) -> float | None:
    if not (found := _TARGET.fullmatch(target)):
        return None
    return clock_seconds(found[1]) if ":" in found[1] else float(found[1])


def _played(time: float, label: list[Token], link: Locate) -> list[Token]:
    if (url := link(time)) is None:
        return label
    return [Token("link_open", "a", 1, {"href": url, "class": "time", "data-time": time}), *label, _CLOSE]


def _text(content: str) -> Token:
    return Token("text", "", 0, content=content)


def _formula(state: StateInline, silent: bool) -> bool:
    if not (found := _FORMULA.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        token = state.push("formula", "math", 0)
        token.content, token.markup = found[found.lastindex or 0].strip(), "$" if found.lastgroup else "$$"
    state.pos = found.end()
    return True


def _fenced_formula(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Taken before paragraphs are, since a line of it that begins with a minus would start a list."""

    def line(at: int) -> str:
        return state.src[state.bMarks[at] + state.tShift[at] : state.eMarks[at]].strip() if at < end else ""

    closing = _FENCES.get(line(first)[:2])
    if not closing or closing in line(first)[2:]:
        return False
    last = next(at for at in count(first + 1) if closing in line(at) or not line(at))
    if not line(last).endswith(closing):
        return False
    if not silent:
        token = state.push("formula", "math", 0)
        token.content = "\n".join(map(line, range(first, last + 1)))[2:-2].strip()
        token.markup, state.line = "$$", last + 1
    return True


def _mathml(renderer: object, tokens: Sequence[Token], place: int, *_: object) -> str:
    """Browsers draw MathML with no script or download. A formula that cannot be read is shown as it is."""
    from latex2mathml.converter import convert_to_element

    latex, display = tokens[place].content, "inline" if tokens[place].markup == "$" else "block"
    with suppress(Exception):  # The library's errors share no narrower class.
        if not _UNSAFE_LATEX.search(latex):
            math = convert_to_element(latex.replace("{aligned}", "{align*}"), display=display)
            for element in math.iter():  # Its own serialiser would leave a tag in \text{...} unescaped.
                element.text = element.text and html.unescape(element.text)
            return ElementTree.tostring(math, encoding="unicode")
    return f"<code>{html.escape(latex)}</code>"


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://")) or _time(url) is not None


_CLOSE = Token("link_close", "a", -1)
# A line such as "[1]: kitchen" would vanish as the definition of a link.
_PARSER = _Parser("js-default", {"breaks": True}).disable("reference")
_PARSER.inline.ruler.before("escape", "formula", _formula)
_PARSER.block.ruler.before("fence", "formula", _fenced_formula, {"alt": ["paragraph"]})
_PARSER.add_render_rule("formula", _mathml)
