import shutil
import subprocess
import sys
from functools import cache
from textwrap import dedent

import pytest

from videoloop.sandbox import Job, Limits, remove_workspace
from videoloop.sandbox.base import Unsandboxed
from videoloop.sandbox.bubblewrap import Bubblewrap
from videoloop.sandbox.landlock import Landlock
from videoloop.sandbox.seatbelt import Seatbelt
from videoloop.sandbox.warden.kernel import kernel_abi

collect_ignore_glob = ["*"] if sys.platform == "win32" else []

ISOLATING = {
    "bubblewrap": Bubblewrap(),
    "landlock": Landlock(),
    "oldest-landlock": Landlock(abi=1),
    "seatbelt": Seatbelt(),
}
# The limits are the warden's work, which does not depend on Landlock's version.
EVERY_KIND = {
    **{name: ISOLATING[name] for name in ("bubblewrap", "landlock", "seatbelt")},
    "none": Unsandboxed(),
}


@cache
def on_this_machine(sandbox):
    """Asks the machine, not our own code, so that a broken backend fails its tests and is not skipped."""
    if sandbox.name == "bubblewrap":
        trial = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"]
        return bool(shutil.which("bwrap")) and subprocess.run(trial, capture_output=True).returncode == 0
    if sandbox.name == "landlock":
        return sys.platform == "linux" and kernel_abi() > 0
    return sandbox.name == "unsandboxed" or sys.platform == "darwin"


def available(sandbox):
    if not on_this_machine(sandbox):
        pytest.skip(f"this machine lacks {sandbox.name}")
    return sandbox


@pytest.fixture(params=EVERY_KIND)
def sandbox(request):
    return available(EVERY_KIND[request.param])


@pytest.fixture(params=ISOLATING)
def isolating(request):
    return available(ISOLATING[request.param])


@pytest.fixture
def workspace(tmp_path):
    folder = tmp_path / "workspace"
    folder.mkdir()
    yield folder
    remove_workspace(folder)


@pytest.fixture
def job(workspace):
    def build(code, readable=(), env=None, **limits):
        return Job(dedent(code), workspace, tuple(readable), env or {}, Limits(**{"seconds": 60, **limits}))

    return build
