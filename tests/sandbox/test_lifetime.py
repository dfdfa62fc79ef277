import os
import pickle
import select
import signal
import subprocess
import sys
import time

import psutil
import pytest

# Every process of the job holds the pipe `alive` open, so its end of file shows that none is left.
DAEMON = """
import os, subprocess, time
alive = os.open("alive", os.O_WRONLY)
subprocess.run("setsid sleep 30 & sleep 30 &", shell=True, pass_fds=[alive])
os.write(alive, b"started")
"""

HOST = """
import pickle, sys, threading
sandbox, job, in_thread = pickle.load(sys.stdin.buffer)
threading.Thread(target=sandbox.run, args=[job]).start() if in_thread else sandbox.run(job)
"""


@pytest.fixture
def alive(workspace):
    os.mkfifo(workspace / "alive")
    pipe = os.open(workspace / "alive", os.O_RDONLY | os.O_NONBLOCK)
    yield pipe
    os.close(pipe)


def next_from(pipe, seconds=20):
    return os.read(pipe, 100) if select.select([pipe], [], [], seconds)[0] else None


@pytest.fixture
def start_host(sandbox, job, alive, tmp_path):
    hosts = []

    def start(in_thread=False):
        (tmp_path / "temp").mkdir()
        host = subprocess.Popen(
            [sys.executable, "-c", HOST],
            stdin=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "TMPDIR": str(tmp_path / "temp")},
            start_new_session=True,
            # A test run in the background inherits a Ctrl-C that is ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        hosts.append(host)
        with host.stdin:
            pickle.dump((sandbox, job(DAEMON + "time.sleep(30)"), in_thread), host.stdin)
        assert next_from(alive) == b"started"
        return host

    yield start
    for host in hosts:
        host.kill()
        host.wait()


def test_nothing_outlives_the_job(sandbox, job, alive):
    assert sandbox.run(job(DAEMON)).exit_code == 0
    assert next_from(alive, 0) == b"started"
    assert next_from(alive, 0) == b""


@pytest.mark.parametrize(
    ("send", "number", "in_thread"),
    [
        pytest.param(os.kill, signal.SIGKILL, False, id="kill-9"),
        pytest.param(os.killpg, signal.SIGKILL, False, id="kill-9-of-the-group"),
        pytest.param(os.kill, signal.SIGINT, False, id="keyboard-interrupt"),
        pytest.param(os.killpg, signal.SIGINT, True, id="ctrl-c-while-a-thread-calls"),
    ],
)
def test_nothing_outlives_the_host(start_host, alive, tmp_path, send, number, in_thread):
    host = start_host(in_thread)
    send(host.pid, number)
    assert next_from(alive) == b""
    host.wait(20)
    deadline = time.monotonic() + 20
    while any((tmp_path / "temp").iterdir()):
        assert time.monotonic() < deadline, "the scratch folder was left behind"
        time.sleep(0.01)


def test_nothing_outlives_the_warden(sandbox, start_host, alive):
    if sandbox.name not in ("bubblewrap", "landlock"):
        pytest.skip("only Linux's backends can tie a job to the warden")
    (warden,) = psutil.Process(start_host().pid).children()
    warden.kill()
    assert next_from(alive) == b""
