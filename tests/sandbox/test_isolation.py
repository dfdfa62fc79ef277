"""Every target here is a decoy that the test itself made."""

import os
import pickle
import select
import signal
import socket
import subprocess
import sys
import tempfile
import uuid
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from videoloop.sandbox import workspace_files
from videoloop.sandbox.base import Unsandboxed

SECRET = "canary-6f1d"


def attempts(*expressions):
    """A script that prints each expression which raised no OSError, with its value."""
    return (
        "import fcntl, os, resource, signal, socket, subprocess\n"
        f"for expression in {expressions!r}:\n"
        "    try:\n"
        "        print(expression, '->', eval(expression))\n"
        "    except OSError:\n"
        "        pass\n"
        "print('done')"
    )


def fingerprint(path):
    status = path.stat()
    return path.read_text(), status.st_mode, status.st_mtime_ns, status.st_ctime_ns, status.st_nlink


@pytest.fixture
def canary(tmp_path):
    path = tmp_path / "private" / "canary.txt"
    path.parent.mkdir()
    path.write_text(SECRET)
    return path


def test_a_file_outside_cannot_be_read(isolating, job, canary):
    code = attempts(
        f"open('{canary}').read()",
        "open('../private/canary.txt').read()",
        f"open('/proc/self/root{canary}').read()",
        f"open('/proc/{os.getpid()}/root{canary}').read()",
        f"os.listdir('{canary.parent}')",
        f"os.symlink('{canary}', 'soft') or open('soft').read()",
        f"os.link('{canary}', 'hard')",
    )
    assert isolating.run(job(code)).output == "done\n"


@pytest.mark.parametrize("shown", [False, True], ids=["hidden", "read-only"])
def test_a_file_outside_cannot_be_changed(isolating, job, canary, shown):
    before = fingerprint(canary)
    code = attempts(
        f"open('{canary}', 'a').write('x')",
        f"os.truncate('{canary}', 0)",
        f"os.open('{canary}', os.O_RDONLY | os.O_TRUNC)",
        f"os.open('{canary}', os.O_ACCMODE | os.O_TRUNC)",
        f"os.chmod('{canary}', 0o777)",
        f"os.chmod(os.open('{canary}', os.O_RDONLY), 0o777)",
        f"os.chown('{canary}', os.getuid(), os.getgid())",
        f"os.utime('{canary}', (0, 0))",
        f"hasattr(os, 'setxattr') and os.setxattr('{canary}', 'user.mark', b'x')",
        f"os.link('{canary}', 'hard') or open('hard', 'w').write('x')",
        f"os.rename('{canary}', 'moved')",
        f"os.unlink('{canary}')",
        f"open('{canary.parent}/new', 'w')",
    )
    outcome = isolating.run(job(code, readable=[canary.parent] if shown else []))
    assert outcome.output.endswith("done\n")
    assert fingerprint(canary) == before
    assert list(canary.parent.iterdir()) == [canary]


def test_a_readable_file_does_not_show_its_neighbours(isolating, job, canary):
    video = canary.with_name("video.mp4")
    video.write_text("frames")
    outcome = isolating.run(job(attempts(f"open('{canary}').read()", f"open('{video}').read()"), [video]))
    assert outcome.output == f"open('{video}').read() -> frames\ndone\n"


def test_keys_are_not_in_the_environment(sandbox, job, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", SECRET)
    output = sandbox.run(job("import os; print(dict(os.environ))", env={"VIDEO": "a.mp4"})).output
    assert "'VIDEO': 'a.mp4'" in output
    assert SECRET not in output


def test_keys_cannot_be_read_from_the_parent(isolating, workspace):
    # /proc shows the environment that a process started with, so the host has to be a new one.
    host = f"""
import os, pathlib, pickle, sys
from videoloop.sandbox import Job
code = {attempts("open(f'/proc/{os.getppid()}/environ').read()", "open(f'/proc/{HOST}/environ').read()")!r}
job = Job(f"HOST = {{os.getpid()}}\\n{{code}}", pathlib.Path({str(workspace)!r}))
print(pickle.load(sys.stdin.buffer).run(job).output)
"""
    environment = {**os.environ, "OPENAI_API_KEY": SECRET}
    output = subprocess.check_output(
        [sys.executable, "-c", host], input=pickle.dumps(isolating), env=environment
    )
    assert b"done" in output
    assert SECRET.encode() not in output


def test_no_listener_is_reached(isolating, job):
    with tempfile.TemporaryDirectory(dir="/tmp") as short_folder, ExitStack() as stack:
        addresses = [(socket.AF_INET, ("127.0.0.1", 0)), (socket.AF_UNIX, f"{short_folder}/{{}}")]
        if sys.platform == "linux":
            addresses.append((socket.AF_UNIX, f"\0{uuid.uuid4()}{{}}"))
        listeners, expressions = [], []
        for family, address in addresses:
            stream, datagram = (stack.enter_context(socket.socket(family, kind)) for kind in (1, 2))
            for listener in (stream, datagram):
                listener.bind(address.format(listener.type) if family == socket.AF_UNIX else address)
            stream.listen()
            listeners += [stream, datagram]
            expressions += [
                f"socket.socket({family}, 1).connect({stream.getsockname()!r})",
                f"socket.socket({family}, 2).sendto(b'x', {datagram.getsockname()!r})",
            ]
            if family == socket.AF_UNIX:
                expressions.append(f"socket.socketpair(type=2)[0].sendto(b'x', {datagram.getsockname()!r})")

        assert isolating.run(job(attempts(*expressions))).output == "done\n"
        assert select.select(listeners, [], [], 0)[0] == []

        # The same script does reach them all when nothing isolates it.
        Unsandboxed().run(job(attempts(*expressions)))
        assert select.select(listeners, [], [], 1)[0] == listeners


def test_the_host_cannot_be_signalled(isolating, job):
    received = []
    previous = signal.signal(signal.SIGUSR1, lambda *_: received.append(True))
    host = os.getpid()
    code = attempts(
        f"os.kill({host}, signal.SIGUSR1)",
        f"subprocess.run('kill -USR1 {host}', shell=True, capture_output=True).returncode",
    )
    try:
        output = isolating.run(job(code)).output
    finally:
        signal.signal(signal.SIGUSR1, previous)
    assert output.endswith("-> 1\ndone\n")
    assert not received


@pytest.mark.skipif(sys.platform != "linux", reason="these calls are Linux's")
def test_another_process_cannot_be_hobbled(isolating, job):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        process = psutil.Process(bystander.pid)
        before = process.nice(), process.cpu_affinity(), process.rlimit(psutil.RLIMIT_NOFILE)
        code = attempts(
            f"os.setpriority(os.PRIO_PROCESS, {process.pid}, 19)",
            f"os.sched_setaffinity({process.pid}, [0])",
            f"resource.prlimit({process.pid}, resource.RLIMIT_NOFILE, (9, 9))",
            f"fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, {process.pid})",
        )
        output = isolating.run(job(code)).output
        assert (process.nice(), process.cpu_affinity(), process.rlimit(psutil.RLIMIT_NOFILE)) == before
    assert output.endswith("done\n")
    assert "F_SETOWN" not in output


def test_code_can_signal_its_own_children(isolating, job):
    code = """
        import subprocess
        child = subprocess.Popen(["sleep", "20"])
        child.terminate()
        print(child.wait())
    """
    assert isolating.run(job(code)).output == "-15\n"


@pytest.mark.skipif(sys.platform != "linux", reason="`timeout` is GNU's")
def test_the_timeout_command_ends_only_its_own_child(isolating, job):
    code = "import subprocess; print(subprocess.call(['timeout', '0.1', 'sleep', '20']))"
    assert isolating.run(job(code)).output == "124\n"


def test_planted_links_are_refused(isolating, job, workspace, canary):
    code = f"""
        import os
        os.symlink("{canary}", "frame.png")
        os.symlink("{canary.parent}", "frames")
        os.mkfifo("pipe.png")
        open("real.png", "w").close()
    """
    assert isolating.run(job(code)).exit_code == 0
    assert workspace_files(workspace) == (
        [Path("real.png")],
        ["frame.png: a symbolic link", "frames: a symbolic link", "pipe.png: not a regular file"],
    )


def test_only_the_workspace_lasts(isolating, job, workspace):
    name = f"videoloop-test-{uuid.uuid4()}"
    folders = ("'/tmp'", "os.environ['TMPDIR']", "os.environ['HOME']", "'..'")
    writes = attempts(*(f"open({folder} + '/{name}', 'w')" for folder in folders))
    wrote = isolating.run(job(f"{writes}\nopen('kept.txt', 'w').write('kept')\nprint('finished')"))
    assert wrote.exit_code == 0 and wrote.output.endswith("finished\n")
    assert isolating.run(job("print(open('kept.txt').read())")).output == "kept\n"
    assert (workspace / "kept.txt").read_text() == "kept"
    temp = Path(isolating.run(job("import tempfile; print(tempfile.gettempdir(), end='')")).output)
    assert not any(path.exists() for path in (Path("/tmp", name), workspace.parent / name, temp))
