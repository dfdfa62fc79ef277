"""Every script here ends by itself, after using little, even if the limit on it fails."""

import sys

import pytest


def test_time(sandbox, job):
    code = """
        import signal, time
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        time.sleep(20)
        print("finished")
    """
    outcome = sandbox.run(job(code, seconds=0.5))
    assert (outcome.output, outcome.exit_code, outcome.stopped_by) == ("", 137, "the time limit of 0.5 s")


def test_memory_is_added_up_over_processes(sandbox, job):
    code = """
        import os, time
        print("started")
        os.fork(), os.fork()
        held = b"x" * 40 * 2**20
        time.sleep(20)
    """
    outcome = sandbox.run(job(code, memory_mb=100))
    assert (outcome.output, outcome.stopped_by) == ("started\n", "the memory limit of 100 MB")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux reports each process's share")
def test_shared_memory_counts_once(sandbox, job):
    code = """
        import os, time
        held = b"x" * 40 * 2**20
        os.fork(), os.fork()
        time.sleep(0.3)
    """
    assert sandbox.run(job(code, memory_mb=100)).stopped_by is None


@pytest.mark.parametrize("start", ["sleep 20 &", "(setsid sleep 20 &);"], ids=["children", "daemons"])
def test_processes(sandbox, job, start):
    code = f"import os, time; os.system({start * 12!r}); time.sleep(20)"
    assert sandbox.run(job(code, processes=8)).stopped_by == "the limit of 8 processes"


def test_exactly_the_allowed_processes_and_any_number_in_turn(sandbox, job):
    code = """
        import subprocess
        for _ in range(10):
            subprocess.run(["sleep", "0.02"])
    """
    outcome = sandbox.run(job(code, processes=2))
    assert (outcome.exit_code, outcome.stopped_by) == (0, None)


def test_disk_is_added_up_over_workspace_and_temp_folder(sandbox, job):
    code = """
        import pathlib, tempfile, time
        for folder in (".", tempfile.gettempdir()):
            for name in "abc":
                pathlib.Path(folder, name).write_bytes(bytes(2**20))
        time.sleep(20)
    """
    assert sandbox.run(job(code, disk_mb=5)).stopped_by == "the disk limit of 5 MB"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows deleted files")
def test_disk_counts_deleted_files_that_are_still_open(sandbox, job):
    code = """
        import tempfile, time
        files = [tempfile.TemporaryFile(buffering=0) for _ in range(6)]
        for file in files:
            file.write(bytes(2**20))
        time.sleep(20)
    """
    assert sandbox.run(job(code, disk_mb=5)).stopped_by == "the disk limit of 5 MB"


def test_disk_counts_folders_that_cannot_be_listed(sandbox, job):
    code = """
        import os, pathlib
        os.mkdir("shut", 0o300)
        for name in "abcdef":
            pathlib.Path("shut", name).write_bytes(bytes(2**20))
    """
    assert sandbox.run(job(code, disk_mb=5)).stopped_by == "the disk limit of 5 MB"


def test_disk_counts_the_fixed_temp_folders(sandbox, job):
    if sandbox.name != "bubblewrap":
        pytest.skip("only bubblewrap gives the job a /tmp and a /dev/shm")
    code = """
        for folder in ("/tmp", "/dev/shm"):
            open(f"{folder}/filler", "wb").write(bytes(3 * 2**20))
    """
    assert sandbox.run(job(code, disk_mb=5)).stopped_by == "the disk limit of 5 MB"


def test_one_write_cannot_outrun_the_disk_limit(sandbox, job, workspace):
    outcome = sandbox.run(job("open('big', 'wb').write(bytes(20 * 2**20))", disk_mb=5))
    assert outcome.stopped_by == "the disk limit of 5 MB"
    assert (workspace / "big").stat().st_size == 5 * 2**20 + 1


def test_nesting(sandbox, job):
    outcome = sandbox.run(job("import os; os.makedirs('d/' * 60)"))
    assert outcome.stopped_by == "the limit of 40 nested folders"


def test_long_output_keeps_its_head_and_tail(sandbox, job):
    outcome = sandbox.run(job("print('first' + '.' * 100_000 + 'last')", output_bytes=20))
    assert outcome.output == "first.....\n[... 99,990 bytes left out ...]\n.....last\n"
    assert (outcome.exit_code, outcome.stopped_by) == (0, None)


def test_a_flood_of_output(sandbox, job):
    code = """
        import os, time
        for _ in range(70):
            os.write(1, b"x" * 2**20)
        time.sleep(20)
    """
    outcome = sandbox.run(job(code, output_bytes=100))
    assert outcome.stopped_by == "the output limit of 64 MB"
    assert len(outcome.output) < 150
