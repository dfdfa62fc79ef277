import re

import pytest

from videoloop.report.markdown import for_terminal, mentions, portable_markdown, render_markdown


def rendered(text):
    return str(render_markdown(text)).replace(' dir="auto"', "").replace("\n", "")


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**Two** cars", "<p><strong>Two</strong> cars</p>"),
        (
            "Seen:\n- a *red* one\n- `x`",
            "<p>Seen:</p><ul><li>a <em>red</em> one</li><li><code>x</code></li></ul>",
        ),
        ("# Plot\nFirst\nSecond", "<h3>Plot</h3><p>First<br>Second</p>"),
        ("1984.", "<p>1984.</p>"),
        ("Rooms\n\n[1]: https://a.example", "<p>Rooms</p><p>[1]: https://a.example</p>"),
        ("a\x1b[2J\ud800", "<p>a�[2J�</p>"),
    ],
)
def test_marks_become_structure_and_no_words_are_lost(text, html):
    assert rendered(text) == html


@pytest.mark.parametrize("ending", ["", "\n\nMore."])
@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("<script>go()</script>", "&lt;script&gt;go()&lt;/script&gt;"),
        ("![a <cat>](https://a.example/cat.png)", "a &lt;cat&gt;"),
        ("![](https://a.example/cat.png)", "https://a.example/cat.png"),
        ("![dot](data:image/png;base64,AA)", "![dot](data:image/png;base64,AA)"),
        ("[go](JavaScript:go())", "[go](JavaScript:go())"),
        ("[go](/runs/1/stop)", "[go](/runs/1/stop)"),
        ("<file:///notes.txt>", "&lt;file:///notes.txt&gt;"),
        (
            "[site](https://a.example)",
            '<a href="https://a.example" rel="noopener noreferrer" target="_blank">site</a>',
        ),
    ],
)
def test_nothing_runs_or_is_fetched(text, html, ending):
    assert rendered(text + ending).startswith(f"<p>{html}</p>")


def test_a_table_is_aligned_without_inline_styles():
    assert '<td class="align-right">3</td>' in rendered("| cars |\n|--:|\n| 3 |")


def link(time):
    return f"v.mp4#t={time:g}" if time <= 4000 else None


@pytest.mark.parametrize(
    ("text", "times"),
    [
        ("At 7:13, (1:02:03) and [0:05]-0:07.5.", [433, 3723, 5, 7.5]),
        ("在0:05处 [the proof](12s) ![A slide](433.5) ![](t=0:09)", [5, 12, 433.5, 9]),
        ("a 16:9 ratio, a 16:10 aspect, 9:30 am, 9:30pm, a 1:20 scale, a ratio of 1:10", []),
        ("`0:05` $0:05$ [0:05](https://a.example) http://127.0.0.1:80 00:11:22:33 v1:05", []),
    ],
)
def test_only_times_of_the_video_are_links(text, times):
    assert mentions(text)[0] == times


def test_a_frame_or_a_time_that_the_video_lacks_stays_words():
    assert str(render_markdown("![A slide](2:00:00) [here](9000)", link, link)).endswith(
        ">2:00:00 A slide here</p>\n"
    )


@pytest.mark.parametrize(
    "text",
    [
        *("$a-b$", r"\(a-b\)", "$$a-b$$", r"\[a-b^1\]", "$ a-b_1 $"),
        *("So:\n$$\na\n- b\n$$", "- So\n  \\[\n  a\n  - b\n  \\]", "So:\n$$a\n- b$$\nThen."),
    ],
)
def test_formulas_are_mathml_and_dollars(text):
    assert "<mi>a</mi><mo>−</mo>" in rendered(text)
    assert rendered(portable_markdown(text)) == rendered(text) and "\\[" not in portable_markdown(text)


@pytest.mark.parametrize("text", ["$5 and $10", "$5-$10", "US$ 5 or US$ 6", "5$ or 6$", "$5,000 to $x", "$$"])
def test_money_is_no_formula(text):
    assert (rendered(text), portable_markdown(text)) == (f"<p>{text}</p>", f"{text}\n")


@pytest.mark.parametrize(
    "latex",
    [r"\text{<img src=x>}", r"\href{javascript:go()}{x}", r"\style{position:fixed}{x}", r"\frac{<img "],
)
def test_a_formula_brings_no_markup(latex):
    assert not re.search(r"<img|href=|style=", rendered(f"${latex}x$"))
    assert "<img" not in portable_markdown(f"${latex}x$")


def test_portable_markdown_keeps_structure_and_fetches_nothing():
    text = "# A\n\n1. b ~~c~~\n2. 0:05\n\n| d |\n| -- |\n| ![e](https://a.example/e.png) <b> |\n"

    assert portable_markdown(text, link) == (
        "# A\n\n1. b ~~c~~\n2. [0:05](v.mp4#t=5)\n\n| d |\n| -- |\n| e \\<b> |\n"
    )


def test_a_terminal_names_a_frame():
    assert for_terminal("![A slide](433.5) $x^2$") == "[Frame at 7:13] A slide $x^2$"


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("It is **red**, *old* and ***big***.", "It is red, old and big."),
        ("**A *red* car** 是**红色**的\n* **B**", "A red car 是红色的\n* B"),
        ("2*3*4, x**2 + y**2, a * b * c, `*x*`, $(*a*)$, __init__\n```\n*y*\n```", None),
    ],
)
def test_a_terminal_drops_the_asterisks_of_emphasis(text, plain):
    assert for_terminal(text) == (plain or text)


@pytest.mark.parametrize(
    ("row", "cells"),
    [
        ("| $P(A|B)$ | $|x|$ |", ["P(A|B)", "|x|"]),
        ("| cost ($) | price ($) |", ["cost ($)", "price ($)"]),
        ("a | `x | y` or z", ["a", "x | y or z"]),
    ],
)
def test_a_bar_in_a_cell_loses_no_words(row, cells):
    text = f"| one | two |\n|---|:-:|\n{row}\n\nAfter."

    for html in (rendered(text), rendered(portable_markdown(text))):
        assert [re.sub("<.*?>", "", cell) for cell in re.findall("<td.*?</td>", html)] == cells
