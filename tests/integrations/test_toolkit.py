import asyncio
import json

import pytest
from langchain.agents import create_agent
from langchain.chat_models import init_chat_model
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver

from support import provider as loopback
from support.chat_model import ScriptedModel
from support.protocols import protocol_at
from support.provider import ALL_SPECS
from support.script import Reply, Script, Sent, analyze, answer, in_turn
from videoloop import VideoToolkit

LOOKS = tuple(("get_frames", {"video": "talk.mp4", "timestamps": [time]}) for time in (12, 52))


def calling(name, **arguments):
    return {"type": "tool_call", "id": "call", "name": name, "args": arguments}


@pytest.mark.parametrize("host", ALL_SPECS)
def test_each_provider_gets_the_frames_in_a_user_message(videos, provider, host, monkeypatch, caplog):
    def raw(path):
        return lambda body: Sent("", [], {}, body=body), protocol_at(path)[1]

    monkeypatch.setattr(loopback, "protocol_at", raw)
    requests, reply = [], in_turn(Reply(calls=LOOKS), Reply("A clock."))
    provider.script = lambda sent: requests.append(sent.body) or reply(sent)
    route = {"use_responses_api": True} if host == "responses" else {}
    model = init_chat_model(ALL_SPECS[host], base_url=provider.url, api_key="none", **route)
    agent = create_agent(model, middleware=[VideoToolkit(folders=[videos])], checkpointer=InMemorySaver())
    given = {"messages": "What is in talk.mp4?"}, {"configurable": {"thread_id": "1"}}

    state = asyncio.run(agent.ainvoke(*given)) if host == "openai" else agent.invoke(*given)

    assert [message.type for message in state["messages"] if message.type != "ai"] == [
        "human",
        "tool",
        "tool",
    ]
    assert "not supported in schema" not in caplog.text
    *earlier, last = next(requests[1][key] for key in ("messages", "contents", "input") if key in requests[1])
    shown = json.dumps(last).replace("_9j_", "/9j/")  # How a JPEG begins, in either kind of base64.
    assert last["role"] == "user" and shown.count("/9j/4AAQ") == 2 and "9j" not in json.dumps(earlier)
    if host != "ollama":  # Its images are a list beside the text.
        assert (
            shown.index("at 12 s") < shown.index("/9j/") < shown.index("at 52 s") < shown.rindex("/9j/4AAQ")
        )


def test_the_tools_work_alone_and_refuse_unknown_arguments(videos):
    script = Script([analyze(timestamps=[12]), answer("A ferry", (11, 13))])
    toolkit = VideoToolkit(folders=[videos], model=ScriptedModel(script=script))
    tools = {tool.name: tool for tool in toolkit.tools}
    assert list(tools) == ["ask_video", "list_videos", "search_videos", "read_transcript", "get_frames"]
    for name, tool in tools.items():
        refused = tool.invoke(calling(name, path="talk.mp4"))
        assert refused.status == "error" and "There is no argument 'path'" in refused.text

    (videos / "talk.srt").write_text("1\n00:00:02,000 --> 00:00:05,000\nWelcome.\n")
    read = tools["read_transcript"].invoke(calling("read_transcript", video="talk.mp4"))
    assert "[2-5] Welcome." in read.text and read.artifact["cues"][0]["text"] == "Welcome."
    failed = tools["get_frames"].invoke(calling("get_frames", video="link.mp4"))
    assert toolkit.for_model([AIMessage("Look."), read, failed]) == [AIMessage("Look."), read, failed]

    first = tools["ask_video"].invoke(calling("ask_video", video="talk.mp4", question="What?"))
    follow = first.text.rpartition("Run: ")[2]
    tools["ask_video"].invoke(calling("ask_video", video="talk.mp4", question="Its colour?", follow=follow))
    assert "(Q1) Finding of step 1." in script.history[-1].section("memory")
