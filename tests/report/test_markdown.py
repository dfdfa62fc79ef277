import pytest

from videoloop.report.markdown import render_markdown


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
