"""`langgraph dev` serves the project's own langgraph.json."""

import os
import shutil
import signal
import socket
import subprocess

import pytest
from langgraph_sdk import get_sync_client

from support.folder import QUESTION, FolderScript, write_talk
from support.process import BIN, ROOT, wait_until
from support.provider import SPECS
from support.script import Script, analyze, answer, execute

OFFLINE = {
    "LANGSMITH_TRACING": "false",
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
}


@pytest.fixture
def studio(provider, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (project := tmp_path / "project").mkdir()
    shutil.copy(ROOT / "langgraph.json", project)
    command = [
        BIN / "langgraph",
        "dev",
        "--no-browser",
        "--no-reload",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    environment = os.environ | OFFLINE | {"OPENAI_BASE_URL": provider.url}
    environment["XDG_VIDEOS_DIR"] = str(tmp_path / "Videos")
    log = tmp_path / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            command, cwd=project, env=environment, stdout=output, stderr=output, start_new_session=True
        )

    def listening():
        assert server.poll() is None, log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_until(listening)
        yield get_sync_client(url=f"http://127.0.0.1:{port}")
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def test_a_run_completes_through_the_sdk(studio, provider, minute, tmp_path):
    looks = [analyze(timestamps=[time]) for time in range(1, 9)]
    provider.script = Script([*looks, execute("print(1)"), answer("B", (4, 6))])
    thread = studio.threads.create()["thread_id"]
    request = {"video": str(minute), "question": "Which?", "options": ["Red", "Blue"]}
    for graph, outside in [("videoloop", minute), ("folder", minute.parent)]:
        with pytest.raises(Exception, match=r"outside the folders.*VIDEOLOOP_FOLDERS"):
            studio.runs.wait(None, graph, input=request | {"video": str(outside)})
    shutil.copy(minute, minute := tmp_path / "project/minute.mp4")
    request["video"] = str(minute)
    output = studio.runs.wait(thread, "videoloop", input=request, context={"model": SPECS["openai"]})

    assert (output["choice"], output["steps"], output["evidence"][0]["seen"]) == ("B", 10, True)
    memory = studio.threads.get_state(thread)["values"]["memory"]
    assert memory["evidence"][0]["text"] == "Finding of step 1."

    schemas = studio.assistants.get_schemas(studio.assistants.search(graph_id="videoloop")[0]["assistant_id"])
    form = schemas["input_schema"]
    assert list(form["properties"]) == [
        "video",
        "question",
        "options",
        "subtitles",
        "images",
        "follow",
        "start",
        "end",
        "output_schema",
    ]
    assert form["required"] == ["video", "question"]
    described = schemas["output_schema"]["$defs"]
    assert "seen" in described["Evidence"]["properties"] and "cost" in described["Usage"]["properties"]
    assert all(field["description"] for field in schemas["context_schema"]["properties"].values())

    # The same server, since it is slow to start: a follow-up on the thread, steered and streamed.
    script = provider.script = Script([execute("print(2)"), answer("Early", (1, 2)), answer("Later", (4, 6))])
    pausing = {"model": SPECS["openai"], "pause_before_execute": True, "pause_before_answer": True}
    follow_up = {"video": str(minute), "question": "And then?", "follow": True}
    parts = studio.runs.stream(thread, "videoloop", input=follow_up, context=pausing, stream_mode="custom")
    assert [part.data["kind"] for part in parts if part.event == "custom"] == ["started", "decided"]
    (waiting,) = studio.threads.get_state(thread)["interrupts"]
    assert (waiting["value"]["prompt"], waiting["value"]["code"]) == ("Run this code?", "print(2)")
    for reply in ("refuse", "Look at the end.", "approve"):
        output = studio.runs.wait(thread, "videoloop", command={"resume": reply})

    assert (output["answer"], output["steps"], output["evidence"][0]["seen"]) == ("Later", 3, True)
    assert "(Q1) Finding of step 1." in script.history[0].section("memory")
    assert "did not let this code run" in script.observation(1)
    assert "Look at the end." in script.sent_to("policy")[-1].section("hints")

    # And a folder, through its own graph.
    for name in ("a", "b", "c"):
        write_talk(tmp_path / f"Videos/talks/{name}.mp4", minute, "The ferry leaves at nine.")
    provider.script, request = FolderScript(), {"video": str(tmp_path / "Videos/talks"), "question": QUESTION}
    output = studio.runs.wait(
        None, "folder", input=request, context={"model": SPECS["openai"], "index_wait": 0}
    )
    assert [cited["video"] for cited in output["evidence"]] == [
        str(tmp_path / f"Videos/talks/{n}.mp4") for n in "bc"
    ]
    assert "investigate" in [node["id"] for node in studio.assistants.get_graph("folder")["nodes"]]

    # And the chat tab, which streams the messages of subgraphs too.
    shutil.copy(minute, video := tmp_path / "Videos/my talk.mp4")
    script = provider.script = Script([analyze(timestamps=[5]), answer("A clock", (4, 6))])
    thread = studio.threads.create()["thread_id"]

    def say(text, **settings):
        parts = studio.runs.stream(
            thread,
            "chat",
            input={"messages": [{"type": "human", "content": [{"type": "text", "text": text}]}]},
            context={"model": SPECS["openai"], **settings},
            stream_mode="messages-tuple",
            stream_subgraphs=True,
        )
        [reply] = [part.data for part in parts if part.event != "metadata"]
        return reply[0]["content"]

    assert "outside the allowed folders" in say(f"{shutil.copy(minute, tmp_path)} What is shown?")
    assert say(f"{tmp_path}/Videos/my tlak.mp4 What is shown?").startswith("There is no file")
    assert say(str(video)).startswith("A clock\n\n- 0:04-0:06 (checked): proof")
    assert "does not offer anthropic" in say("Its colour?", model="anthropic:claude")
    assert "A follow-up on my talk.mp4" in say("Its colour?")
    assert "What is shown?" in script.sent_to("policy")[-1].text
    schemas = studio.assistants.get_schemas(studio.assistants.search(graph_id="chat")[0]["assistant_id"])
    assert (
        schemas["input_schema"]["required"] == ["messages"]
        and "HumanMessage" in schemas["input_schema"]["$defs"]
    )
