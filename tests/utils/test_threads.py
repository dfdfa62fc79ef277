import subprocess
import sys

import pytest

AFTER_A_FORK = """
import os
from videoloop.utils.threads import shared_pool

shared_pool("job", 1).submit(int).result()
if os.fork():
    os.wait()
else:
    print(shared_pool("job", 1).submit(int, "7").result(timeout=20))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not fork")
def test_a_forked_server_gets_helper_threads_of_its_own():
    assert subprocess.check_output([sys.executable, "-c", AFTER_A_FORK], text=True) == "7\n"


USED_BEFORE_THE_FORK = {
    "a held lock": """
import threading
from videoloop.utils.threads import per_process

lock = per_process(threading.Lock)
lock().acquire()
work = lambda: lock().acquire()
""",
}
FORK_AND_WORK = """
import os, signal
if child := os.fork():
    raise SystemExit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
signal.alarm(60)
work()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks by default")
@pytest.mark.parametrize("used", USED_BEFORE_THE_FORK)
def test_a_child_does_not_wait_for_what_its_parent_used(used):
    assert subprocess.run([sys.executable, "-c", USED_BEFORE_THE_FORK[used] + FORK_AND_WORK]).returncode == 0
