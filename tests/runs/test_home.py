"""Who can read the home, and what `remove` takes from it."""

import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from support.chat_model import ScriptedModel
from support.script import Script, analyze, answer
from support.site import Site
from videoloop import build_graph, transcribe
from videoloop.cli import main
from videoloop.media.video.cache import Cache, in_use
from videoloop.runs.store import Home, Run, RunStatus

MINE = [
    "README.md",
    "cache/notes.txt",
    "cache/videos/holiday.mp4",
    f"cache/videos/{'a' * 32}/frame.jpg",
    "cache/models/bert-v2/weights",
    "cache/downloads/paper.pdf",
    "runs/exp1/run.json",
    "runs/exp2/inputs/data.csv",
    "uploads/customer.mp4",
    "web/index.html",
]


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def project(home):
    for name in MINE:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text("{}")
    return {path: path.stat().st_mode for path in [home, *home.rglob("*")]}


@pytest.fixture
def cached(tmp_path, minute):
    """Makes a video that says its own name, and has it read."""

    def make(name):
        (video := tmp_path / "disk" / f"{name}.mp4").parent.mkdir(parents=True, exist_ok=True)
        video.write_bytes(minute.read_bytes() + name.encode())
        video.with_suffix(".srt").write_text(f"1\n00:00:01,000 --> 00:00:02,000\nSaid by {video.stem}\n")
        transcribe(video)
        return video

    return make


def videoloop(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def stored(home):
    return {path for path in home.rglob("*") if path.is_file()}


def remembers(home, name):
    return any(f"Said by {name}".encode() in path.read_bytes() for path in stored(home))


def exposed(home):
    """The files with any content that another user can reach and read."""
    return {
        path
        for path in stored(home)
        if path.stat().st_size
        and all(step.stat().st_mode & 0o044 for step in [path, *path.parents] if step.is_relative_to(home))
    }


def open_up(paths):
    for path in paths:
        path.chmod(0o755 if path.is_dir() else 0o644)


def test_a_new_home_is_private_and_an_open_one_is_closed(play, home):
    play(Script([answer()]))
    assert home.stat().st_mode & 0o777 == 0o700

    (home / "uploads").mkdir()
    (home / "uploads/talk.mp4").write_text("mine")
    open_up([home, *home.rglob("*")])
    videoloop("runs")
    assert {path.stat().st_mode & 0o777 for path in [home, *home.iterdir()]} == {0o700}


def test_a_users_empty_folder_keeps_its_mode(play, home):
    home.mkdir()
    play(Script([answer()]))
    videoloop("runs")
    assert home.stat().st_mode & 0o777 == 0o755 and not exposed(home)


def test_in_a_project_only_our_files_are_closed_or_removed(project, play, cached, home):
    play(Script([analyze(timestamps=[5]), answer()]), video=cached("talk"))
    Cache(home / "cache/models").remember_folder(
        "whisper-base-v1", lambda into: (into / "model").write_text("x")
    )
    mine = {home / name for name in MINE}
    assert exposed(home) == mine
    open_up(home.rglob("*"))
    assert videoloop("runs").stderr == ""
    assert exposed(home) == mine

    assert "not a VideoLoop run" in videoloop("remove", "exp1", "--force").stderr
    with pytest.raises(ValueError, match="not a VideoLoop run"):
        play(Script([answer()]), run_id="exp2")
    assert videoloop("remove", "--finished", "--cache").exit_code == 0
    assert {path: path.stat().st_mode for path in [home, *home.rglob("*")]} == project
    assert Home.at().uploads == home / "web/uploads"


def test_a_home_that_is_shared_with_a_group_stays_so(cached, home):
    home.mkdir()
    home.chmod(0o2775)
    os.umask(0o002)
    cached("talk")
    Home.at()
    assert {path.stat().st_mode & 0o077 for path in home.glob("cache/**/")} <= {0o070, 0o075}
    assert (home / "cache").stat().st_mode & 0o777 == 0o770


@pytest.mark.parametrize("flag", ["--cache", "--missing", "--uploads", "--video=talk.mp4"])
def test_the_cache_is_left_alone_while_it_is_in_use(flag, cached, home):
    cached("talk").unlink()
    with in_use(home / "cache", "index"), in_use(home / "cache", "index"):
        assert "in use by `videoloop index`" in videoloop("remove", flag, "--force").stderr
    assert remembers(home, "talk")


def test_a_served_run_is_not_removed_between_two_nodes(minute):
    graph = build_graph(model=ScriptedModel(script=Script([analyze(timestamps=[5]), answer()])))
    nodes = graph.stream({"video": str(minute), "question": "What?"})
    run_id = next(nodes)["prepare"]["run_id"]
    for what in (run_id, "--cache"):
        assert "has not finished" in videoloop("remove", what).stderr
    assert "finalize" in list(nodes)[-1]
    assert videoloop("remove", run_id, "--cache").exit_code == 0

    abandoned = next(graph.stream({"video": str(minute), "question": "What?"}))["prepare"]["run_id"]
    assert videoloop("remove", abandoned, "--force").exit_code == 0


def test_one_videos_data_is_dropped_and_its_runs_are_named(cached, play, home):
    first, second, _ = cached("first"), cached("second"), cached("third")
    play(Script([answer()]), video=first, run_id="kept")
    second.unlink()

    assert "videoloop remove kept" in videoloop("remove", "--video", first, "--video", second).stderr
    assert [remembers(home / "cache", name) for name in ("first", "second", "third")] == [False, False, True]
    assert first.exists() and "Nothing is cached" in videoloop("remove", "--video", first).stderr
    assert videoloop("remove", "--video", "").exit_code == 1


def test_a_download_goes_with_its_data(minute, home):
    with Site() as site:
        site.pages = {"/film.mp4": minute.read_bytes()}
        transcribe(url := f"{site.url}/film.mp4")
    assert videoloop("remove", "--video", url).exit_code == 0
    assert not stored(home)


def test_missing_drops_deleted_and_changed_files_but_not_an_unplugged_disks(
    cached, home, tmp_path, monkeypatch
):
    monkeypatch.setattr(os.path, "ismount", lambda path: Path(path).name == "usb")
    names = ["deleted", "changed", "copied", "present", "away/folder", "usb/top"]
    deleted, changed, copied, _, away, top = map(cached, names)
    transcribe(shutil.copy(copied, tmp_path / "copy.mp4"))
    for path in (deleted, copied, top):
        path.unlink()
    changed.write_bytes(b"edited")
    shutil.rmtree(away.parent)
    monkeypatch.setattr(os.path, "ismount", lambda path: False)

    said = videoloop("remove", "--missing").stderr
    assert [remembers(home, Path(name).name) for name in names] == [False, False, True, True, True, True]
    assert f"{away.parent}, whose disk" in said and f"{top.parent}, whose disk" in said
    videoloop("remove", "--video", away.parent)
    assert not remembers(home, "folder") and remembers(home, "top")


def test_the_record_of_an_upload_outlasts_the_cache(cached, home):
    cached("talk")
    record = next(home.glob("cache/videos/*")) / "uploads-v1/video.json"
    record.parent.mkdir()
    record.write_text("{}")
    Home.at().clear_cache()
    assert stored(home) == {record}


def test_a_run_is_removed_where_folders_cannot_be_opened(play, home, monkeypatch):
    play(Script([analyze(timestamps=[5]), answer()]), run_id="one")
    monkeypatch.delattr(os, "O_DIRECTORY")
    assert videoloop("remove", "one", "--cache").exit_code == 0 and not stored(home)


def test_removing_many_folders_runs_reads_each_record_only_a_few_times(play, home, monkeypatch):
    play(Script([answer()]), run_id="model")
    model, reads = Home.at().run("model"), []
    for number in range(30):
        for run_id, change in (f"f{number}", {"is_folder": True}), (f"v{number}", {"parent": f"f{number}"}):
            shutil.copytree(model.path, (run := Home.at().run(run_id)).path)
            run.save(model.record().model_copy(update=change))
    monkeypatch.setattr(Run, "record", lambda run, read=Run.record: reads.append(run) or read(run))
    assert videoloop("remove", "--finished").stdout.count("Removed") == 31 and not Home.at().runs()
    assert len(reads) < 4 * 61


def test_a_status_is_saved_though_a_reader_holds_it_for_a_moment(monkeypatch):
    def replace(self, target, real=Path.replace):
        if refusals:
            raise refusals.pop()
        return real(self, target)

    refusals = [PermissionError(13, "Access is denied")] * 2
    monkeypatch.setattr(Path, "replace", replace)
    (run := Home.at().run("one")).save(RunStatus(steps=3))
    assert run.status().steps == 3 and not refusals
