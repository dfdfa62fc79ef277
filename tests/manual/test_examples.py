"""The manual's examples run, its links lead somewhere, and its tables and drawing match the code."""

import json
import re
import shlex
import shutil

import pytest
from click.testing import CliRunner
from PIL import Image

from support.process import ROOT
from support.releases import write_releases
from support.script import analyze, answer, transcribe
from videoloop import Result, Settings, build_folder_graph, build_graph
from videoloop.cli import main

pytestmark = pytest.mark.defaults

PAGES = {
    str(path.relative_to(ROOT)): path.read_text() for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
}
NOTEBOOKS = sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("notebooks/*.ipynb"))
# These need weights, uploads, a cluster, a web site or an earlier run, and have tests of their own.
ONLY_PARSED = re.compile(
    r"--model local|--native-video|--scheduler|https://|RUN_ID|videoloop (demo|serve|suite)"
)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [line for line in lines if line.startswith("videoloop ")]


@pytest.fixture
def readers_folder(script, stand_ins, minute, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "Videos").mkdir()
    (tmp_path / "lectures").mkdir()
    Image.new("RGB", (32, 32)).save("goal.jpg")
    for name in ("talk.mp4", "meeting.mkv", "match.mkv", "harbour.mp4", "lectures/1.mp4"):
        shutil.copy(minute, name)
    (tmp_path / "questions.csv").write_text(*blocks("docs/reference/datasets.md", "csv"))
    (tmp_path / "chapters.json").write_text(*blocks("docs/guides/questions.md", "json"))
    (tmp_path / "moments.json").write_text(*blocks("docs/guides/export.md", "json"))
    return tmp_path


@pytest.mark.parametrize("page", sorted(page for page in PAGES if blocks(page, "python")))
def test_python_examples_run(page, readers_folder, script):
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page, "exec"), names)
    assert script.history or "moments" in names or names["tool"].name == "ask_video"


def test_the_chapters_example_ends_in_a_webvtt_file(readers_folder):
    exec("\n".join(blocks("docs/guides/questions.md", "python")), {})

    assert (
        readers_folder / "chapters.vtt"
    ).read_text() == "WEBVTT\n\n00:00:00.000 --> 00:01:00.000\nQ&amp;A\n"


@pytest.mark.parametrize("page", sorted(filter(commands, PAGES)))
def test_commands_run(page, readers_folder, script, provider, minute, monkeypatch):
    monkeypatch.setattr("videoloop.evaluation.publish.can_plot", lambda: False)  # Plots take seconds.
    if "--preset paper" in "".join(commands(page)):
        write_releases(readers_folder, minute)
        groundwork = [transcribe(), *(analyze(timestamps=[time]) for time in range(5)), answer("A", (4, 6))]
        script.roles["policy"] = lambda sent: groundwork[sent.step - 1]

    for line in commands(page):
        name, *arguments = shlex.split(line, comments=True)[1:]
        if ONLY_PARSED.search(line):
            main.commands[name].make_context(name, arguments)
            continue
        gemini = ["--base-url", provider.url] if "--preset paper" in line else []
        ran = CliRunner().invoke(main, [name, *arguments, *gemini], catch_exceptions=False)
        assert ran.exit_code == 0, f"{line}\n{ran.stderr}"

    for summary in readers_folder.glob("*/summary.json"):
        figures = json.loads(summary.read_text())
        assert not any(mode["failures"] for mode in figures["modes"].values())
        assert bool(figures["benchmark"]) == bool(list(summary.parent.glob("submissions/*/*.json")))
        assert bool(figures["paper"]) == (figures["benchmark"] not in (None, "lvbench"))


@pytest.mark.parametrize("page", [*sorted(PAGES), *NOTEBOOKS])
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", (ROOT / page).read_text()):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_the_code_names_only_pages_that_exist():
    sources = [path for top in ("videoloop", "benchmarks") for path in (ROOT / top).rglob("*.py")]
    named = {page for path in sources for page in re.findall(r"docs/[\w/-]+\.md", path.read_text())}

    assert named and named <= set(PAGES)


def test_the_readme_lists_every_page():
    assert [
        page for page in PAGES if page.startswith("docs/") and f"({page})" not in PAGES["README.md"]
    ] == []


def test_the_graphs_are_drawn_from_the_code():
    assert blocks("docs/internals/architecture.md", "mermaid") == [
        build().get_graph().draw_mermaid(with_styles=False) for build in (build_graph, build_folder_graph)
    ]


def test_the_maintainers_page_names_only_files_that_exist():
    page = PAGES["docs/internals/maintaining.md"]
    paths = set(re.findall(r"`((?:\w+/)+(?:\w+\.py)?)`", page)) - {
        "tools/cuts.py",
        "tests/tools/test_cuts.py",
    }
    places = [ROOT, ROOT / "videoloop", ROOT / "videoloop/evaluation", ROOT / "videoloop/web"]

    assert paths and [path for path in paths if not any((place / path).exists() for place in places)] == []


def test_every_public_name_is_documented():
    import videoloop

    for name in [*videoloop.__all__, *Settings.model_fields, *Result.model_fields]:
        assert re.search(rf"[` ]{name}[`(,]", PAGES["docs/reference/python.md"]), name
    for name in main.commands:
        assert f"`videoloop {name}" in PAGES["docs/reference/cli.md"], name
