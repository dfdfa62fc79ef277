"""The folder's graph, as an app or a server runs it for other people."""

import asyncio

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from PIL import Image

from support.chat_model import ScriptedModel
from support.folder import QUESTION, FolderScript, combine, investigate
from videoloop import Result, RunFailed, Settings
from videoloop.graph.serving import build_folder_graph

THREAD = {"configurable": {"thread_id": "talks"}}


def served(script, talks, **given):
    model, settings = ScriptedModel(script=script), Settings(index_wait=0)
    return build_folder_graph(
        model=model, settings=settings, folders=[talks], checkpointer=InMemorySaver(), **given
    )


def test_a_thread_pauses_answers_and_follows_up(talks):
    Image.new("RGB", (32, 32)).save(talks / "boat.png")
    graph = served(script := FolderScript(), talks)
    asked = {"video": str(talks), "question": QUESTION, "images": [str(talks / "boat.png")]}
    held = graph.invoke(asked, THREAD, context=Settings(pause_before_answer=True))
    assert held["__interrupt__"][0].value["answer"] == "At nine and at noon."

    output = graph.invoke(Command(resume="approve"), THREAD)
    assert set(output) == set(Result.model_fields)
    assert [one["status"] for one in output["videos"]] == ["found", "found", "unopened"]

    follow_up = {"video": str(talks), "question": "And then?", "follow": True}
    again = asyncio.run(graph.ainvoke(follow_up, THREAD))
    assert again["run_id"] != output["run_id"] and again["steps"] == 6
    assert QUESTION in script.asked[-1].section("earlier_questions") and not script.asked[-1].images


def test_callers_stay_inside_the_owners_folders(talks, minute):
    (talks / "zoo.mp4").symlink_to(minute)
    graph = served(script := FolderScript(investigate(2), investigate(3), combine()), talks)
    with pytest.raises(ValueError, match="outside the folders"):
        graph.invoke({"video": str(talks.parent), "question": QUESTION}, THREAD)

    output = graph.invoke({"video": str(talks), "question": QUESTION}, THREAD)
    (link,) = (one for one in output["videos"] if one["video"].endswith("zoo.mp4"))
    assert (link["status"], link["run_id"]) == ("failed", None) and "outside the folders" in link["error"]
    assert "zoo" not in script.asked[0].text


def test_callers_stay_with_the_owners_providers(talks, provider):
    asked, other = {"video": str(talks), "question": QUESTION}, Settings(model="anthropic:claude-haiku-4-5")
    provider.script = script = FolderScript()
    own = Settings(model="openai:gpt-5.5", index_wait=0)
    graph = build_folder_graph(
        settings=own, providers=["openai"], base_url=provider.url, checkpointer=InMemorySaver()
    )
    with pytest.raises(ValueError, match="does not offer anthropic"):
        graph.invoke(asked, THREAD, context=other)

    graph.invoke(asked, THREAD, interrupt_before=["investigate"])
    with pytest.raises(RunFailed, match="does not offer anthropic"):
        graph.invoke(None, THREAD, context=other)
    assert script.calls == 1
    assert graph.invoke(None, THREAD)["found"]
