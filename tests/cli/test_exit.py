import subprocess
import sys

COLLECTED_AT_EXIT = """
import atexit, gc
from videoloop.cli import main

atexit.register(lambda: print(len(gc.get_objects())))  # The first to be registered runs last.
main.callback()
"""


def test_the_command_leaves_no_modules_for_the_last_garbage_collection():
    assert int(subprocess.check_output([sys.executable, "-c", COLLECTED_AT_EXIT])) < 100
