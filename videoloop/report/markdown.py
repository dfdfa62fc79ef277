"""A model's Markdown as HTML that runs nothing and fetches nothing."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from markupsafe import Markup

CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")
# The page's own headings take the levels above.
_TOP_HEADING = 3


def render_markdown(text: str) -> Markup:
    """Raw HTML stays text, an image becomes its description, and a link leads only to the web."""
    text = CONTROL.sub("\ufffd", text).strip()
    if "\n" not in text:  # Read as a block, the answer "1984." would be an empty item of a list.
        return Markup(f'<p dir="auto">{_PARSER.renderInline(text)}</p>\n')
    return Markup(_PARSER.render(text))


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://"))


def _fit_to_page(state: StateCore) -> None:
    for block in state.tokens:
        if block.type in ("heading_open", "heading_close"):
            block.tag = f"h{min(6, int(block.tag[1]) + _TOP_HEADING - 1)}"
        if block.nesting == 1 and block.level == 0:
            block.attrSet("dir", "auto")
        if alignment := block.attrs.pop("style", None):  # A page's policy may forbid inline styles.
            block.attrSet("class", str(alignment).replace("text-align:", "align-"))
        for place, part in enumerate(block.children or []):
            if part.type == "link_open":
                part.attrs.update(rel="noopener noreferrer", target="_blank")
            elif part.type == "image" and block.children:
                block.children[place] = Token("text", "", 0, content=part.content or str(part.attrs["src"]))


# A line such as "[1]: kitchen" would vanish as the definition of a link.
_PARSER = _Parser("js-default", {"breaks": True}).disable("reference")
_PARSER.core.ruler.push("fit_to_page", _fit_to_page)
