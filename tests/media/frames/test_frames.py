import io
import math
import random
import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from support.videos import make_video, read_time, remuxed
from videoloop.errors import InputError
from videoloop.media.frames.extract import frames_at
from videoloop.media.frames.sampling import frames_spread
from videoloop.media.frames.shots import shot_index
from videoloop.media.video.probe import open_video

VP9, AV1, HEVC = {"codec": "libvpx-vp9"}, {"codec": "libsvtav1"}, {"codec": "libx265"}
TEN_BIT = {"pix_fmt": "yuv420p10le"}
INTRA_REFRESH = {"codec_options": {"x264-params": "intra-refresh=1"}}
KINDS = {
    "h264.mp4": {"audio": 8},
    "h264.mov": {},
    "h264.mkv": {"audio": 8},
    "h264.avi": {"audio": 8},
    "h264.ts": {},
    "h264.flv": {},
    "hevc.mp4": HEVC,
    "hevc.ts": HEVC,
    "vp9.webm": VP9 | {"audio": 8},
    "av1.mkv": AV1,
    "av1.mp4": AV1 | TEN_BIT,
    "h264-10-bit.mkv": TEN_BIT,
    "hevc-10-bit.mov": HEVC | TEN_BIT,
    "mpeg4.avi": {"codec": "mpeg4", "b_frames": 0},
    "mpeg2.ts": {"codec": "mpeg2video"},
    "mpeg2.mpg": {"codec": "mpeg2video", "fps": 25},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
    "prores.mov": {"codec": "prores_ks", "pix_fmt": "yuv422p10le"},
    "open-gop.mp4": {"codec_options": {"x264-params": "open-gop=1"}},
    "open-gop.ts": {"codec_options": {"x264-params": "open-gop=1"}},
    "intra-refresh.mp4": INTRA_REFRESH | {"b_frames": 0},
    "intra-refresh.mkv": INTRA_REFRESH | {"gop": 5},
    "intra-refresh.ts": INTRA_REFRESH,
    "intra-refresh.flv": INTRA_REFRESH,
    "intra-refresh.avi": INTRA_REFRESH,
    "open-gop.avi": {"codec_options": {"x264-params": "open-gop=1"}},
    "interlaced.ts": {"codec_options": {"x264-params": "tff=1"}},
    "one-keyframe.mp4": {"gop": 9999},
    "one-keyframe.ts": {"gop": 9999},
    "all-keyframes.mkv": {"gop": 1},
    "late-start.mp4": {"start": 30},
    "late-start.mkv": {"start": 30},
    "late-start.ts": {"start": 5000},
    "clock-wraps.ts": {"start": 95_440},
    "ntsc.mkv": {"fps": Fraction(30000, 1001)},
}


def drawn(result):
    return [read_time(frame.jpeg) for frame in result.frames]


def labels(result):
    return [frame.time for frame in result.frames]


def picture(frame):
    return Image.open(io.BytesIO(frame.jpeg))


@pytest.fixture
def video_of(tmp_path, home):
    return lambda name, *args, **options: open_video(make_video(tmp_path / name, *args, **options), home)


@pytest.mark.parametrize("name", KINDS)
def test_gives_the_frame_on_screen(video_of, name):
    video, fps = video_of(name, 8, **KINDS[name]), KINDS[name].get("fps", 10)
    random_times = [round(random.Random(n).uniform(0, 7.9), 2) + 0.005 for n in range(12)]

    assert video.duration == pytest.approx(8, abs=0.07)
    assert video.missing == ()
    for times in [*random_times, 0, 1.95, 2.003, 7.95, 2.003], [7.95], [3.95], [0], [6.003]:
        result = frames_at(video, times)
        assert (labels(result), result.problems) == (times, [])
        assert drawn(result) == pytest.approx([math.floor(time * fps) / fps for time in times], abs=1e-3)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_a_slide_at_a_variable_rate_is_labelled_with_the_time_asked(video_of, name):
    video = video_of(name, 60, times=[0, 0.1, 0.2, 20, 40, 40.04, 40.3, 59, 59.9], gop=4)
    result = frames_at(video, [0.15, 19.9, 39.5, 40, 50, 59.9])

    assert (labels(result), result.problems) == ([0.15, 19.9, 39.5, 40, 50, 59.9], [])
    assert drawn(result) == [0.1, 0.2, 20, 40, 40.3, 59.9]


def test_frames_shown_after_the_end_that_an_mp4_header_states(video_of):
    assert drawn(frames_at(video_of("a.mp4", 8, times=[0, 0.1, 0.2, 3, 3.1, 6]), [5, 6])) == [3.1, 6]


def test_far_from_the_only_keyframe(video_of):
    video = video_of("a.mp4", 250, gop=9999, size=(96, 48))
    times = [0.5, 99.8, 99.9, 100, 100.1, 249.9]

    assert drawn(frames_at(video, times)) == times


def test_a_clip_trimmed_without_encoding_starts_at_its_edit(video_of):
    video = video_of("a.mp4", 6, start=-1.5)

    assert video.duration == 4.5
    assert drawn(frames_at(video, [0, 0.3, 3])) == [1.5, 1.8, 4.5]


@pytest.mark.parametrize(
    ("edits", "edited", "shown"),
    [
        ([(0, 6)], False, [0, 1, 2.5, 5.9]),
        ([(0, 3)], True, [0, 1, 2.5, 2.9]),
        ([(0, 5.9)], True, [0, 1, 2.5, 5.8]),
        ([(0.5, 5.5)], True, [0.5, 1.5, 3, 5.9]),
        ([(0, 2), (4, 2)], True, [0, 1, 4.5, 5.9]),
        ([(0, 2), (0, 2), (4, 2)], True, [0, 1, 0.5, 5.9]),
    ],
)
def test_an_edit_list_is_followed_wherever_it_cuts(tmp_path, home, edits, edited, shown):
    video = open_video(with_edits(make_video(tmp_path / "a.mp4", 6, b_frames=0), edits), home)

    assert video.picture.edited == edited
    assert drawn(frames_at(video, [0, 1, 2.5, video.duration])) == shown


def with_edits(path, edits):
    """Replaces the edit list by these starts and lengths. The header comes last, so no packet moves."""
    content = bytearray(path.read_bytes())
    scale, tick = (
        struct.unpack_from(">I", content, content.rindex(box) + 16)[0] for box in (b"mvhd", b"mdhd")
    )
    entries = b"".join(struct.pack(">3I", round(n * scale), round(t * tick), 1 << 16) for t, n in edits)
    at = content.rindex(b"elst") + 8
    content[at : at + 16] = len(edits).to_bytes(4) + entries
    for box in b"moov", b"trak", b"edts", b"elst":
        at = content.rindex(box) - 4
        content[at : at + 4] = (int.from_bytes(content[at : at + 4]) + len(entries) - 12).to_bytes(4)
    path.write_bytes(content)
    return path


def test_a_packet_that_says_the_same_again(tmp_path, home):
    source = make_video(tmp_path / "in.avi", 2, codec="mpeg4", b_frames=0)
    with av.open(source) as old, av.open(tmp_path / "a.avi", "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in list(old.demux())[:-1]:
            not_coded = b"\0\0\1\xb6" + (0b01_0_1_0101_1_0_011111).to_bytes(2)
            copy = av.Packet(not_coded if packet.dts == 5 else bytes(packet))
            copy.stream, copy.time_base, copy.is_keyframe = stream, packet.time_base, packet.is_keyframe
            copy.pts = copy.dts = packet.dts
            new.mux(copy)

    assert drawn(frames_at(open_video(tmp_path / "a.avi", home), [0.5])) == [0.4]


def red_top_left(image, time):
    image.paste("red", (0, 0, image.width // 2, image.height // 2))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mov", {"rotation": 90, "size": (192, 320)}),
        ("a.mp4", {"rotation": -90, "size": (192, 320)}),
        ("a.mp4", {"rotation": 180, "size": (320, 192)}),
        ("a.mkv", {"rotation": 90, "size": (192, 320)}),
        ("a.mp4", {"mirrored": True, "size": (320, 192)}),
        ("a.mp4", {"mirrored": True, "rotation": 90, "size": (192, 320)}),
        ("a.mp4", {"pixel_aspect": Fraction(4, 3), "size": (320, 192)}),
        ("a.mkv", {"pixel_aspect": Fraction(2, 3), "size": (320, 192)}),
    ],
)
def test_is_upright_and_in_proportion(video_of, name, options):
    video = video_of(name, 1, paint=red_top_left, **options)
    (whole,) = frames_at(video, [0.5]).frames
    (corner,) = frames_at(video, [0.5], crop=(0, 0.25, 0.25, 0.5)).frames

    assert picture(whole).size == (video.picture.width, video.picture.height) == options["size"]
    assert read_time(whole.jpeg) == 0.5
    assert picture(corner).size == tuple(side // 4 for side in options["size"])
    assert np.mean(picture(corner), axis=(0, 1)) == pytest.approx([255, 0, 0], abs=12)


def test_crops_before_it_scales(video_of):
    def fine_stripes(image, time):
        for x in range(0, image.width, 2):
            image.paste("white", (x, 0, x + 1, image.height))

    video = video_of("a.mp4", 0.2, size=(1280, 720), paint=fine_stripes)
    (whole,) = frames_at(video, [0], max_side=128).frames
    (detail,) = frames_at(video, [0], max_side=128, crop=(0.5, 0.5, 0.6, 0.6)).frames

    assert picture(whole).size == picture(detail).size == (128, 72)
    assert np.std(np.asarray(picture(whole))[20:]) < 5 < 60 < np.std(picture(detail))


@pytest.mark.parametrize("crop", [(0.5, 0, 0.5, 1), (0, 0, 640, 360), (-0.1, 0, 1, 1), (0, math.nan, 1, 1)])
def test_refuses_a_crop_that_is_no_region(video_of, crop):
    with pytest.raises(InputError, match="fractions from 0 to 1"):
        frames_at(video_of("a.mp4", 1), [0], crop=crop)


def test_times_outside_the_video_are_reported(video_of):
    result = frames_at(video_of("a.mp4", 4), [1, 4, 4.5, 1e30, math.inf, -1])

    assert labels(result) == drawn(result) == [1, 3.9]
    assert result.problems == [
        "No frame at 4.5, 1e+30, inf s: that is past the end of the video, which lasts 4 s.",
        "No frame at -1 s: the video starts at 0 s.",
    ]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_sound_before_and_after_the_picture(video_of, name):
    video = video_of(name, 6, times=[3 + n / 10 for n in range(30)], audio=10)
    result = frames_at(video, [1, 2.9, 4, 9])

    assert labels(result) == drawn(result) == [3, 4, 5.9]
    assert result.problems == [
        "No frame at 1 s: the picture only starts at 3 s.",
        "The picture ends at 6 s and only sound follows.",
    ]


def test_decoding_has_a_deadline(video_of):
    result = frames_at(video_of("a.mp4", 4), [1, 3], timeout=0)

    assert result.frames == []
    assert result.problems == ["No frame at 1, 3 s: decoding was stopped after 0 s; ask for fewer frames."]


@pytest.mark.parametrize("name", ["intra-refresh.mp4", "intra-refresh.ts"])
def test_recovery_points_serve_a_spread_and_the_shot_index(video_of, name):
    video = video_of(name, 20, **KINDS[name])
    spread = frames_spread(video, 0, 20, 4)

    assert (len(spread.frames), spread.problems) == (4, [])
    assert drawn(spread) == pytest.approx(labels(spread), abs=0.1)
    assert not shot_index(video).damaged.any()


def test_a_recording_that_starts_at_a_recovery_point_lacks_only_its_first_frames(tmp_path, home):
    whole = make_video(tmp_path / "in.ts", 10, **KINDS["intra-refresh.mp4"])
    result = frames_at(open_video(remuxed(whole, tmp_path / "a.ts", skip=20), home), [0.2, 2.2, 4.2])

    assert drawn(result) == [4.2, 6.2]
    assert result.problems == ["No frame at 0.2 s: the file is damaged or incomplete from 0.2 s to 1 s."]


def test_no_recovery_point_gives_a_garbled_frame(video_of):
    """At 8 s and 16 s this stream's count of frames wraps round to zero."""
    video, times = video_of("a.mp4", 20, **KINDS["intra-refresh.mp4"]), [7.5, 9.5, 10.1, 17.2, 18.5]

    assert [drawn(frames_at(video, [time])) for time in times] == [[time] for time in times]
