import os
import subprocess
import sys

import pytest

from videoloop.errors import InputError
from videoloop.sandbox import SandboxUnavailable, find_sandbox
from videoloop.sandbox.base import Unsandboxed
from videoloop.sandbox.discovery import isolation_fault


def name_found_by(prelude="", **env):
    code = f"""
{prelude}
from videoloop.sandbox import SandboxUnavailable, find_sandbox
try:
    print(find_sandbox().name)
except SandboxUnavailable as error:
    print(error)
"""
    return subprocess.check_output([sys.executable, "-c", code], env={**os.environ, **env}, text=True).strip()


def test_each_backend_passes_the_self_test_and_can_be_chosen(isolating, monkeypatch):
    assert isolation_fault(isolating) is None
    monkeypatch.setenv("VIDEOLOOP_SANDBOX", isolating.name)
    assert find_sandbox(allow_unsandboxed=True).name == isolating.name


def test_the_self_test_fails_a_backend_that_does_not_isolate():
    assert isolation_fault(Unsandboxed()) == "code inside could read a file outside"


def test_with_no_sandbox_the_message_is_one_line_with_the_fix(monkeypatch):
    monkeypatch.setenv("VIDEOLOOP_SANDBOX", "off")
    with pytest.raises(SandboxUnavailable, match=r"^.*unset VIDEOLOOP_SANDBOX=off.*--allow-unsandboxed.*$"):
        find_sandbox()
    assert find_sandbox(allow_unsandboxed=True).name == "unsandboxed"


def test_an_unknown_choice_is_refused(monkeypatch):
    monkeypatch.setenv("VIDEOLOOP_SANDBOX", "docker")
    with pytest.raises(InputError, match="bubblewrap, landlock, seatbelt, off"):
        find_sandbox(allow_unsandboxed=True)


@pytest.mark.parametrize("sandbox", ["landlock"], indirect=True)
def test_a_blocked_bubblewrap_gives_way_to_landlock(sandbox, tmp_path):
    (tmp_path / "bwrap").touch(mode=0o755)
    (tmp_path / "bwrap").write_text(
        "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1"
    )
    assert name_found_by(PATH=str(tmp_path)) == "landlock"
    assert "uid map: Permission denied" in name_found_by(PATH=str(tmp_path), VIDEOLOOP_SANDBOX="bubblewrap")


def test_the_package_imports_without_the_modules_that_windows_lacks():
    windows = """
import psutil, subprocess, sys, tempfile
sys.modules.update(dict.fromkeys(["fcntl", "resource", "pwd", "grp", "termios"]))
import videoloop.sandbox
sys.platform = "win32"
"""
    assert "WSL 2" in name_found_by(windows)
