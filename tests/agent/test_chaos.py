"""Fifty runs on one shared cache, with provider faults on a fifth of the calls and kills at random times."""

import random
import re
from concurrent.futures import ThreadPoolExecutor

from support.killing import spawn
from support.provider import SPECS, Provider, Raw, http_error
from support.script import Reply, Script, analyze, answer, append, edit, execute, transcribe
from videoloop import Settings, ask, resume

RUNS = 50
FAULTS = [
    http_error(429, retry_after=0),
    http_error(503, retry_after=0),
    Raw(None),
    Raw(200, "<html>"),
    Reply(),
    Reply("Cut o", ending="length"),
    Reply(calls=(("answer", "{"),)),
    Reply(calls=answer("wrong").calls * 2),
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

    return Script(policy, orchestrator=lambda sent: edit(append(sent.section("newest_step"))))


def test_every_run_ends_with_the_undisturbed_result(minute, captions, home):
    def outcome(result):
        return result.model_dump(include={"status", "answer", "evidence", "steps", "unread"})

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
            for patience in [kills.uniform(0, 1), kills.uniform(0, 1), *[120] * 5]:
                begun = (home / "runs" / run_id / "run.json").exists()
                child = (
                    spawn("resume", run_id)
                    if begun
                    else spawn("ask", minute, "What?", run_id=run_id, **given)
                )
                child.join(patience)
                killed += child.is_alive()
                child.kill()
                child.join()
                if child.exitcode == 0:
                    break
            return outcome(resume(run_id)), killed

    with Provider(investigation()) as calm:
        settings = Settings(model=SPECS["openai"])
        expected = outcome(
            ask(minute, "What?", subtitles=captions, settings=settings, base_url=calm.url, home=home / "calm")
        )
    with ThreadPoolExecutor(3) as pool:
        outcomes, kills = zip(*pool.map(suffer, range(1, RUNS + 1)), strict=True)

    assert expected["answer"].count(" | ") == len(STEPS) - 1
    assert list(outcomes) == [expected] * RUNS
    assert sum(kills) > 0
