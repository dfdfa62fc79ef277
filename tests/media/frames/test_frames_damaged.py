import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.videos import make_video, read_time
from videoloop.errors import InputError
from videoloop.media.frames.extract import frames_at
from videoloop.media.frames.sampling import frames_distinct, frames_spread
from videoloop.media.video.probe import open_video

KINDS = {
    "a.mp4": {"format_options": {"movflags": "faststart"}, "audio": 30},
    "a.mkv": {"audio": 30},
    "a.webm": {"codec": "libvpx-vp9"},
    "h264.avi": {},
    "mpeg4.avi": {"codec": "mpeg4", "b_frames": 0, "audio": 30},
    "silent.ts": {},
    "sound.ts": {"audio": 30, "start": 10},
}
TIMES = [n / 2 + 0.08 for n in range(60)]


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    return {name: make_video(folder / name, 30, **options).read_bytes() for name, options in KINDS.items()}


def opened(content, folder, name):
    (folder / name).write_bytes(content)
    return open_video(folder / name, folder / "cache")


def named_range(result):
    ranges = [re.search(r"damaged or incomplete from (\S+) s to (\S+) s", text) for text in result.problems]
    return min(float(found[1]) for found in ranges), max(float(found[2]) for found in ranges)


def assert_right(result):
    assert result.frames
    for frame in result.frames:
        assert 0 <= frame.time - read_time(frame.jpeg) < 0.1 + 1e-6


def assert_all_but(video, start, end):
    exact = frames_at(video, TIMES)
    named = named_range(exact)
    assert named[0] == pytest.approx(start, abs=1.6)
    assert end - 1 <= named[1] <= end + 2.1  # The picture returns with the next keyframe.
    assert {frame.time for frame in exact.frames} >= {t for t in TIMES if not named[0] <= t < named[1]}
    assert_right(exact)
    for result in frames_spread(video, 0, 30, 10), frames_distinct(video, 0, 30, 6):
        assert named_range(result) == pytest.approx(named, abs=1)
        assert_right(result)


@pytest.mark.parametrize("name", [name for name in KINDS if not name.endswith(".ts")])
def test_a_truncated_file_gives_its_first_half_and_names_the_rest(originals, tmp_path, name):
    video = opened(originals[name][: len(originals[name]) // 2], tmp_path, name)

    assert video.missing == ((pytest.approx(15, abs=1.5), video.duration),)
    assert_all_but(video, 15, 30)


def test_a_truncated_transport_stream_just_ends_early(originals, tmp_path):
    video = opened(originals["silent.ts"][: len(originals["silent.ts"]) // 2], tmp_path, "a.ts")
    result = frames_at(video, [5, 20])

    assert video.duration == pytest.approx(15, abs=1)
    assert [read_time(frame.jpeg) for frame in result.frames] == [5]
    assert "past the end" in result.problems[0]


@pytest.mark.parametrize("filler", [bytes, random.Random(0).randbytes], ids=["zeros", "noise"])
@pytest.mark.parametrize("name", KINDS)
def test_damage_in_the_middle_is_named_and_later_frames_keep_their_times(originals, tmp_path, name, filler):
    content = originals[name]
    first, last = len(content) * 2 // 5, len(content) * 3 // 5

    assert_all_but(opened(content[:first] + filler(last - first) + content[last:], tmp_path, name), 12, 18)


def test_a_broadcast_goes_on_after_more_rubbish_than_its_reader_skips_at_once(originals, tmp_path):
    content, fifth = originals["sound.ts"], len(originals["sound.ts"]) // 5 // 188 * 188

    assert_all_but(
        opened(content[: 2 * fifth] + bytes(188 * 2000) + content[3 * fifth :], tmp_path, "a.ts"), 12, 18
    )


@pytest.mark.parametrize("name", ["silent.ts", "sound.ts"])
def test_a_dropout_in_a_broadcast(originals, tmp_path, name):
    content, fifth = originals[name], len(originals[name]) // 5 // 188 * 188

    assert_all_but(opened(content[: 2 * fifth] + content[3 * fifth :], tmp_path, name), 12, 18)


def test_damage_among_recovery_points_ends_when_the_picture_has_recovered(tmp_path):
    options = {"codec_options": {"x264-params": "intra-refresh=1"}, "b_frames": 0}
    content = make_video(
        tmp_path / "in.mp4", 30, **options, format_options={"movflags": "faststart"}
    ).read_bytes()
    first, last = len(content) * 9 // 20, len(content) * 10 // 20
    result = frames_at(
        opened(content[:first] + bytes(last - first) + content[last:], tmp_path, "a.mp4"), TIMES
    )

    start, end = named_range(result)
    assert 11 < start < end < 19
    assert {frame.time for frame in result.frames} == {t for t in TIMES if not start <= t < end}
    assert_right(result)


@settings(max_examples=80)
@given(st.sampled_from(list(KINDS)), st.floats(0, 1), st.integers(1, 4000), st.booleans())
def test_any_damage_gives_frames_or_a_message(originals, tmp_path_factory, name, where, length, cut):
    content = originals[name]
    first = int(where**3 * len(content))  # Mostly in the header.
    rest = b"" if cut else random.Random(length).randbytes(length) + content[first + length :]
    try:
        video = opened(content[:first] + rest, tmp_path_factory.mktemp("damaged"), name)
    except InputError as error:
        assert name in str(error)
        return
    for result in frames_at(video, [0, 7, 29]), frames_distinct(video, 0, 30, 3):
        assert len(result.frames) == 3 or result.problems
