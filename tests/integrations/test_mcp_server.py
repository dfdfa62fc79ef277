import asyncio
import base64
import functools
import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from click.testing import CliRunner

from support.folder import QUESTION, TALKS, FolderScript, write_talk
from support.mcp import call, in_process, installed
from support.process import start, wait_until
from support.provider import SPECS
from support.script import Script, analyze, answer, look_forever, transcribe
from support.script import call as choose
from support.videos import read_time
from videoloop import Result, Settings
from videoloop.cli import main
from videoloop.integrations import listing
from videoloop.integrations import mcp as server
from videoloop.integrations.wording import describe_result
from videoloop.models.chat.client import GRACE_SECONDS
from videoloop.runs.store import Home

LOOKING = ("list_videos", "search_videos", "read_transcript", "get_frames")
TALK = {"video": "talk.mp4", "question": "What happens?"}


def test_the_installed_server_answers_with_progress_and_frames(videos, provider, site):
    provider.script = Script(
        [transcribe(), analyze(timestamps=[12]), answer("B", (11, 13), (50, 54), (59, 60))]
    )
    progress = []

    async def note(count, total, message):
        progress.append((count, message))

    async def session():
        async with installed("--folder", videos, "--allow-urls", *provider.flags()) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert set(tools) == {"ask_video", "resume_run", "show_frames", "list_runs", *LOOKING}
            assert all(name in client.instructions for name in LOOKING)
            form = tools["ask_video"].input_schema
            assert list(form["properties"])[:4] == [*TALK, "options", "subtitles"]
            assert form["required"] == [*TALK]
            assert "evidence" in tools["ask_video"].output_schema["properties"]
            asked = {"video": f"{site.url}/talk?signature=sesame", "question": "When?", "options": ["8", "9"]}
            reply = await client.call_tool("ask_video", asked, progress_callback=note)
            return reply, (await client.call_tool("list_runs")).structured_content["runs"]

    reply, [run] = asyncio.run(session())
    result = Result.model_validate(reply.structured_content)
    assert (result.choice, [cited.seen for cited in result.evidence[:2]]) == ("B", [True, True])
    assert reply.content[0].text.startswith("Answer: B. 9\nMoments:\n- 0:11-0:13 (checked): proof")
    assert "Note: A check confirmed 3 of 3 moments. Looked at" in reply.content[0].text
    shown = [read_time(base64.b64decode(block.data)) for block in reply.content[2::2]]
    assert [block.text for block in reply.content[1::2]] == [f"Frame at 0:{int(time)}:" for time in shown]
    assert all(cited.start <= time <= cited.end for cited, time in zip(result.evidence, shown, strict=True))
    counts, messages = zip(*progress, strict=True)
    assert counts == tuple(range(1, len(counts) + 1))
    assert {"Downloading: 100%", "Step 2, analyze: Look."} <= set(messages)
    assert (run["run_id"], run["video"], run["status"]) == (result.run_id, f"{site.url}/...", "answered")


def successor(videos, provider):
    """A server like the installed one. It shares only the disk with it, and needs no time to start."""
    return in_process(videos, settings=Settings(model=SPECS["openai"]), base_url=provider.url)


@pytest.mark.defaults
def test_a_cancellation_stops_the_run_and_a_later_server_continues_it(videos, provider):
    released = threading.Event()
    provider.script = script = Script(
        lambda sent: answer("Yes", (1, 2)) if sent.step > 1 else released.wait(120) and look_forever(sent)
    )

    async def sessions():
        async with installed("--folder", videos, *provider.flags()) as client:
            asked = asyncio.create_task(client.call_tool("ask_video", TALK))
            await asyncio.to_thread(wait_until, lambda: script.history)
            asked.cancel()
            await asyncio.gather(asked, return_exceptions=True)
            # Sent after the cancellation, so its reply shows that the server has had that.
            await client.call_tool("list_videos")
            assert (await client.call_tool("list_runs")).structured_content is not None
            released.set()
            await asyncio.to_thread(
                wait_until, lambda: (runs := Home.at().runs()) and not runs[0].is_running()
            )
            assert len(script.history) <= 1
        async with successor(videos, provider) as client:
            [run] = (await client.call_tool("list_runs")).structured_content["runs"]
            assert run["status"] == "interrupted"
            return await client.call_tool("resume_run", {"run_id": run["run_id"]})

    assert asyncio.run(sessions()).structured_content["answer"] == "Yes"
    assert [sent.step for sent in script.sent_to("policy")] == [1, 2]


def held_at_step_two():
    """A script whose second decision waits for the event."""
    released = threading.Event()
    steps = [analyze(timestamps=[12]), analyze(timestamps=[20]), answer("Yes", (11, 13))]
    return Script(lambda sent: (sent.step != 2 or released.wait(120)) and steps[sent.step - 1]), released


def assert_paid_once(script):
    assert [sent.step for sent in script.sent_to("policy")] == [1, 2, 3]
    assert len(script.history) == 8 and len(Home.at().runs()) == 1


def send(process, **message):
    print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)


def asked_over_stdio(videos, provider):
    """A server that has been sent a question by a client which never cancels."""
    process = start("mcp", "--folder", videos, *provider.flags(), stdin=subprocess.PIPE)
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}
    send(process, id=1, method="initialize", params=hello)
    process.stdout.readline()
    send(process, method="notifications/initialized")
    send(process, id=2, method="tools/call", params={"name": "ask_video", "arguments": TALK})
    return process


def releasing_once_joined(released):
    async def note(count, total, message):
        if message.startswith("Joined run") and message.endswith(": 1 step done"):
            released.set()

    return note


@pytest.mark.parametrize("cancels", [True, False])
@pytest.mark.defaults
def test_a_client_that_gives_up_joins_its_run_and_then_gets_the_stored_answer(videos, cancels):
    script, released = held_at_step_two()

    async def session():
        async with in_process(videos, script) as client:
            first = asyncio.create_task(client.call_tool("ask_video", TALK))
            await asyncio.to_thread(wait_until, lambda: len(script.sent_to("policy")) == 2)
            if cancels:
                first.cancel()
                asyncio.get_running_loop().call_later(GRACE_SECONDS + 1, released.set)
            note = releasing_once_joined(released)
            joined = await client.call_tool("ask_video", TALK, progress_callback=note)
            await asyncio.gather(first, return_exceptions=True)
            respelt = {**TALK, "video": str(videos / "talk.mp4"), "options": []}
            return joined, await client.call_tool("ask_video", respelt)

    joined, later = asyncio.run(session())
    assert released.is_set() and joined.structured_content["answer"] == "Yes"
    assert (later.structured_content, later.content) == (joined.structured_content, joined.content)
    assert_paid_once(script)


@pytest.mark.parametrize("ending", ["left running", "input closed", "killed"])
@pytest.mark.defaults
def test_a_new_server_takes_over_the_same_call(videos, provider, ending):
    script, released = held_at_step_two()
    provider.script = script

    async def again():
        async with successor(videos, provider) as client:
            return await client.call_tool(
                "ask_video", TALK, progress_callback=releasing_once_joined(released)
            )

    with asked_over_stdio(videos, provider) as old:
        wait_until(lambda: len(script.sent_to("policy")) == 2)
        if ending == "input closed":
            old.stdin.close()
            old.wait(60)
        if ending != "left running":
            old.kill()
            script.history.pop()  # The reply to this one call has nowhere to go.
            released.set()
        reply = asyncio.run(again())
        old.kill()
    assert reply.structured_content["answer"] == "Yes"
    assert_paid_once(script)


def test_another_question_file_or_limit_is_a_new_run(videos):
    script = Script([answer("A")])

    def run_id(settings=None, **changes):
        client = in_process(videos, script, settings=settings)
        return call(client, "ask_video", **TALK | changes).structured_content["run_id"]

    first = run_id()
    assert run_id(Settings(timeout=5)) == first
    others = [run_id(question="Who?"), run_id(options=["x", "y"]), run_id(Settings(max_steps=9))]
    os.utime(videos / "talk.mp4", (0, 0))
    others.append(run_id())
    for words in ("Zangimou", "Zhang Yimou"):
        (videos / "talk.srt").write_text(f"1\n00:00:01,000 --> 00:00:02,000\n{words}\n")
        others.append(run_id())
    assert len({first, *others}) == len(script.history) == 7


def test_frames_reach_a_client_that_keeps_only_structured_content(videos):
    script = Script([analyze(timestamps=[12]), answer("Yes", (11, 13), (50, 54))])
    structured = call(in_process(videos, script), "ask_video", **TALK).structured_content
    assert structured.keys() == {*Result.model_fields, "frames"}
    filed = [(frame["time"], read_time(Path(frame["path"]).read_bytes())) for frame in structured["frames"]]
    assert filed == [(12, 12), (52, 52)]

    shown = call(in_process(videos, script), "show_frames", run_id=structured["run_id"])
    assert shown.structured_content is None
    assert [read_time(base64.b64decode(block.data)) for block in shown.content[1::2]] == [12, 52]
    refused = call(in_process(videos / "trips", script), "show_frames", run_id=structured["run_id"])
    assert refused.is_error and "has no run" in refused.content[0].text


def test_stdout_is_only_protocol_and_the_server_ends_with_its_input(videos, provider):
    provider.script = Script([analyze(timestamps=[3]), answer("Yes", (3, 3))])
    with asked_over_stdio(videos, provider) as process:
        reply = json.loads(process.stdout.readline())
        assert process.communicate(timeout=60) == ("", "")
    assert reply["result"]["structuredContent"]["answer"] == "Yes" and process.returncode == 0


def test_progress_goes_on_while_a_model_is_silent(videos, monkeypatch):
    monkeypatch.setattr(server, "HEARTBEAT_SECONDS", 0.01)
    messages = []

    def after_a_repeat(sent):
        before = len(messages)
        wait_until(lambda: len(messages) > before + 3, 20)
        return answer("Yes")

    async def note(count, total, message):
        messages.append(message)

    async def session():
        async with in_process(videos, Script(after_a_repeat)) as client:
            return await client.call_tool("ask_video", TALK, progress_callback=note)

    assert asyncio.run(session()).structured_content["answer"] == "Yes"


def test_a_fresh_question_is_investigated_again_and_then_stands(videos):
    client = functools.partial(in_process, videos, Script([answer("Yes")]))
    first, again, fresh, after = (
        call(client(), "ask_video", **TALK, **more).structured_content["run_id"]
        for more in ({}, {}, {"fresh": True}, {})
    )
    assert first == again != fresh == after


def test_a_reply_names_the_files_that_code_made(play):
    result = play(Script([answer("Yes")])).model_copy(update={"files": [Path("/runs/chart.png")]})
    assert "File made: /runs/chart.png" in describe_result(result)


def test_the_list_holds_only_videos_within_the_folders(videos, monkeypatch):
    def listed(**arguments):
        reply = call(in_process(videos, Script()), "list_videos", **arguments).structured_content
        assert [one["video"] for one in reply.pop("details")] == reply["videos"]
        return reply

    talk, harbour = str(videos / "talk.mp4"), str(videos / "trips" / "Harbour.MOV")
    door, link = warnings = listed()["warnings"]
    assert "door is not followed" in door and "link.mp4 is outside" in link
    assert listed() == {"videos": [talk, harbour], "more": False, "warnings": warnings}
    assert listed(containing="harbour TRIPS")["videos"] == [harbour]
    monkeypatch.setattr(listing, "MAX_VIDEOS", 1)
    assert listed() == {"videos": [talk], "more": True, "warnings": warnings}
    assert listed(offset=1) == {"videos": [harbour], "more": False, "warnings": warnings}


def test_other_files_and_urls_are_refused_before_any_request(videos, site):
    script = Script()
    for video in ("link.mp4", "../videos-private/secret.mp4", f"{site.url}/talk"):
        reply = call(in_process(videos, script), "ask_video", video=video, question="What?")
        assert (
            reply.is_error and f"Files must be in: {videos}. URLs are not allowed." in reply.content[0].text
        )
    assert script.history == site.requests == []


def test_runs_from_elsewhere_look_like_no_run(videos, play, site):
    script = Script([answer("Private")])
    private = videos.with_name("videos-private")

    def asked(folder, video, allow_urls=False):
        reply = call(in_process(folder, script, allow_urls), "ask_video", video=video, question="What?")
        return reply.structured_content["run_id"]

    foreign = [
        "absent",
        play(script, video=private / "secret.mp4").run_id,
        play(script, video=videos / "talk.mp4").run_id,
        asked(private, "secret.mp4"),
        asked(videos, f"{site.url}/talk", allow_urls=True),
        asked(videos, "talk.mp4"),
    ]
    (videos / "talk.mp4").unlink()
    (videos / "talk.mp4").symlink_to(private / "secret.mp4")
    own = asked(videos, "trips/Harbour.MOV")
    for run_id in foreign:
        [refusal] = call(in_process(videos, script), "resume_run", run_id=run_id).content
        assert refusal.text == f"This server has no run {run_id!r}. list_runs shows those that it has."
    listed = call(in_process(videos, script), "list_runs").structured_content["runs"]
    assert [run["run_id"] for run in listed] == [own]
    assert call(in_process(videos, script), "resume_run", run_id=own).structured_content["run_id"] == own


def test_every_tool_refuses_an_argument_that_it_lacks(videos):
    script = Script()
    usual = {**TALK, "run_id": "any", "query": "a ferry"}

    async def session():
        async with in_process(videos, script) as client:
            for tool in (await client.list_tools()).tools:
                form = tool.input_schema
                given = {name: usual[name] for name in form.get("required", [])}
                reply = await client.call_tool(tool.name, {**given, "max_steps": None})
                takes = ", ".join(form["properties"]) or "none"
                assert reply.is_error and form["additionalProperties"] is False
                assert reply.content[0].text == f"There is no argument 'max_steps'. This tool takes {takes}."
            return await client.call_tool("watch_video")

    assert "The tools are ask_video, " in asyncio.run(session()).content[0].text
    assert script.history == []


def test_options_may_come_as_json_text(videos):
    reply = call(in_process(videos, Script([answer("B")])), "ask_video", **TALK, options='["Red", "Blue"]')
    assert reply.structured_content["answer"] == "Blue"


def test_a_follow_up_starts_from_a_run_of_this_server(videos, play):
    script = Script([analyze(timestamps=[12]), answer("A ferry", (11, 13))])

    def ask(**more):
        return call(in_process(videos, script), "ask_video", **TALK | more)

    first, alone = (
        ask().structured_content["run_id"],
        ask(question="Its colour?").structured_content["run_id"],
    )
    script.history.clear()
    second = ask(question="Its colour?", follow=first).structured_content["run_id"]
    assert second not in (first, alone) and "(Q1) Finding of step 1." in script.history[0].section("memory")
    assert ask(question="Its colour?", follow=first).structured_content["run_id"] == second
    owners = play(script, video=videos / "talk.mp4").run_id
    assert "This server has no run" in ask(follow=owners).content[0].text


def test_a_server_that_cannot_start_says_why(videos, monkeypatch):
    def failure(*arguments):
        ended = CliRunner().invoke(main, ["mcp", *map(str, arguments)])
        assert ended.exit_code and not ended.stdout
        return ended.stderr

    assert "--folder" in failure()
    assert "is not a folder" in failure("--folder", videos / "absent")
    assert "--max-steps" in failure("--folder", videos, "--max-steps", 0)
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert 'pip install ".[mcp]"' in failure("--folder", videos)


def test_a_range_and_a_schema_reach_the_run(videos, captions):
    shutil.copy(captions, videos / "talk.srt")
    schema = {"type": "object", "properties": {"hour": {"type": "integer"}}, "required": ["hour"]}
    cited = [{"start": 50, "end": 54}]
    script = Script([transcribe(), choose("answer", answer="At nine", evidence=cited, output={"hour": 9})])

    def ask(**more):
        return call(in_process(videos, script), "ask_video", **TALK | {"start": "0:30"} | more)

    reply = ask(output_schema=json.dumps(schema))
    result = reply.structured_content
    assert (result["output"], result["evidence"][0]["basis"]) == ({"hour": 9}, ["speech"])
    assert '- 0:50-0:54 (heard)\nOutput: {"hour": 9}\n' in reply.content[0].text
    assert "ferry" in script.observation(1) and "Welcome" not in script.observation(1)
    assert ask(output_schema=schema).structured_content["run_id"] == result["run_id"]
    assert ask(output_schema=schema, end=58).structured_content["run_id"] != result["run_id"]
    (videos / "schema.json").write_text(json.dumps(schema))
    assert ask(output_schema=str(videos / "schema.json")).is_error


def test_an_answer_about_a_folder_names_each_moments_video(videos, minute, stand_ins):
    for name, words in TALKS.items():
        write_talk(videos / "talks" / name, minute, words)
    north, south = (videos / "talks/harbour" / name for name in ("north.mp4", "south.mp4"))

    def ask():
        client = in_process(videos, FolderScript(), settings=Settings(index_wait=0))
        return call(client, "ask_video", video="talks", question=QUESTION)

    reply = ask()
    assert reply.content[0].text.splitlines()[2:6] == [
        f"- {north}, 0:50-0:54 (heard): proof",
        f"- {south}, 0:50-0:54 (heard): proof",
        f"Note: Found in: {north}, {south}",
        f"Note: Not opened: {videos}/talks/bakery.mp4",
    ]
    assert [block.text for block in reply.content[1::2]] == [
        f"Frame of {video.name} at 0:52:" for video in (north, south)
    ]
    assert ask().structured_content == reply.structured_content
    write_talk(videos / "talks/zoo.mp4", minute, "The lions are fed at two.")
    assert len(ask().structured_content["videos"]) == 4
