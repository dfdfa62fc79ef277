import io

import av
import numpy as np
import pytest
from PIL import Image

from support.videos import make_video, read_time
from videoloop.media.clips import Clip
from videoloop.media.frames.extract import frames_at
from videoloop.media.frames.shots import shot_index
from videoloop.media.speech.audio import RATE, AudioReader
from videoloop.media.video.probe import open_video

SOUND = {"audio": 3}
TALL = {"size": (128, 256)}
OTHER_STREAMS = {"format_options": {"mpegts_start_pid": "700"}}
VP9, MPEG2 = {"codec": "libvpx-vp9"}, {"codec": "mpeg2video", "fps": 25}
LIVE, FRAGMENTS = {"live": "1"}, {"movflags": "frag_keyframe+empty_moov+delay_moov"}
KINDS = {
    "restart.ts": (SOUND, SOUND),
    "earlier.ts": ({"start": 100}, {"start": 10}),
    "later.ts": (SOUND | {"start": 100}, SOUND | {"start": 500}),
    "much-later.ts": ({"start": 100}, {"start": 20_000}),
    "other-codec.ts": (SOUND, MPEG2),
    "other-streams.ts": (SOUND, SOUND | OTHER_STREAMS),
    "a.m2ts": ({}, {}),
    "a.mpg": (MPEG2 | SOUND, MPEG2 | SOUND),
    "a.vob": (MPEG2, MPEG2),
    "a.mp4": (SOUND, {"codec": "libx265"}),
    "fragments.mp4": ({"format_options": FRAGMENTS},) * 2,
    "a.mkv": (SOUND, SOUND),
    "live.webm": (VP9 | SOUND | {"format_options": LIVE},) * 2,
    "a.avi": (SOUND, SOUND),
    "a.ivf": (VP9, VP9),
    "a.nut": ({"b_frames": 0},) * 2,
    "a.flv": ({}, {}),
    "a.ogv": ({"codec": "libvpx", "audio_codec": "libopus"} | SOUND,) * 2,
}


def joined(path, *contents):
    path.write_bytes(b"".join(contents))
    return path


def tone(path, codec, rate, pitch):
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, rate=rate, layout="mono", bit_rate=64_000)
        samples = (8000 * np.sin(np.arange(4 * rate) * 2 * np.pi * pitch / rate)).astype(np.int16)
        frame = av.AudioFrame.from_ndarray(samples[None], format="s16", layout="mono")
        frame.sample_rate, frame.pts = rate, 0
        container.mux(stream.encode(frame) + stream.encode())
    return path.read_bytes()


def pitch_of(samples):
    return round(np.abs(np.fft.rfft(samples)).argmax() * RATE / len(samples), -1)


@pytest.mark.parametrize("name", KINDS)
def test_recordings_follow_each_other_on_one_clock(tmp_path, home, name):
    first = make_video(tmp_path / name, 3, **KINDS[name][0]).read_bytes()
    second = make_video(tmp_path / name, 3, **KINDS[name][1], **TALL).read_bytes()
    video = open_video(joined(tmp_path / name, first, second, first), home)
    result = frames_at(video, [7.5, 1.5, 4.5])

    assert (video.duration, video.missing) == (pytest.approx(9, abs=0.35), ())
    assert ([frame.time for frame in result.frames], result.problems) == ([7.5, 1.5, 4.5], [])
    assert [read_time(frame.jpeg) for frame in result.frames] == pytest.approx([1.4] * 3, abs=0.21)
    assert [Image.open(io.BytesIO(frame.jpeg)).width for frame in result.frames] == [192, 192, 128]
    assert all(Clip(video, None, 2.5, 3.5).jpegs(64))
    index = shot_index(video)
    assert index.times[-1] > 6 - 0.01 and (np.diff(index.times) > 0).all() and not index.damaged.any()
    if video.audio:
        with AudioReader(video, video.audio[0]) as reader:
            assert pitch_of(reader.read(7, 8).samples) == 430


@pytest.mark.parametrize(
    ("suffix", "codec", "rates"),
    [
        ("ogg", "libopus", (48_000, 16_000)),
        ("oga", "flac", (44_100, 16_000)),
        ("flac", "flac", (44_100, 16_000)),
        ("wav", "pcm_s16le", (44_100, 16_000)),
        ("aiff", "pcm_s16be", (44_100, 16_000)),
        ("mp3", "libmp3lame", (44_100, 16_000)),
        ("m4a", "aac", (44_100, 16_000)),
        ("aac", "aac", (44_100, 16_000)),
        ("wma", "wmav2", (44_100, 32_000)),
        ("ts", "aac", (48_000, 32_000)),
        ("ts", "ac3", (48_000, 32_000)),
    ],
)
def test_sound_follows_on(tmp_path, home, suffix, codec, rates):
    path = tmp_path / f"a.{suffix}"
    tones = [
        tone(path, codec, rate, pitch) for rate, pitch in zip(rates * 2, (300, 500, 700, 900), strict=True)
    ]
    video = open_video(joined(path, *tones), home)

    assert (video.duration, video.missing) == (pytest.approx(16, abs=0.3), ())
    with AudioReader(video, video.audio[0]) as reader:
        assert [pitch_of(reader.read(time, time + 2).samples) for time in (13, 1, 9, 5)] == [
            900,
            300,
            700,
            500,
        ]
        whole = reader.read(0, video.duration)
    assert [pitch_of(part) for part in np.array_split(whole.samples, 4)] == [300, 500, 700, 900]
    assert whole.gaps == []


def test_segments_of_one_recording_keep_their_clock(tmp_path, home):
    segments = [make_video(tmp_path / "a.ts", 2, start=start, audio=2).read_bytes() for start in (10, 12, 14)]
    video = open_video(joined(tmp_path / "a.ts", *segments), home)

    assert (video.joined, video.duration) == ((), pytest.approx(6, abs=0.07))


def test_a_recording_that_was_cut_off_inside_a_packet(tmp_path, home):
    whole = make_video(tmp_path / "a.ts", 3).read_bytes()
    video = open_video(joined(tmp_path / "a.ts", whole[:-50], whole), home)

    assert [read_time(frame.jpeg) for frame in frames_at(video, [1.05, 4.05]).frames] == [1, 1]


def test_a_recording_that_cannot_be_played_is_named_as_damage(tmp_path, home):
    whole = make_video(tmp_path / "a.mp4", 3).read_bytes()
    video = open_video(joined(tmp_path / "a.mp4", whole, whole[:2000]), home)

    assert (video.duration, video.missing) == (3, ((3, 3),))
    assert read_time(frames_at(video, [2]).frames[0].jpeg) == 2


def test_a_splice_at_which_the_sound_changes_clocks_after_the_picture(tmp_path, home):
    first, second = (
        make_video(tmp_path / "a.ts", 6, start=start, audio=6).read_bytes() for start in (900, 10)
    )
    packets = [first[at : at + 188] for at in range(0, len(first), 188)]
    last_sound = max(n for n, packet in enumerate(packets) if packet[1:3] == b"\x41\x01")
    content = (
        b"".join(packets[:last_sound]),
        second[: 4 * 188],
        b"".join(packets[last_sound : last_sound + 1]),
    )
    video = open_video(joined(tmp_path / "a.ts", *content, second[4 * 188 :]), home)

    assert video.duration == pytest.approx(12, abs=0.7)
    assert [read_time(frame.jpeg) for frame in frames_at(video, [3, 10]).frames] == pytest.approx(
        [3, 4], abs=0.7
    )
