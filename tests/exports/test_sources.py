"""What can be exported, and what is refused."""

import csv
import json
import shutil

import pytest

from support.folder import QUESTION, TALKS, FolderScript, write_talk
from support.script import Script, analyze, answer, call
from support.site import Site
from videoloop import export
from videoloop.outcome import Evidence


def rows(file):
    return list(csv.DictReader(file.read_text("utf-8-sig").splitlines(keepends=True)))


@pytest.fixture
def run(play, minute, tmp_path):
    video = shutil.copy(minute, tmp_path / "talk.mp4")
    return play(Script([analyze(timestamps=[5, 30]), answer("Twice.", (4, 6), (30, 31))]), video=video)


def test_a_run_is_named_by_its_id_its_result_or_its_json(run, command, tmp_path):
    ran = command("export", run.run_id, "-o", "id.csv", "--json")
    command("export", "-", "-o", "json.csv", input=run.model_dump_json())
    export(run, tmp_path / "result.csv")

    assert json.loads(ran.stdout)["files"] == [str(tmp_path / "id.csv")]
    assert [(row["start"], row["end"], row["label"]) for row in rows(tmp_path / "id.csv")] == [
        ("4.0", "6.0", "Seen"),
        ("30.0", "31.0", "Seen"),
    ]
    assert rows(tmp_path / "id.csv") == rows(tmp_path / "json.csv") == rows(tmp_path / "result.csv")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_list_finds_a_video_beside_it_and_its_cells_stay_text(minute, command, tmp_path, encoding):
    (tmp_path / "shoot").mkdir()
    shutil.copy(minute, tmp_path / "shoot" / "講義é.mp4")
    listed = {
        "moments": [{"video": "講義e\u0301.mp4", "start": "0:05", "end": "7", "text": "=1+1"}],
        "warnings": ["Partly."],
    }
    (tmp_path / "shoot" / "m.json").write_text(json.dumps(listed, ensure_ascii=False), encoding)
    ran = command("export", "shoot/m.json", "-o", "m.csv", "--pad", 1)

    (row,) = rows(tmp_path / "m.csv")
    assert list(row.values())[:4] == [str(tmp_path / "shoot" / "講義é.mp4"), "4.0", "8.0", "'=1+1"]
    assert "Note: Partly." in ran.stderr


@pytest.mark.parametrize(
    ("listed", "message"),
    [
        ('{"moments": [{"video": "V", "start": 1}]}', "Moment 1: end: Field required"),
        ('[{"video": "V", "start": 5, "end": 1}]', "before it starts"),
        ('[{"video": "V", "start": -1, "end": 1}]', "Moment 1: start"),
        ('[{"video": "V", "start": NaN, "end": 1}]', "Moment 1: start"),
        (
            '[{"video": "V", "start": 1, "end": 2}, {"video": "V", "start": 61, "end": 62}]',
            "Moment 2: it starts at 1:01",
        ),
        ('[{"video": "gone.mp4", "start": 1, "end": 2}]', "gone.mp4 does not exist"),
        ('{"hits": []}', 'a list of "moments"'),
        ("[]", "no moment to cut"),
        ("video,start,end", "Standard input is not JSON"),
    ],
)
def test_a_bad_list_is_refused_whole(minute, command, tmp_path, listed, message):
    ran = command("export", "-", "-o", "clips/", input=listed.replace('"V"', json.dumps(str(minute))))

    assert (ran.exit_code, (tmp_path / "clips").exists()) == (1, False)
    assert message in ran.stderr


@pytest.mark.parametrize("output", ["notes.docx", "mine.md", "mine.md/", "mine.md/x.csv", "", "-", "cut.mp4"])
def test_a_bad_output_is_refused_before_a_run_starts(minute, command, tmp_path, home, output):
    (tmp_path / "mine.md").write_text("My own notes.")
    ran = command("ask", minute, "What?", "--model", "openai:x", "-o", output)

    assert ran.exit_code == 1 and ("Cannot" in ran.stderr or "--force" in ran.stderr)
    assert not (home / "runs").exists()


def test_a_moved_video_is_asked_for_and_notes_do_without_it(run, command, tmp_path):
    (tmp_path / "talk.mp4").rename(tmp_path / "moved.mp4")

    assert "--video" in command("export", run.run_id, "-o", "clips/").stderr
    notes = export(run, tmp_path / "notes.md")
    assert len(notes) == 3 and "no longer where the run found it" in notes[0].read_text()
    assert len(export(run, tmp_path / "clips", video=tmp_path / "moved.mp4")) == 2


def test_leads_are_marked_in_every_form(play, tmp_path):
    result = play(Script([analyze(timestamps=[5]), call("answer", answer="No ferry.", found=False)]))
    lead = Evidence(start=4, end=6, note="A boat", seen=True)
    result = result.model_copy(update={"leads": [lead]})
    clips = export(result, tmp_path / "clips")

    assert clips[0].name == "01-lead-minute-0m04s.mp4" and clips.warnings[0].startswith("Not found")
    assert rows(export(result, tmp_path / "a.csv")[0])[0]["label"] == "Lead"
    assert "Lead: A boat" in export(result, tmp_path / "a.edl")[0].read_text()
    for name in ("a.md", "a.html"):
        text = export(result, tmp_path / name)[0].read_text()
        assert "Not found" in text and "Moments worth checking" in text and "Evidence</h2>" not in text


def test_a_contradicted_moment_says_so(run, tmp_path):
    cited = run.evidence[0].model_copy(update={"support": "contradicts", "reason": "It is a bus."})
    result = run.model_copy(update={"found": False, "evidence": [], "leads": [cited]})

    assert export(result, tmp_path / "clips")[0].name == "01-lead-contradicted-talk-0m04s.mp4"
    text = export(result, tmp_path / "a.md")[0].read_text()
    assert "(Lead, contradicted: It is a bus.)" in text and text.index(
        "own evidence contradicts it"
    ) < text.index("Twice.")


def test_a_folders_run_has_moments_of_several_videos(play, minute, tmp_path):
    for name, words in TALKS.items():
        write_talk(tmp_path / "talks" / name, minute, words)
    result = play(FolderScript(), QUESTION, video=tmp_path / "talks")

    assert [file.name for file in export(result, tmp_path / "clips")] == [
        "01-north-0m50s.mp4",
        "02-south-0m50s.mp4",
    ]
    text = export(result, tmp_path / "notes.md")[0].read_text()
    assert "[harbour/south.mp4, 0:50-0:54](talks/harbour/south.mp4#t=50)" in text
    assert "Not opened: bakery.mp4" in text


def test_a_url_is_downloaded_and_its_token_is_not_written(minute, tmp_path):
    with Site() as site:
        site.pages["/talk.mp4"] = minute.read_bytes()
        listed = [{"video": f"{site.url}/talk.mp4?token=secret", "start": 1, "end": 2}]
        edits, notes = export(listed, tmp_path / "a.otio"), export(listed, tmp_path / "a.md")

    assert "VideoLoop's cache" in edits.warnings[0] and notes.warnings == edits.warnings
    assert "secret" not in edits[0].read_text() + notes[0].read_text()
    assert export(listed, tmp_path / "clips")[0].name == "01-talk-0m01s.mp4"


def test_search_exports_what_it_found(minute, captions, command, stand_ins, tmp_path):
    shutil.copy(minute, tmp_path / "captions.mp4")
    ran = command("search", "captions.mp4", "ferry", "--in", "speech", "--json", "-o", "hits.csv")

    (found,), (row,) = json.loads(ran.stdout)["moments"], rows(tmp_path / "hits.csv")
    assert (float(row["start"]), row["note"]) == (found["start"], found["text"])
