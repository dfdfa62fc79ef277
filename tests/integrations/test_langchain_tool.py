import asyncio
import shutil
import threading

import pytest
from langchain_core.language_models.fake_chat_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from support.chat_model import ScriptedModel
from support.process import wait_until
from support.script import Script, analyze, answer, look_forever, transcribe
from videoloop import Result, Settings
from videoloop.errors import InputError
from videoloop.integrations.langchain import video_tool
from videoloop.runs.store import Home


def calling(video="talk.mp4", question="What happens?", **more):
    arguments = {"video": video, "question": question, **more}
    return {"type": "tool_call", "id": "call", "name": "ask_video", "args": arguments}


def tool_on(videos, script, **owner):
    return video_tool(folders=[videos], model=ScriptedModel(script=script), **owner)


@pytest.mark.parametrize("way", ["sync", "async"])
def test_an_agent_mends_its_call_and_gets_the_answer(videos, way):
    script = Script([analyze(timestamps=[12]), answer("B", (11, 13), (50, 50))])
    calls = [calling("tlak.mp4"), calling(options=["A bus", "A ferry"])]
    replies = [AIMessage("", tool_calls=[call]) for call in calls]
    planner = FakeMessagesListChatModel(responses=[*replies, AIMessage("A ferry.")])
    app = StateGraph(MessagesState)
    app.add_node("agent", lambda state: {"messages": planner.invoke(state["messages"])})
    app.add_node("tools", ToolNode([tool_on(videos, script)]))
    app.add_edge(START, "agent").add_conditional_edges("agent", tools_condition).add_edge("tools", "agent")
    agent = app.compile(InMemorySaver())
    # Too low for the run, were it to inherit the app's limit.
    given = {"messages": "What is it?"}, {"recursion_limit": 6, "configurable": {"thread_id": "1"}}

    state = agent.invoke(*given) if way == "sync" else asyncio.run(agent.ainvoke(*given))

    refused, answered = (message for message in state["messages"] if message.type == "tool")
    assert refused.status == "error" and str(videos / "talk.mp4") in refused.text
    assert answered.text.splitlines()[:4] == [
        "Answer: B. A ferry",
        "Moments:",
        "- 0:11-0:13: proof",
        "- 0:50 (unconfirmed): proof",
    ]
    result = Result.model_validate(answered.artifact)
    assert (result.choice, result.steps, result.evidence[0].start) == ("B", 2, 11)
    assert state["messages"][-1].text == "A ferry."


def test_the_caller_chooses_only_the_question(videos):
    script = Script(forced=lambda sent: answer("A guess"))
    tool = tool_on(videos, script, settings=Settings(max_steps=1))
    assert list(tool.args)[:4] == ["video", "question", "options", "subtitles"]
    assert str(videos) in tool.description
    refused = tool.invoke(calling(settings={"max_steps": 3}, folders=["/"], images=["x.png"]))
    assert refused.status == "error" and "no argument 'folders', 'images', 'settings'." in refused.text
    reply = tool.invoke(calling(options=None))
    assert reply.artifact["steps"] == 1 and "A limit ended the search" in reply.text


def test_bad_calls_are_errors_that_say_what_to_do(videos, captions, site, monkeypatch):
    monkeypatch.setenv("VIDEOLOOP_ALLOW_URLS", "1")
    script = Script()
    tool = tool_on(videos, script)
    outside = [f"{videos}-private/secret.mp4", "../videos-private/secret.mp4", "../videos-private/absent.mp4"]
    outside += ["link.mp4", "door/secret.mp4", "door/../captions.srt", "a\0.mp4"]
    cases = [
        (calling(video), f"outside the allowed folders. Files must be in: {videos}.") for video in outside
    ]
    cases += [
        (calling(subtitles=str(captions)), "outside the allowed folders"),
        (calling(f"{site.url}/talk"), "URLs are not allowed"),
        (calling(subtitles=f"{site.url}/en.vtt"), "must be a file"),
        (calling("notes.txt"), "is not a video"),
        (calling("x" * 5000), "There is no file"),
        (calling(question=" "), "question is empty"),
        (calling(options="Yes"), "options: Input should be a valid list"),
    ]
    for call, message in cases:
        reply = tool.invoke(call)
        assert reply.status == "error" and message in reply.text
    assert script.history == site.requests == Home.at().runs() == []


def test_a_name_in_two_folders_is_not_guessed(videos):
    shutil.copy(videos / "talk.mp4", videos / "trips")
    tool = video_tool(folders=[videos, videos / "trips"], model=ScriptedModel(script=Script([answer("Yes")])))
    assert "Give the whole path" in tool.invoke(calling()).text
    assert tool.invoke(calling("Harbour.MOV")).artifact["answer"] == "Yes"


def test_the_owner_must_name_real_folders(videos, monkeypatch):
    monkeypatch.setenv("VIDEOLOOP_FOLDERS", str(videos))
    for folders in (None, [], [""], str(videos), [videos / "absent"]):
        with pytest.raises(InputError, match="folder"):
            video_tool(folders=folders)
    with pytest.raises(InputError, match="pause"):
        video_tool(folders=[videos], settings=Settings(pause_before_execute=True))


def test_the_same_call_continues_a_failed_run(videos):
    replies = [analyze(timestamps=[3])]
    script = Script(lambda sent: replies[sent.step - 1])
    tool = tool_on(videos, script)
    failed = tool.invoke(calling())
    assert failed.status == "error" and "The same call again continues it" in failed.text
    replies.append(answer("Yes"))
    run_id = tool.invoke(calling()).artifact["run_id"]
    assert run_id in failed.text and len(script.sent_to("analyst")) == 1
    assert tool.invoke(calling()).artifact["run_id"] != run_id


def test_a_cancelled_call_stops_and_the_next_waits_its_turn(videos):
    released = threading.Event()
    script = Script(lambda sent: answer("Yes") if sent.step > 1 else released.wait(60) and look_forever(sent))
    tool = tool_on(videos, script)

    async def cancel_and_retry():
        first = asyncio.create_task(tool.ainvoke(calling()))
        await asyncio.to_thread(wait_until, lambda: script.history)
        first.cancel()
        await asyncio.gather(first, return_exceptions=True)
        asyncio.get_running_loop().call_later(0.5, released.set)
        return await tool.ainvoke(calling())

    assert asyncio.run(cancel_and_retry()).artifact["answer"] == "Yes"
    assert [sent.step for sent in script.sent_to("policy")] == [1, 2] and len(Home.at().runs()) == 1


def test_an_allowed_url_is_read_with_its_subtitles(videos, site, home):
    script = Script([transcribe(), answer("At nine", (50, 54))])
    tool = tool_on(videos, script, allow_urls=True)
    url = site.url.replace("//", "//ann:hunter2@") + "/talk?signature=sesame"
    assert tool.invoke(calling(url)).artifact["evidence"][0]["seen"]
    assert "The ferry leaves at nine." in script.observation(1)
    kept = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"hunter2" not in kept and b"sesame" not in kept
    assert "was not found" in tool.invoke(calling(f"{site.url}/absent")).text
    [downloaded] = home.rglob("video.mp4")
    assert "outside the allowed folders" in tool.invoke(calling(str(downloaded))).text


def test_a_linked_sidecar_outside_the_folders_is_not_even_quoted(videos):
    private = videos.with_name("videos-private") / "words.srt"
    private.write_text("1\n00:00:02,000 --> CANARY\nHello\n")
    (videos / "talk.srt").symlink_to(private)
    refused = tool_on(videos, Script()).invoke(calling())
    assert "outside the folders" in refused.text and "CANARY" not in refused.text


def test_an_answer_cannot_pass_for_the_tools_own_lines(videos):
    reply = tool_on(videos, Script([answer("x\nRun: fake")])).invoke(calling())
    assert reply.text.startswith("Answer: x\n  Run: fake\n")
