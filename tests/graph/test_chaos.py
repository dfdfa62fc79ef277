"""Many runs on one shared cache, with provider faults on a fifth of the calls and kills at random times."""

import random
import re
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.children import spawn
from support.process import wait_until
from support.provider import SPECS, Provider, Raw, http_error
from support.script import Reply, Script, analyze, answer, append, call, edit, execute, transcribe
from videoloop import Settings, ask, resume
from videoloop.graph.checkpoints import open_checkpoints
from videoloop.runs.store import Home

FAULTS = [
    http_error(429, retry_after=0),
    http_error(503, retry_after=0),
    Raw(None),
    Raw(200, "<html>"),
    Reply(),
    Reply("Cut o", ending="length"),
    Reply(calls=(("answer", "{"),)),
    Reply(calls=answer("wrong").calls + call("watch").calls),
]
STEPS = [
    transcribe(),
    analyze(start=0, end=60, count=3, sampling="distinct"),
    execute("open('log', 'a').write('x'); print(open('log').read())"),
    analyze(timestamps=[20]),
]


def investigation():
    """The answer repeats all of memory, so a lost or doubled step would change it."""

    def policy(sent):
        if sent.step <= len(STEPS):
            return STEPS[sent.step - 1]
        return answer(" | ".join(re.findall(r"\[E\d+\] (.*) \(from", sent.text)), (19, 21), (30, 31))

    def orchestrator(sent):
        # The notes by frame have a time limit, so a busy machine gives fewer of them.
        return edit(append(sent.section("newest_step").partition("By frame")[0]))

    return Script(policy, orchestrator=orchestrator)


def wait_for_step(run, step, child):
    wait_until(lambda: run.status().steps >= step or not child.is_alive())


def checkpointed_steps(run):
    if not run.status().steps:
        return 0
    with open_checkpoints(run.path) as checkpoints:
        return checkpoints.get({"configurable": {"thread_id": "run"}})["channel_values"]["steps"]


@pytest.mark.defaults
@pytest.mark.parametrize("runs", [10, pytest.param(50, marks=pytest.mark.slow)])
def test_every_run_ends_with_the_undisturbed_result(runs, minute, captions, home):
    def outcome(result):
        return result.model_dump(include={"status", "answer", "evidence", "steps", "unread", "coverage"})

    def suffer(seed):
        faults, kills, script = random.Random(seed), random.Random(-seed), investigation()
        run_id, killed = f"chaos-{seed}", 0
        with Provider(
            lambda sent: faults.choice(FAULTS) if faults.random() < 0.2 else script(sent)
        ) as server:
            given = {
                "subtitles": captions,
                "base_url": server.url,
                "settings": Settings(model=kills.choice([*SPECS.values()])),
            }
            run = Home.at().run(run_id)
            # The first kill comes at any time, and the second once a chosen step has been checkpointed.
            for attempt in range(7):
                begun = run.exists()
                child = (
                    spawn("resume", run_id)
                    if begun
                    else spawn("ask", minute, "What?", run_id=run_id, **given)
                )
                if attempt == 1:
                    wait_for_step(run, kills.randint(1, len(STEPS) - 1), child)
                child.join(kills.uniform(0, (1, 0.05)[attempt]) if attempt < 2 else 120)
                child.kill()
                child.join()
                killed += child.exitcode == -signal.SIGKILL and 0 < checkpointed_steps(run) <= len(STEPS)
                if child.exitcode == 0:
                    break
            return outcome(resume(run_id)), killed

    with Provider(investigation()) as calm:
        settings = Settings(model=SPECS["openai"])
        expected = outcome(
            ask(minute, "What?", subtitles=captions, settings=settings, base_url=calm.url, home=home / "calm")
        )
    with ThreadPoolExecutor(3) as pool:
        outcomes, kills = zip(*pool.map(suffer, range(1, runs + 1)), strict=True)

    assert expected["answer"].count(" | ") == len(STEPS) - 1
    assert list(outcomes) == [expected] * runs
    # A kill before the first step loses nothing, and so proves nothing.
    assert sum(map(bool, kills)) >= runs // 2
