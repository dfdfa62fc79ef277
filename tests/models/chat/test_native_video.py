"""Native mode with the video attached, through the real Gemini client and its Files API."""

import json
import logging
import threading
from datetime import timedelta

import pytest
from click.testing import CliRunner

from support.gemini import Gemini, file_gone, media_part, played
from support.provider import SPECS, Raw, http_error
from support.quiz import write_quiz
from support.script import Script, answer, in_turn
from support.speech import ffmpeg
from support.videos import make_video
from videoloop import RunFailed, Settings, resume, stream
from videoloop.cli import main
from videoloop.errors import InputError
from videoloop.evaluation.folder import PLAN
from videoloop.models.chat.uploads import delete_uploads

KEY = "a-gemini-key-that-must-stay-out"


@pytest.fixture
def provider(monkeypatch):
    monkeypatch.setenv("GOOGLE_API_KEY", KEY)
    monkeypatch.setattr("videoloop.models.chat.uploads.FIRST_POLL_SECONDS", 0.001)
    with Gemini(Script()) as server:
        yield server


@pytest.fixture
def client():
    return "gemini"


@pytest.fixture(scope="module")
def sounding(tmp_path_factory):
    return make_video(tmp_path_factory.mktemp("sounding") / "réunion.mp4", 20, fps=5, audio=20)


@pytest.fixture
def attach(serve, provider, sounding):
    def run(script=None, video=sounding, **given):
        provider.log.clear()
        script = script or Script(forced=lambda sent: answer("A hum", (11, 12)))
        return serve(script, video=video, native_video=True, **{"agentic_video": False, **given})

    return run


def videoloop(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_the_file_is_uploaded_polled_attached_and_reused(attach, provider, sounding, home, caplog):
    provider.polls = 2
    with caplog.at_level(logging.DEBUG):
        result = attach(keep_prompts=True, run_id="r")

    (sent,) = provider.script.history
    assert provider.log == ["start", "upload", "get", "get", "generate"]
    assert sent.images == [sounding.read_bytes()]
    assert media_part(sent)["videoMetadata"] == {"fps": 1}
    assert "mediaResolution" not in sent.body.get("generationConfig", {})
    assert (result.evidence[0].basis, result.unread, result.warnings) == (["picture", "speech"], [], [])
    (kept,) = home.glob("runs/r/calls/*/*.json")
    assert {"footage": str(sounding), "start": 0, "end": 20, "fps": 1} in json.loads(kept.read_text())[
        "prompt"
    ]
    assert KEY not in caplog.text
    assert not [path for path in home.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]

    attach(question="And then?")
    assert provider.log == ["get", "generate"]


def test_a_model_that_can_explore_does_by_default_and_nothing_counts_as_seen(provider, sounding):
    provider.script = Script(forced=lambda sent: answer("A hum", (11, 12)))
    ran = videoloop("ask", sounding, "What?", "--native-video", "--json", *provider.flags("gemini"))

    part, result = media_part(provider.script.history[0]), json.loads(ran.stdout)
    assert part["mediaProcessing"] == "AGENTIC" and "videoMetadata" not in part
    assert (result["evidence"][0]["seen"], result["coverage"]["frames"]) == (False, 0)
    assert "chose which parts of the video to look at" in result["warnings"][0]


def test_its_own_steps_in_a_reply_are_passed_over_and_their_tokens_counted(attach):
    parts = [
        {"toolCall": {"id": "1", "args": {}}},
        {"toolResponse": {"id": "1", "response": {}}},
        {"functionCall": {"name": "answer", "args": {"thought": "So.", "answer": "A hum"}}},
    ]
    usage = {"promptTokenCount": 300, "toolUsePromptTokenCount": 9000, "candidatesTokenCount": 20}
    reply = {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]}
    result = attach(
        Script(forced=lambda sent: Raw(200, reply | {"usageMetadata": usage})), agentic_video=True
    )

    assert (result.answer, result.usage.calls, result.usage.input_tokens) == ("A hum", 1, 9300)


@pytest.mark.parametrize(
    "given", [{"model": "google_genai:gemini-3.1-pro-preview"}, {"context_tokens": 9000}]
)
def test_another_model_or_a_context_size_means_a_fixed_rate(attach, provider, given):
    result = attach(agentic_video=True, **given)

    assert media_part(provider.script.history[0])["mediaProcessing"] == "STATIC" and result.evidence[0].seen


def test_exploring_gives_way_to_a_fixed_rate_when_the_quota_refuses_it(attach, provider, tmp_path):
    quota = {"quotaId": "GenerateContentInputTokensPerModelPerMinute-FreeTier", "quotaValue": "250000"}
    refusal = Raw(429, {"error": {"code": 429, "message": "Quota.", "details": [{"violations": [quota]}]}})
    video = make_video(tmp_path / "hours.mp4", 4 * 3600, times=[0, 7200])
    result = attach(Script(forced=in_turn(refusal, answer())), video=video, agentic_video=True)

    assert [media_part(sent)["mediaProcessing"] for sent in provider.script.history] == ["AGENTIC", "STATIC"]
    assert not any("chose which parts" in warning for warning in result.warnings)


def test_a_range_comes_with_its_own_subtitles(attach, provider, captions):
    result = attach(start=3, end=12.5, subtitles=captions, detail="high")

    (sent,) = provider.script.history
    assert media_part(sent)["videoMetadata"] == {"fps": 1}
    assert sent.body["generationConfig"]["mediaResolution"] == "MEDIA_RESOLUTION_HIGH"
    assert "Welcome to the harbour" in sent.text and "ferry" not in sent.text
    assert result.evidence[0].seen


@pytest.mark.parametrize(
    ("name", "options", "mime_type", "frames"),
    [
        ("a.mp4", ["-c", "copy"], "video/mp4", [8, 9, 10, 11]),
        ("a.ts", ["-c", "copy"], "video/mp4", [8, 9, 10, 11]),
        ("a.m4a", ["-vn"], "audio/flac", []),
    ],
)
def test_only_the_range_is_uploaded(attach, provider, sounding, tmp_path, name, options, mime_type, frames):
    ffmpeg("-i", sounding, *options, tmp_path / name)
    attach(video=tmp_path / name, start=8, end=12)

    (upload,) = provider.files.values()
    assert upload.mime_type == mime_type
    assert played(upload.content) == (pytest.approx(frames, abs=0.21), pytest.approx(4, abs=0.2))
    assert "start_offset" not in json.dumps(provider.script.history[0].body)


def test_an_analysts_model_takes_no_part(attach):
    assert attach(analyst_model="google_genai:gemma-3").answer == "A hum"


def test_a_resume_reuses_the_upload(attach, provider):
    with pytest.raises(RunFailed):
        attach(Script(forced=in_turn(http_error(400), answer("yes"))), run_id="r")

    assert resume("r").answer == "yes"
    assert provider.log == ["start", "upload", "generate", "get", "generate"]


def test_an_upload_that_is_gone_or_about_to_go_is_made_again(attach, provider, monkeypatch):
    attach()
    provider.files.clear()
    provider.lifetime = timedelta(minutes=5)
    attach()
    assert provider.log == ["get", "start", "upload", "generate"]

    provider.lifetime = timedelta(hours=48)
    attach()
    assert provider.log == ["delete", "start", "upload", "generate"]

    monkeypatch.setenv("GOOGLE_API_KEY", "the-key-of-another-project")
    attach()
    assert provider.log == ["get", "start", "upload", "generate"]


def test_a_file_lost_after_the_check_is_sent_again_once(attach, provider):
    def lose(sent):
        provider.files.clear()
        return file_gone()

    with pytest.raises(RunFailed, match="expired or was deleted"):
        attach(Script(forced=lose))
    assert provider.log == ["start", "upload", "generate", "get", "start", "upload", "generate"]


def test_a_file_that_fails_is_deleted_and_a_resume_tries_again(attach, provider):
    provider.polls, provider.fails = 1, True
    with pytest.raises(RunFailed, match=r"could not process the uploaded video \(The file failed"):
        attach(run_id="r")
    assert (provider.log, provider.files) == (["start", "upload", "get", "delete"], {})

    provider.fails = False
    assert resume("r").answer == "A hum"


def test_processing_is_not_waited_for_without_end(attach, provider, monkeypatch):
    monkeypatch.setattr("videoloop.models.chat.uploads.LONGEST_PROCESSING_SECONDS", 0.005)
    provider.polls = 1000
    with pytest.raises(RunFailed, match="still processing"):
        attach()


def test_a_busy_files_api_is_tried_again_and_a_bad_key_is_not(attach, provider, minute):
    provider.polls = 1
    provider.faults = dict.fromkeys(["start", "get"], http_error(503, retry_after=0))
    attach()
    assert provider.log == ["start", "start", "upload", "get", "get", "generate"]

    provider.faults["start"] = http_error(400, f"API key not valid: {KEY}")
    with pytest.raises(RunFailed, match=r"not valid: \[key\]\. Check the API key"):
        attach(video=minute)


def test_a_long_video_gets_fewer_frames_and_a_longer_one_is_refused(attach, provider, tmp_path):
    video = make_video(tmp_path / "long.mp4", 1200, times=[0, 600])
    result = attach(video=video, end=200, context_tokens=8000)
    assert media_part(provider.script.history[0])["videoMetadata"]["fps"] == 0.48
    assert "0.48 frames a second" in result.warnings[0]

    with pytest.raises(RunFailed, match="holds 16:11 of this video"):
        attach(video=video, context_tokens=8000)
    assert provider.log == []


def test_the_frame_rate_is_fitted_to_the_keys_quota(attach, provider, tmp_path):
    quota = {"quotaId": "GenerateContentInputTokensPerModelPerMinute-FreeTier", "quotaValue": "250000"}
    refusal = Raw(429, {"error": {"code": 429, "message": "Quota.", "details": [{"violations": [quota]}]}})
    video = make_video(tmp_path / "hours.mp4", 4 * 3600, times=[0, 7200])
    result = attach(Script(forced=in_turn(refusal, answer())), video=video)

    # At first, Gemini's 10,800 frames.
    assert [media_part(sent)["videoMetadata"]["fps"] for sent in provider.script.history] == [0.75, 0.21]
    assert provider.log.count("upload") == 1
    assert [warning for warning in result.warnings if "frames a second" in warning] == [
        "To fit in one request, the model is shown 0.21 frames a second and not 1."
    ]


def test_a_file_whose_status_keeps_failing_is_replaced_and_remembered(attach, provider, home, waits):
    attach()
    (broken,) = provider.files
    provider.after = lambda kind, name: name == broken and http_error(500)
    attach()
    assert provider.log == ["get", "get", "get", "delete", "start", "upload", "generate"]

    deleted, (problem,) = delete_uploads(home / "cache")
    assert deleted == 1 and broken in problem


def test_a_service_that_is_down_is_not_sent_the_video_again_and_again(attach, provider, waits):
    provider.polls, provider.after = 99, lambda kind, name: kind == "get" and http_error(503)
    with pytest.raises(RunFailed, match="Resume later"):
        attach()
    assert provider.log.count("upload") == 2


@pytest.mark.parametrize("other_key", ["the-key-of-another-project", ""])
def test_a_record_stays_until_its_file_is_known_to_be_gone(attach, provider, home, monkeypatch, other_key):
    attach()
    monkeypatch.setenv("GOOGLE_API_KEY", other_key)
    attach()
    deleted, (problem,) = delete_uploads(home / "cache")
    assert deleted == 1 and "set the key that uploaded it" in problem

    monkeypatch.setenv("GOOGLE_API_KEY", KEY)
    assert delete_uploads(home / "cache") == (1, [])
    assert not provider.files and not list(home.glob("cache/videos/*/uploads-v1/*.json"))


def test_a_server_that_only_a_record_names_is_not_sent_the_key(attach, provider, home):
    attach()
    (path,) = home.glob("cache/videos/*/uploads-v1/*.json")
    with Gemini() as other:
        path.write_text(path.read_text().replace(provider.url, other.url))
        deleted, problems = delete_uploads(home / "cache")
    assert (deleted, len(problems), other.log, path.exists()) == (0, 1, [], True)


@pytest.mark.parametrize("hanging", ["start", "upload", "get"])
def test_a_stop_ends_an_upload_that_hangs_and_orphans_nothing(provider, sounding, home, monkeypatch, hanging):
    monkeypatch.setattr("videoloop.models.chat.waiting.REPORT_SECONDS", 0.2)
    released = threading.Event()
    provider.polls, provider.after = 1, lambda kind, name: kind == hanging and not released.wait(60)
    settings = Settings(model=SPECS["gemini"], native_video=True)
    events = stream(sounding, "What?", run_id="r", settings=settings, base_url=provider.url)
    next(event for event in events if hanging in provider.log and "so far for Gemini" in str(event))
    events.close()
    assert provider.log[-1] == hanging

    provider.after = lambda kind, name: None
    assert resume("r").status == "answered"
    released.set()
    delete_uploads(home / "cache")
    assert not any(upload.content for upload in provider.files.values())


@pytest.mark.parametrize("model", ["openai:gpt-5.5", "google_genai:gemma-4-31b-it", "local"])
def test_a_model_that_takes_no_video_is_refused_before_any_work(attach, provider, home, model):
    with pytest.raises(InputError, match=f"{model} cannot be sent video"):
        attach(model=model)
    assert not provider.log and not list(home.glob("*/*"))


def test_the_upload_used_longest_ago_makes_room(attach, provider, minute, monkeypatch):
    monkeypatch.setattr("videoloop.models.chat.uploads.MOST_BYTES_KEPT", minute.stat().st_size + 1)
    attach()
    attach(video=minute)

    assert [upload.content for upload in provider.files.values()] == [minute.read_bytes()]


@pytest.mark.parametrize("flag", ["--uploads", "--cache"])
def test_the_command_attaches_and_removes(provider, sounding, flag):
    asked = videoloop("ask", sounding, "What?", "--native-video", *provider.flags("gemini"))
    assert "videoloop remove --uploads" in asked.stderr and len(provider.files) == 1

    provider.faults["delete"] = http_error(500)
    refused = videoloop("remove", "--uploads")
    assert refused.exit_code and "Gemini keeps the upload files/" in refused.stderr
    assert "Removed 1 upload" in videoloop("remove", flag).stdout and not provider.files


def test_it_is_refused_with_another_mode(attach, serve, provider, sounding):
    with pytest.raises(InputError, match="goes with native mode, and not with full"):
        attach(mode="full")
    flags = ["--native-video", "--mode", "append-only", *provider.flags("gemini")]
    assert "goes with native mode" in videoloop("ask", sounding, "What?", *flags).stderr

    with pytest.raises(RunFailed) as failure:
        serve(Script([http_error(401)]))
    with pytest.raises(InputError, match="keeps its mode"):
        resume(failure.value.run_id, settings=Settings(native_video=True))


def test_an_evaluation_attaches_only_in_native_mode(provider, sounding, tmp_path, monkeypatch):
    monkeypatch.setattr("videoloop.evaluation.publish.can_plot", lambda: False)
    provider.script = Script([answer()])
    flags = ["--mode", "full", "--mode", "native", "--native-video", "--out", tmp_path / "out"]
    command = ["eval", write_quiz(tmp_path, [sounding]), *flags, *provider.flags("gemini")]

    assert videoloop(*command).exit_code == 0
    assert [provider.log.count(kind) for kind in ("upload", "generate")] == [1, 2]
    (tmp_path / "out" / PLAN).write_text("{")
    assert videoloop(*command).exit_code == 0


@pytest.mark.parametrize("command", ["mcp", "serve"])
def test_a_command_without_modes_does_not_offer_it(command):
    assert "--native-video" not in videoloop(command, "--help").stdout


def test_an_evaluation_uploads_each_video_once_and_cleans_up(
    provider, sounding, minute, tmp_path, monkeypatch
):
    monkeypatch.setattr("videoloop.evaluation.publish.can_plot", lambda: False)
    quiz = write_quiz(tmp_path, [sounding, sounding, sounding, minute])
    flags = ["--mode", "native", "--native-video", "--out", tmp_path / "out"]

    assert "Add --mode native" in videoloop("eval", quiz, *flags[2:], *provider.flags("gemini")).stderr
    assert "cannot be sent video" in videoloop("eval", quiz, *flags, *provider.flags("openai")).stderr
    assert videoloop("eval", quiz, *flags, *provider.flags("gemini")).exit_code == 0
    assert [provider.log.count(kind) for kind in ("upload", "generate", "delete")] == [2, 4, 2]
    assert not provider.files
