import os
import sys
from pathlib import Path

import pytest

from videoloop.sandbox import remove_workspace, workspace_files
from videoloop.sandbox.workspace import MAX_FILES


@pytest.fixture
def outside(tmp_path):
    path = tmp_path / "outside" / "file"
    path.parent.mkdir()
    path.write_text("kept")
    path.chmod(0o200)
    yield path
    assert path.stat().st_mode & 0o777 == 0o200
    assert path.stat().st_size == 4


def test_ordinary_files_come_back_sorted(workspace):
    names = ["-dash", ".hidden", "a b/帧 1.png", "a b/👩‍🔬.txt", "z"]
    (workspace / "a b").mkdir()
    (workspace / "empty").mkdir()
    for name in reversed(names):
        (workspace / name).touch()
    assert workspace_files(workspace) == ([Path(name) for name in names], [])


def test_hard_links_are_refused_only_if_they_lead_outside(workspace, outside):
    os.link(outside, workspace / "stolen")
    (workspace / "a").touch()
    os.link(workspace / "a", workspace / "b")
    assert workspace_files(workspace) == (
        [Path("a"), Path("b")],
        ["stolen: a hard link to a file outside the workspace"],
    )


def test_a_workspace_that_became_a_link_is_not_followed(workspace, outside):
    workspace.rmdir()
    workspace.symlink_to(outside.parent)
    assert workspace_files(workspace) == ([], [".: a symbolic link"])
    remove_workspace(workspace)
    assert not workspace.is_symlink()


def test_unreadable_files_are_made_readable(workspace):
    (workspace / "shut").mkdir()
    (workspace / "shut" / "file").write_text("text")
    for path in (workspace / "shut" / "file", workspace / "shut", workspace):
        path.chmod(0)
    assert workspace_files(workspace) == ([Path("shut/file")], [])
    assert (workspace / "shut" / "file").stat().st_mode & 0o400
    assert (workspace / "shut" / "file").read_text() == "text"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names themselves")
def test_odd_names_are_refused_in_printable_words(workspace):
    for name in (b"bad\xff", b"two\nlines\x1b"):
        (workspace / os.fsdecode(name)).touch()
    reason = "a name that is not plain UTF-8 text"
    assert workspace_files(workspace) == ([], [rf"bad\xff: {reason}", rf"two\nlines\x1b: {reason}"])


def test_a_long_path_is_refused(workspace):
    folder = workspace / ("a" * 250) / ("b" * 250)
    folder.mkdir(parents=True)
    (folder / ("c" * 50)).touch()
    assert workspace_files(workspace) == ([], [f"{'a' * 100}...: a path longer than 512 bytes"])


def test_sparse_files_count_at_their_full_size(workspace):
    for name, megabytes in (("a", 3), ("b", 3), ("c", 1)):
        with (workspace / name).open("wb") as file:
            file.truncate(megabytes * 2**20)
    assert workspace_files(workspace, disk_mb=5) == (
        [Path("a"), Path("c")],
        ["b: past the disk limit of 5 MB"],
    )


def test_too_many_files(workspace):
    (workspace / "00000").touch()
    for number in range(1, MAX_FILES + 30):
        os.link(workspace / "00000", workspace / f"{number:05}")
    files, refused = workspace_files(workspace)
    assert len(files) == MAX_FILES
    assert (refused[0], refused[20:]) == ("10000: past the limit of 10,000 files", ["and 10 more"])


def test_a_very_deep_shut_tree_is_refused_and_removed(workspace, outside):
    folder = os.open(workspace, os.O_RDONLY)
    for _ in range(2100):
        os.mkdir("d", dir_fd=folder)
        parent, folder = folder, os.open("d", os.O_RDONLY, dir_fd=folder)
        os.fchmod(parent, 0)
        os.close(parent)
    os.symlink(outside.parent, "link", dir_fd=folder)
    os.close(folder)

    reason = "a folder that is nested too deeply or cannot be opened"
    assert workspace_files(workspace) == ([], [f"{'/'.join('d' * 40)}: {reason}"])
    remove_workspace(workspace)
    assert not workspace.exists()
    remove_workspace(workspace)
