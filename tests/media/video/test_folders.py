"""Which files a folder stands for, and what it says of the rest."""

import os
import subprocess

import imageio_ffmpeg
import pytest
from PIL import Image

from videoloop.media.video.folders import list_media
from videoloop.media.video.probe import open_video
from videoloop.runs.access import FileAccess

STREAM = b"\x47\x40\x00\x10" * 47


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def listed(folder, access=None):
    found = list_media(folder, (access or FileAccess()).permitted)
    return [path.relative_to(folder).as_posix() for path in found], found.warnings


def test_what_can_be_read_alone_is_listed(tmp_path):
    films = {"a.m2t": "mpegts", "a.MTS": "mpegts", "a.ts": "mpegts", "a.VOB": "vob", "a.MOD": "vob"}
    films |= {"a.DAT": "mpeg", "a.asf": "asf", "a.3g2": "mov", "a.nut": "nut", "a.rm": "rm", "a.gif": "gif"}
    sounds = {"a.m4b": "ipod", "a.wma": "asf", "a.aiff": "aiff", "a.aif": "aiff", "a.caf": "caf"}
    sounds |= {"a.mka": "matroska", "a.oga": "oga", "a.au": "au", "a.ac3": "ac3", "a.w64": "w64"}
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error"]
    command += ["-f", "lavfi", "-i", "testsrc=d=0.4:s=32x32", "-f", "lavfi", "-i", "sine=d=0.4"]
    for stream, kinds in enumerate([films, sounds]):
        for name, kind in kinds.items():
            command += ["-map", str(stream), "-f", kind, str(tmp_path / name)]
    subprocess.run(command, check=True)

    assert listed(tmp_path) == (sorted([*films, *sounds]), [])
    assert all(open_video(tmp_path / name, tmp_path / ".cache").duration for name in [*films, *sounds])


@pytest.mark.parametrize(
    "folder",
    [
        "@eaDir",
        "#recycle",
        "@Recycle",
        "#snapshot",
        "$RECYCLE.BIN",
        ".Trash-1000",
        "__MACOSX",
        "node_modules",
    ],
)
def test_trash_previews_and_packages_are_passed_over_unless_named(tmp_path, folder):
    write(tmp_path, {"Recycler/trip.mp4": b"1", f"old/{folder}/deep/copy.mp4": b"1"})
    assert listed(tmp_path) == (["Recycler/trip.mp4"], [])
    assert listed(tmp_path / "old" / folder)[0] == ["deep/copy.mp4"]


def test_source_files_with_media_suffixes_are_passed_over(tmp_path):
    source = "Greet('Привет');\r\n"
    write(tmp_path, {"index.ts": source.encode(), "wide.mts": source.encode("utf-16"), "empty.ts": b""})
    write(tmp_path, {"go.mod": b"module a", "grub.mod": b"\x7fELF\0\0", "board.dts": b"/dts-v1/;"})
    write(tmp_path, {"NTUSER.DAT": b"regf\0\0", "._tv.ts": STREAM, "tv.ts": STREAM})
    Image.new("RGB", (8, 8)).save(tmp_path / "icon.gif")
    os.mkfifo(tmp_path / "pipe.ts")  # It is refused when it is opened, and must not be waited for here.
    assert listed(tmp_path) == (["pipe.ts", "tv.ts"], [])


def test_recordings_that_cannot_be_had_are_named(tmp_path):
    names = [".trip.mp4.icloud", "camera.h264", "talk.mkv.part"]
    write(tmp_path, dict.fromkeys([*names, "notes.pdf.part", "notes.pdf"], b"1"))
    (tmp_path / "unplugged").symlink_to(tmp_path / "gone")
    found, warnings = listed(tmp_path)
    assert not found
    assert [warning.split()[0] for warning in warnings] == [str(tmp_path / n) for n in [*names, "unplugged"]]


def test_linked_folders_are_read_once_and_only_where_allowed(tmp_path):
    write(tmp_path, {"top/real/a.mp4": b"1", "disk/b.mp4": b"1", "beside.mp4": b"1"})
    links = {"top/alias": "top/real", "top/disk": "disk", "disk/back": "top", "top/up": "."}
    for link, target in links.items():
        (tmp_path / link).symlink_to(tmp_path / target)

    found, [warning] = listed(top := tmp_path / "top")
    assert found == ["real/a.mp4", "disk/b.mp4"] and f"{top / 'up'} is not followed" in warning
    found, warnings = listed(top, FileAccess([top]))
    assert found == ["real/a.mp4"] and f"{top / 'disk'} is not followed" in warnings[0]
