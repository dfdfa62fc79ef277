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
