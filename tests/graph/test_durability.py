"""Work is never lost: kills, forks, copies, full disks and rival processes."""

import pydoc_data.topics
import random
import shutil
import signal
import threading
from collections import Counter

import pytest

from support.chat_model import ScriptedModel
from support.children import run_command, spawn
from support.process import finish, start, wait_until
from support.provider import SPECS, http_error
from support.script import Reply, Script, analyze, answer, append, edit, execute, look_forever, transcribe
from support.videos import make_video
from videoloop import RunFailed, Settings, ask, build_graph, resume
from videoloop.graph.checkpoints import open_checkpoints

OPENAI = Settings(model=SPECS["openai"])
COUNT_RUNS = "open('log', 'a').write('x'); print(open('log').read())"


def outcome(result):
    return result.model_dump(include={"status", "answer", "choice", "evidence", "steps", "unread"})


def failing_at(step):
    return Script(lambda sent: http_error(401) if sent.step == step else look_forever(sent))


@pytest.fixture
def failed_run(provider, minute, tmp_path):
    """Run `broken` stopped at step 3, on its own copy of the video."""
    provider.script = failing_at(3)
    video = shutil.copy(minute, tmp_path / "mine.mp4")
    with pytest.raises(RunFailed):
        ask(video, "What?", run_id="broken", settings=OPENAI, base_url=provider.url)
    provider.script = Script(lambda sent: answer(f"Step {sent.step}", (1, 2)))
    return video


@pytest.mark.parametrize(
    ("node", "visit", "repeated"),
    [
        ("prepare", 1, {}),
        ("observe", 2, {"policy": 1}),
        ("act", 1, {"analyst": 1}),
        ("act", 3, {}),
        ("orchestrate_memory", 2, {"orchestrator": 1}),
        ("check_budget", 2, {}),
        ("finalize", 1, {}),
    ],
)
def test_a_kill_in_any_node_repeats_at_most_that_node(provider, minute, node, visit, repeated):
    def script():
        steps = [analyze(timestamps=[5]), execute(COUNT_RUNS), execute(COUNT_RUNS)]
        return Script(steps, forced=lambda sent: answer(sent.section("steps").split("\n")[-2], (4, 6)))

    given = {"settings": Settings(model=SPECS["openai"], max_steps=3), "base_url": provider.url}
    calm = provider.script = script()
    undisturbed = ask(minute, "What?", **given)
    disturbed = provider.script = script()
    child = spawn("ask", minute, "What?", run_id="victim", dying_in=(node, visit), **given)
    child.join()
    assert child.exitcode == -signal.SIGKILL

    resumed = resume("victim")
    assert outcome(resumed) == outcome(undisturbed)
    assert resumed.answer == "xx", "each execute starts from the checkpoint's files"
    assert (
        Counter(sent.role for sent in disturbed.history) - Counter(sent.role for sent in calm.history)
        == repeated
    )
    assert resumed.usage.calls == len(disturbed.history)


def test_code_killed_halfway_starts_again_from_clean_files(provider, minute, home):
    slow = "import os, time; print('found', os.listdir()); open('half', 'w').close(); time.sleep(3)"
    script = provider.script = Script([execute(slow), answer()])
    child = spawn("ask", minute, "What?", run_id="victim", settings=OPENAI, base_url=provider.url)
    wait_until(lambda: list(home.glob("runs/victim/scratch/*/workspace/half")))
    child.kill()
    child.join()

    resume("victim")
    assert "found ['outputs']" in script.observation(1)
    assert list(home.glob("runs/victim/scratch/*")) == []


def test_ctrl_c_names_the_resume_command_and_a_second_process_is_refused(provider, minute):
    released = threading.Event()

    def hang_at_step_2(sent):
        return look_forever(sent) if sent.step == 1 else released.wait(120) and answer("late", (1, 2))

    script = provider.script = Script(hang_at_step_2)
    first = start(
        "ask",
        minute,
        "What?",
        "--run-id",
        "held",
        "--json",
        *provider.flags(),
    )
    try:
        wait_until(lambda: len(script.sent_to("policy")) == 2)
        with pytest.raises(ValueError, match="already running"):
            resume("held")
        first.send_signal(signal.SIGINT)
        code, printed, errors = finish(first)
    finally:
        released.set()

    assert (code, printed) == (130, {"error": "Interrupted.", "run_id": "held"})
    assert "videoloop resume held" in errors and "Traceback" not in errors
    code, printed, _ = run_command("resume", "held", "--json")
    assert (code, printed["answer"], printed["steps"]) == (0, "late", 2)


def test_a_copied_folder_resumes_in_another_home_with_a_moved_video(failed_run, home, tmp_path):
    shutil.copytree(home / "runs/broken", tmp_path / "elsewhere/runs/copy")
    shutil.rmtree(home)
    moved = failed_run.rename(tmp_path / "moved.mp4")
    with pytest.raises(ValueError, match=r"no longer at .*--video"):
        resume("copy", home=tmp_path / "elsewhere")

    result = resume("copy", home=tmp_path / "elsewhere", video=moved)
    assert (result.answer, result.evidence[0].seen) == ("Step 3", True)
    assert (result.run_id, result.run_dir) == ("copy", tmp_path / "elsewhere/runs/copy")


def test_a_changed_video_is_noticed(failed_run):
    make_video(failed_run, 60, fps=4)
    with pytest.raises(ValueError, match="content has changed"):
        resume("broken")


def test_missing_artifacts_are_a_clear_error(failed_run, provider, home):
    provider.script = Script()
    shutil.rmtree(home / "runs/broken/inputs")
    with pytest.raises(RunFailed, match=r"artifact inputs/\S+ is missing"):
        resume("broken")


def test_resume_overrides_limits_and_models_but_not_the_mode(failed_run, provider):
    with pytest.raises(ValueError, match="keeps its mode"):
        resume("broken", settings=Settings(mode="native"))
    script = provider.script = Script()
    result = resume("broken", settings=Settings(model="openai:other", max_steps=4))

    assert (result.status, result.steps) == ("forced", 4)
    assert {sent.body["model"] for sent in script.history} == {"other"}
    assert resume("broken") == result


@pytest.mark.parametrize("limit", [{"max_tokens": 10_000}, {"max_cost": 0.06}])
def test_a_limit_holds_across_a_resume(provider, minute, limit):
    given = {"settings": Settings(model=SPECS["openai"], **limit), "base_url": provider.url}
    provider.script = Script()
    undisturbed = ask(minute, "What?", **given)
    provider.script = failing_at(3)
    with pytest.raises(RunFailed):
        ask(minute, "What?", run_id="limited", **given)
    provider.script = Script()
    resumed = resume("limited")

    assert (resumed.status, resumed.steps, resumed.usage.cost) == ("forced", 4, undisturbed.usage.cost)


def test_time_worked_counts_across_a_resume(failed_run, provider, home):
    script = provider.script = Script()
    result = resume("broken", settings=Settings(max_seconds=0.001))
    assert (result.status, result.steps) == ("forced", 3)
    assert "The time limit is reached." in script.history[-1].text


def test_another_system_error_is_not_blamed_on_the_disk(play, monkeypatch):
    def refuse(*arguments):
        raise OSError(24, "Too many open files")

    monkeypatch.setattr("videoloop.media.video.packets.PacketReader._open", refuse)

    with pytest.raises(RunFailed, match="Too many open files") as failure:
        play(Script())
    assert "disk" not in str(failure.value)


@pytest.mark.parametrize("kilobytes", [2, 30, 45, 70])
def test_a_full_disk_leaves_the_run_resumable(provider, minute, kilobytes):
    fill_disk = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({kilobytes} * 1024,) * 2)"
    provider.script = Script()
    flags = ["--run-id", "cramped", "--max-steps", 8, "--json", *provider.flags()]
    code, printed, errors = run_command("ask", minute, "What?", *flags, first=fill_disk)

    assert (code, printed["run_id"]) == (1, "cramped") and "Traceback" not in errors
    assert "has room" in printed["error"]
    assert resume("cramped").steps == 8


def test_a_fork_sees_no_later_artifact_or_workspace_file(minute, tmp_path):
    look_around = (
        "import glob, os; print(os.listdir(), sorted(os.listdir(os.environ['ARTIFACTS'] + '/steps')))"
    )
    early = execute("open('early', 'w')")
    first = Script([early, execute("open('late', 'w')"), analyze("Zebra?", timestamps=[9]), answer()])
    model = ScriptedModel(script=first)
    with open_checkpoints(tmp_path) as checkpointer:
        graph = build_graph(checkpointer=checkpointer, model=model)
        config = {"configurable": {"thread_id": "one"}}
        graph.invoke({"video": minute, "question": "Any zebra?"}, config)
        (point,) = (
            one
            for one in graph.get_state_history(config)
            if one.next == ("observe",) and one.values["steps"] == 1
        )
        fork = model.script = Script([None, execute(look_around), transcribe(), answer("B", (8, 10))])
        output = graph.invoke(None, point.config)

    assert "Report on Zebra?" in first.sent_to("policy")[-1].text
    assert "['early', 'outputs'] ['001']" in fork.observation(2)
    assert not any("Report on Zebra?" in sent.text for sent in fork.history)
    assert not output["evidence"][0]["seen"]


def test_checkpoints_of_fifty_steps_with_full_memory_are_small_and_inspectable(play):
    words = " ".join(pydoc_data.topics.topics.values()).split()
    dice = random.Random(0)

    def prose(count):
        starts = [dice.randrange(len(words) - 20) for _ in range(count // 20)]
        return " ".join(word for at in starts for word in words[at : at + 20])

    def fill(sent):
        return (
            edit()
            if "Compact" in sent.text
            else edit(*(append(prose(100)) for _ in range(120 if sent.step == 1 else 10)))
        )

    result = play(Script(analyst=lambda sent: Reply(prose(2000)), orchestrator=fill))

    assert result.steps == 50
    assert sum(file.stat().st_size for file in result.run_dir.glob("checkpoints*")) < 10_000_000
    with open_checkpoints(result.run_dir) as checkpointer:
        history = list(
            build_graph(checkpointer=checkpointer).get_state_history({"configurable": {"thread_id": "run"}})
        )
    memories = {one.values["steps"]: one.values["memory"] for one in history if one.next == ("check-budget",)}
    assert sorted(memories) == list(range(1, 51))
    assert all(
        sum(len(entry["text"]) for entry in memory["evidence"]) > 50_000 for memory in memories.values()
    )
    assert memories[25]["evidence"][-1]["text"] in (result.run_dir / "memory/025/memory.md").read_text()


def test_a_stored_server_is_not_offered_to_another_provider(failed_run):
    with pytest.raises(ValueError, match="Set GOOGLE_API_KEY"):
        resume("broken", settings=Settings(model=SPECS["gemini"]))


def test_a_server_named_in_the_environment_is_remembered(provider, minute, monkeypatch):
    provider.script = failing_at(1)
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    with pytest.raises(RunFailed):
        ask(minute, "What?", run_id="broken", settings=OPENAI)
    monkeypatch.delenv("OPENAI_BASE_URL")
    provider.script = Script([answer("right")])
    assert resume("broken").answer == "right"


def test_lost_checkpoints_are_named_rather_than_paid_for_again(failed_run, provider, home):
    (home / "runs/broken/checkpoints.sqlite").unlink()
    with pytest.raises(RunFailed, match="checkpoints are missing"):
        resume("broken")
    assert provider.script.history == []
