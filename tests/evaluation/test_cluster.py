"""A batch on a real Dask scheduler and two worker processes, all on 127.0.0.1."""

import contextlib
import json
import socket
import sqlite3
import subprocess
import threading
from collections import Counter

import pytest

import videoloop
from support.cells import one_look
from support.process import BIN, wait_until
from support.provider import SPECS
from support.quiz import investigator, number_of, outcomes_in, write_quiz
from support.script import Script
from videoloop import Settings
from videoloop.evaluation import pools

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, and the workers' processes."""
    import distributed

    card = tmp_path / "scheduler.json"
    worker = ["worker", "--nthreads", "1", "--no-nanny", "--local-directory", tmp_path / "dask"]
    processes = [
        subprocess.Popen([BIN / "dask", *role, "--scheduler-file", card, *LOOPBACK], cwd=tmp_path)
        for role in (["scheduler", "--port", "0"], worker, worker)
    ]
    try:
        wait_until(lambda: card.exists() and card.read_text().endswith("}"))
        address = json.loads(card.read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.defaults
def test_a_tables_videos_are_answered_on_the_workers(cluster, provider, minute, tmp_path):
    provider.script = Script(one_look)
    settings, videos = Settings(model=SPECS["openai"]), [minute, tmp_path / "gone.mp4"]
    table = videoloop.table(
        videos, ["Who?", "Why?"], scheduler=cluster[0], settings=settings, base_url=provider.url
    )

    assert table.rows[0].error is None and "does not exist" in table.rows[1].error
    assert [[cell.answer for cell in row.cells] for row in table.rows] == [["WHO?", "WHY?"], [None, None]]


def test_a_worker_killed_mid_question_loses_and_repeats_nothing(
    evaluate, cluster, provider, minute, tmp_path, out
):
    address, workers = cluster
    both_at_work, steps = threading.Barrier(2, timeout=120), investigator().roles["policy"]

    def kill_one_at_its_second_step(sent):
        if sent.step == 2 and workers[0].poll() is None:
            if both_at_work.wait() == 0:
                workers[0].kill()
            workers[0].wait()
        return steps(sent)

    script = provider.script = investigator(policy=kill_one_at_its_second_step)
    code, summary, _ = evaluate(write_quiz(tmp_path, [minute] * 4), "--scheduler", address)

    assert (code, summary["accuracy"], summary["total"], summary["failed"]) == (0, 1, 4, 0)
    assert [(outcome["steps"], outcome["usage"]["calls"]) for outcome in outcomes_in(out)] == [(3, 7)] * 4
    asked = Counter((number_of(sent), sent.step) for sent in script.sent_to("policy"))
    assert [step for (_, step), times in asked.items() if times > 1] == [2]
    assert len(script.history) == 4 * 7 + 1

    databases = list(out.glob("runs/*/checkpoints.sqlite"))
    assert len(databases) == 4 and (out / "cache").is_dir()
    for path in databases:
        with contextlib.closing(sqlite3.connect(path)) as connection:
            assert connection.execute("PRAGMA journal_mode").fetchone() == ("delete",)


def test_a_scheduler_that_does_not_answer_is_named(evaluate, minute, tmp_path, monkeypatch):
    monkeypatch.setattr("videoloop.evaluation.pools.CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        code, printed, _ = evaluate(write_quiz(tmp_path, [minute]), "--scheduler", address)
    assert code == 1 and f"No Dask scheduler answers at {address}" in printed["error"]


def test_workers_of_another_user_or_with_other_code_are_refused(tmp_path, monkeypatch):
    import distributed

    local = {"processes": False, "n_workers": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with distributed.LocalCluster(protocol="tcp", scheduler_port=0, **local) as cluster:
        with pools.cluster(cluster.scheduler_address, None, tmp_path) as pool:
            assert pool.executor.submit(abs, -3).result() == 3
            monkeypatch.setattr(pools, "_user", threading.get_ident)
            with pytest.raises(ValueError, match="runs as another user"):
                pools.cluster(cluster.scheduler_address, None, tmp_path).__enter__()
            tmp_path.chmod(0o2770)
            with pools.cluster(cluster.scheduler_address, None, tmp_path):
                pass
            monkeypatch.setattr(pools, "code_digest", threading.get_ident)  # It differs in a worker.
            with pytest.raises(ValueError, match="A worker does not run the same VideoLoop"):
                pool.executor.submit(abs, -3).result()
        with pytest.raises(ValueError, match=r"Worker tcp://\S+ does not run the same VideoLoop"):
            pools.cluster(cluster.scheduler_address, None, tmp_path).__enter__()


def test_any_changed_file_is_other_code_but_line_endings_and_bytecode_are_not(tmp_path, monkeypatch):
    monkeypatch.setattr(pools, "_PACKAGE", tmp_path)

    def digest(name, content):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
        return pools.code_digest.__wrapped__()

    first = digest("a.py", b"x = 1\n")
    assert (
        first
        == digest("a.py", b"x = 1\r\n")
        == digest("__pycache__/a.pyc", b"?")
        == digest(".DS_Store", b"?")
    )
    assert len({first, digest("a.py", b"x = 2\n"), digest("prompts/policy.md", b"Look.")}) == 3
