"""The installed command, run as a user would."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

BIN = Path(sys.executable).parent
ROOT = Path(__file__).parents[2]


def start(*arguments, **options):
    command = [BIN / "videoloop", *map(str, arguments)]
    # A background job ignores Ctrl-C, and would pass that on.
    options.setdefault("preexec_fn", lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def finish(process):
    """The exit code, the JSON on stdout, and stderr."""
    out, err = process.communicate(timeout=240)
    return process.returncode, json.loads(out) if out else None, err


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "Waited too long."
        time.sleep(0.02)
