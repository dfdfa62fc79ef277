"""Each frame of a test video carries its own time, so a clip shows exactly which frames it holds."""

import io
import shutil
import subprocess
from fractions import Fraction

import av
import numpy as np
import pytest
from imageio_ffmpeg import get_ffmpeg_exe

from support.videos import make_video, read_time
from videoloop import export


def cut(video, start, end, **options):
    (clip,) = export([{"video": video, "start": start, "end": end}], video.parent / "clips", **options)
    return clip


def frames(clip):
    """When each is shown, and the time that is drawn in it."""
    with av.open(clip) as container:
        found = []
        for frame in container.decode(video=0):
            frame.to_image().save(jpeg := io.BytesIO(), "JPEG")
            found.append((round(frame.time, 3), read_time(jpeg.getvalue())))
        return found


def seconds(clip):
    with av.open(clip) as container:
        return [float(stream.duration * stream.time_base) for stream in container.streams]


@pytest.mark.parametrize(
    ("name", "made"),
    [
        ("plain.mp4", {}),
        ("ntsc.mkv", {"fps": Fraction(30_000, 1001)}),
        ("late.ts", {"start": 100}),
        ("old.avi", {}),
        ("phone.mp4", {"rotation": 90, "size": (128, 256)}),
        ("mirror.mp4", {"mirrored": True}),
        ("wide.mp4", {"pixel_aspect": 2}),
        ("deep.mkv", {"pix_fmt": "yuv422p10le"}),
        ("odd.webm", {"codec": "libvpx-vp9", "size": (193, 109)}),
    ],
)
def test_a_clip_holds_every_frame_of_its_moment_and_no_other(tmp_path, name, made):
    video, rate = make_video(tmp_path / name, 4, audio=4, **made), made.get("fps", 10)
    clip = cut(video, 1.35, 2.75)

    first, last = int(1.35 * rate), int(2.75 * rate)
    expected = [(float((n - first) / rate), float(n / rate)) for n in range(first, last + 1)]
    assert np.array(frames(clip)) == pytest.approx(np.array(expected), abs=0.002)
    assert seconds(clip) == pytest.approx([float(len(expected) / rate)] * 2, abs=0.025)


@pytest.mark.parametrize(
    ("start", "end", "first", "last"),
    [(0.57, 0.8, 34, 47), (0.9, 1.3, 53, 77), (0.167, 0.667, 10, 39), (0.1, 0.668, 6, 39)],
)
def test_times_that_were_rounded_to_milliseconds_add_and_lose_no_frame(tmp_path, start, end, first, last):
    rate = Fraction(60_000, 1001)
    clip = cut(make_video(tmp_path / "a.mov", 2, fps=rate), start, end)

    assert [round(drawn * rate) for _, drawn in frames(clip)] == list(range(first, last + 1))


def test_a_long_moment_is_whole(minute, tmp_path, monkeypatch):
    monkeypatch.setattr("videoloop.media.cutting._PIXELS_AT_ONCE", 192 * 108 * 64)
    monkeypatch.setattr("videoloop.media.cutting._SECONDS_AT_ONCE", 20)
    (clip,) = files = export([{"video": minute, "start": "0:10", "end": 500}], tmp_path / "clips")

    assert files.warnings == ["Moment 1 is cut short at 1:00, where its video ends."]
    assert [drawn for _, drawn in frames(clip)] == [n / 5 for n in range(50, 300)]


def test_a_variable_rate_keeps_its_pauses_and_bursts(tmp_path):
    video = make_video(tmp_path / "screen.mp4", 30, times=[0, 10, 10.02, 10.04, 12, 29])
    clip = cut(video, 8, 20)

    assert frames(clip) == [(0, 0), (2, 10), (2.02, 10.02), (2.04, 10.04), (4, 12)]
    assert seconds(clip) == pytest.approx([12])


def test_a_picture_that_starts_late_keeps_its_place(tmp_path):
    video = make_video(tmp_path / "a.mkv", 4, times=[3, 3.1, 3.2], audio=4)

    assert frames(cut(video, 2, 3.15)) == [(0, 3), (1.1, 3.1)]
    assert seconds(cut(video, 0, 1)) == pytest.approx([1, 1], abs=0.025)


def test_a_moment_may_cross_from_one_recording_to_the_next(tmp_path):
    parts = [make_video(tmp_path / f"{n}.ts", 2).read_bytes() for n in range(2)]
    (video := tmp_path / "joined.ts").write_bytes(b"".join(parts))

    assert frames(cut(video, 1.8, 2.2)) == [(0, 1.8), (0.1, 1.9), (0.2, 0), (0.3, 0.1)]


@pytest.mark.parametrize(("name", "delay"), [("a.mp4", 0), ("b.mkv", 1)])
def test_sound_is_stereo_and_in_step(tmp_path, name, delay):
    """A beep on the left begins as the frame of 2.0 s appears, even where the sound starts late."""
    beep = f"aevalsrc='sin(5000*t)*gte(t,{2 - delay})|0':d=3:s=44100"
    inputs = [
        "-i",
        make_video(tmp_path / "silent.mp4", 4),
        "-itsoffset",
        str(delay),
        "-f",
        "lavfi",
        "-i",
        beep,
    ]
    subprocess.run([get_ffmpeg_exe(), "-v", "error", *inputs, "-c:v", "copy", tmp_path / name], check=True)
    clip = cut(tmp_path / name, 0.55, 2.8)

    with av.open(clip) as container:
        sound = list(container.decode(audio=0))
    left, right = np.hstack([frame.to_ndarray() for frame in sound])
    shown = next(time for time, drawn in frames(clip) if drawn == 2)
    assert sound[0].time + np.argmax(abs(left) > 0.3) / 48_000 == pytest.approx(shown, abs=0.005)
    assert abs(right).max() < 0.01


def test_sound_alone_becomes_an_m4a(tmp_path):
    subprocess.run(
        [get_ffmpeg_exe(), "-v", "error", "-f", "lavfi", "-i", "sine=d=4", tmp_path / "a.flac"], check=True
    )
    clip = cut(tmp_path / "a.flac", 1, 3)

    assert clip.name == "01-a-0m01s.m4a"
    assert seconds(clip) == pytest.approx([2], abs=0.025)


@pytest.mark.parametrize(
    ("start", "end", "pad", "ends"),
    [
        (2, 2, 0, (1, 2.9)),
        (4, 4, 0, (3, 3.9)),
        (2, 2, 0.5, (1.5, 2.4)),
        (1, 3, 5, (0, 3.9)),
        (1, 1.1, 0, (1, 1)),
    ],
)
def test_an_instant_is_given_a_length_and_padding_stays_inside(tmp_path, start, end, pad, ends):
    shown = frames(cut(make_video(tmp_path / "a.mp4", 4), start, end, pad=pad))

    assert (shown[0][1], shown[-1][1]) == ends


def test_names_are_safe_and_never_collide(minute, tmp_path):
    videos = [tmp_path / "a" / "-$(講義) 'x'.mp4", tmp_path / "b" / "-$(講義) 'x'.mp4"]
    for video in videos:
        video.parent.mkdir()
        shutil.copy(minute, video)
    listed = [{"video": video, "start": 1, "end": 2, "note": "../../x"} for video in [*videos, videos[1]]]

    assert [file.name for file in export(listed, tmp_path / "clips")] == [
        "01-講義-x-0m01s.mp4",
        "02-講義-x-0m01s.mp4",
        "03-講義-x-0m01s.mp4",
    ]


def test_a_users_file_is_never_replaced_and_no_clip_is_cut_first(minute, tmp_path):
    listed = [{"video": minute, "start": start, "end": start + 1} for start in (1, 2)]
    first, second = export(listed, tmp_path / "clips")
    assert export(listed, tmp_path / "clips") == [first, second]

    first.unlink()
    second.write_bytes(b"graded")
    with pytest.raises(ValueError, match="add --force"):
        export(listed, tmp_path / "clips")
    assert (first.exists(), second.read_bytes()) == (False, b"graded")


def test_damage_is_said(tmp_path):
    video = make_video(tmp_path / "a.mp4", 20, format_options={"movflags": "+faststart"})
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 2 // 3])
    files = export([{"video": video, "start": start, "end": 20} for start in (0, 19)], tmp_path / "clips")

    assert files.warnings == [f"a.mp4 is damaged in moment {n}. That part is left out." for n in (1, 2)]
    assert len(files) == 1 and all(time == drawn for time, drawn in frames(files[0]))
