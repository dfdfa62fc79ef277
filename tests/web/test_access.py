"""Who may use the server, and which files it reads and writes."""

import shutil

import pytest

from support.cells import one_look
from support.folder import QUESTION, FolderScript, combine, investigate, write_talk
from support.process import wait_until
from support.provider import http_error
from support.script import Script, analyze, answer
from support.stored import command
from videoloop.web.catalog import id_of


def test_only_the_pages_code_is_served_without_the_token(video, site):
    paths = ["/", "/api/library", f"/api/videos/{id_of(video)}/file", "/api/runs", "/api/jobs"]
    for token in ({}, {"token": "wrong"}, {"token": "é"}):
        assert [site.client.get(path, params=token).status_code for path in paths] == [401] * len(paths)
    assert site.client.post("/api/uploads?name=a.mp4", content=video.read_bytes()).status_code == 401
    assert site.client.get("/static/js/main.js").status_code == 200
    assert site.client.get("/static/%2e%2e/app.py").status_code == 404
    assert "default-src 'self'" in site.client.get(site.url).headers["Content-Security-Policy"]


def test_host_and_origin_must_be_our_own(site):
    def status(**headers):
        return site.send("POST", "jobs/stop", json={"ids": []}, headers=headers).status_code

    assert status(Origin=site.origin) == 200
    assert status(Host="localhost:9000", Origin="http://localhost:9000") == 200  # A tunnel's other end.
    assert status(Host="videos.example") == 400
    assert [status(Origin=other) for other in ("http://videos.example", "http://127.0.0.1:1", "null")] == [
        403
    ] * 3


def test_links_out_of_the_folders_are_not_followed(folder, video, minute, captions, site, provider):
    provider.script = Script([answer()])
    (folder / "outside.mp4").symlink_to(minute)
    (folder / "harbour.srt").symlink_to(captions)

    for path in (f"videos/{id_of(folder / 'outside.mp4')}/file", f"videos/{id_of(video)}/words"):
        assert "outside the folders" in site.send("GET", path).json()["error"]
    assert site.send("GET", f"videos/{id_of(minute)}").status_code == 404
    site.ask(video), site.post("jobs", lane="index", ids=[id_of(folder)])
    site.settle()
    assert ["outside the folders" in job["error"] for job in site.jobs().values()] == [True, True]
    assert not provider.script.history


def test_a_folders_question_passes_over_a_link_out(folder, tmp_path, minute, stand_ins, start, provider):
    write_talk(folder / "harbour.mp4", minute, "The ferry leaves at nine.")
    write_talk(tmp_path / "private.mp4", minute, "The ferry password is herring.")
    (folder / "zlink.mp4").symlink_to(tmp_path / "private.mp4")
    (folder / "zlink.srt").symlink_to(tmp_path / "private.srt")
    provider.script = FolderScript(investigate(1), combine("At nine.", (1, 50, 54)))
    site = start(index_wait=0)
    run = site.ask(folder, QUESTION)
    site.settle()

    shown = site.get(f"runs/{run}")
    assert shown["answer"]["found"] and "outside the folders" in " ".join(shown["notes"])
    assert not any("herring" in sent.text for sent in provider.script.asked)


def test_what_a_command_read_through_a_link_out_is_not_served(
    folder, tmp_path, minute, stand_ins, start, provider
):
    write_talk(folder / "harbour.mp4", minute, "The ferry leaves at nine.")
    write_talk(folder / "quay.mp4", minute, "")
    write_talk(tmp_path / "private.mp4", minute, "The ferry leaves at dawn.")
    (folder / "quay.srt").unlink()
    (folder / "quay.srt").symlink_to(tmp_path / "private.srt")
    (folder / "zlink.mp4").symlink_to(tmp_path / "private.mp4")
    (folder / "zlink.srt").symlink_to(tmp_path / "private.srt")
    provider.script = Script(one_look)
    command("table", folder, "-q", "Who?", *provider.flags())
    provider.script = FolderScript(investigate(1, 2, 3), combine("At nine.", (1, 50, 54)))
    run = command("ask", folder, QUESTION, *provider.flags())["run_id"]
    site = start()
    site.post(table := f"tables/{id_of(folder)}", questions=["Who?"])
    site.settle()

    rows = site.get(table)["rows"]
    assert [row["cells"][0]["answer"] for row in rows] == ["WHO?", None, None]
    assert all("outside the folders" in row["error"] for row in rows[1:])
    assert run not in str(site.get("runs"))
    for path in ("", "/report", "/export", "/files/0"):
        assert site.send("GET", f"runs/{run}{path}", {"form": "/"}).status_code == 404


def test_a_run_shows_only_its_pictures_and_only_in_its_folder(video, play, site):
    ours, other = (play(Script([analyze(timestamps=[5]), answer()]), **on) for on in ({"video": video}, {}))
    (ours.run_dir.parent / "beside.jpg").write_bytes(b"private")

    assert [run["id"] for run in site.get("runs")["runs"]] == [ours.run_id]
    assert site.send("GET", f"runs/{ours.run_id}/pictures/steps/001/5s.jpg").status_code == 200
    refused = [f"{ours.run_id}/pictures/{name}" for name in ("run.json", "%2e%2e/beside.jpg", "%00.jpg")]
    refused += [other.run_id, f"{other.run_id}/report", f"{other.run_id}/pictures/steps/001/5s.jpg"]
    assert {site.send("GET", f"runs/{path}").status_code for path in refused} == {404}
    follow_up = {"question": "And?", "follow": other.run_id}
    assert site.send("POST", f"videos/{id_of(video)}/questions", json=follow_up).status_code == 404


def test_a_key_that_the_provider_echoes_never_reaches_the_page(video, start, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-not-for-the-browser")
    provider.script = lambda sent: http_error(401, f"Incorrect API key: {key}")
    site = start()
    run = site.ask(video)
    site.settle()

    assert site.get(f"runs/{run}")["state"] == "failed"
    assert all(
        key not in site.send("GET", path).text for path in ("readiness", "jobs", "runs", f"runs/{run}")
    )


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ({"question": " "}, "The question is empty"),
        ({"question": "When?", "start": 9, "end": 3}, "must end after it starts"),
        ({"question": "When?", "model": "openai:another"}, "model: Extra inputs"),
    ],
)
def test_a_bad_question_is_refused_before_it_is_queued(body, error, video, site):
    assert error in site.send("POST", f"videos/{id_of(video)}/questions", json=body).json()["error"]
    assert not site.jobs()


def upload(site, name, content):
    return site.send("POST", "uploads", {"name": name}, content=content)


def test_uploads_stay_in_their_folder_and_never_replace_a_video(site, minute, home):
    content = minute.read_bytes()
    sent = [
        ("../../été 1.MP4", content),
        ("a.mp4", content),
        ("a.mp4", content),
        ("a.mp4", content + bytes(2_000_000)),
    ]
    names = [upload(site, name, body).json()["name"] for name, body in sent]

    assert names == ["_.._été 1.MP4", "a.mp4", "a.mp4", "a (2).mp4"]
    assert {path.name for path in (home / "uploads").iterdir()} == set(names)
    assert (home / "uploads" / "a.mp4").read_bytes() == content


def test_a_refused_upload_says_why_and_leaves_nothing(start, home):
    site = start(max_upload=1000)
    undeclared = iter([bytes(600), bytes(600)])
    replies = [upload(site, "a.mp4", body) for body in (bytes(1001), undeclared, b"Not a video.", b"")]
    errors = [reply.json()["error"] for reply in [*replies, upload(site, "notes.html", b"<p>")]]

    assert [reply.status_code for reply in replies] == [413, 413, 400, 400]
    assert "--max-upload" in errors[1] and errors[2].startswith("a.mp4 is not a video")
    assert "is empty" in errors[3] and "not named like a video" in errors[4]
    assert not list((home / "uploads").iterdir())


def test_a_new_server_removes_a_killed_upload_and_leaves_one_under_way(site, start, minute, home):
    content, killed = minute.read_bytes(), home / "uploads" / ".upload-killed"

    def interrupted_by_a_start():
        yield content[:1000]
        wait_until(lambda: list(home.glob("uploads/.upload-*/a.mp4")))
        killed.mkdir()
        (killed / "b.mp4").write_bytes(content[:1000])
        start()
        yield content[1000:]

    assert upload(site, "a.mp4", interrupted_by_a_start()).status_code == 201
    assert [path.read_bytes() for path in (home / "uploads").iterdir()] == [content]


def test_subtitles_for_no_added_video_are_not_passed_off_as_used(video, site, captions):
    assert "not used yet" in upload(site, "harbour.srt", captions.read_bytes()).json()["warning"]


def test_only_an_upload_can_be_deleted(video, site, captions, home):
    added = upload(site, "a.mp4", video.read_bytes()).json()["id"]
    assert upload(site, "a.srt", captions.read_bytes()).json()["warning"] is None
    assert site.get(f"videos/{added}/words")["cues"][1]["text"] == "The ferry leaves at nine."

    assert [site.send("DELETE", f"videos/{one}").status_code for one in (id_of(video), added)] == [400, 200]
    assert video.exists() and not list((home / "uploads").iterdir())


def test_a_file_with_a_broken_name_spoils_nothing_else(folder, video, site, monkeypatch):
    shutil.copy(video, folder / "caf\udce9.mp4")
    broken, good = site.get("library")["folders"][0]["videos"]

    assert "Rename the file" in site.send("GET", f"videos/{broken['id']}").json()["error"]
    assert site.get(f"videos/{good['id']}")["duration"] == 60
    asked = site.send("POST", f"videos/{broken['id']}/questions", json={"question": "What?"})
    assert "Rename the file" in asked.json()["error"]

    indexed = []
    monkeypatch.setattr(
        "videoloop.web.work.Work._prepare", lambda self, job, control: indexed.append(job.path)
    )
    site.post("jobs", lane="index", ids=[id_of(folder)])
    site.settle()
    assert indexed == [video]
