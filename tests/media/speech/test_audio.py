import wave

import numpy as np
import pytest

from support.speech import ffmpeg
from videoloop.media.speech.audio import RATE, AudioReader
from videoloop.media.video.probe import open_video

PICTURE = ["-f", "lavfi", "-i", "color=s=32x32:r=10:d=40"]
# A beep fills the first half second of every tenth second, from 3 s on.
BEEPS = "aevalsrc='0.5*sin(2*PI*440*t)*between(mod(t,10),3,3.5)':s=24000"


def beeps(seconds=40):
    return ["-f", "lavfi", "-i", f"{BEEPS}:d={seconds}"]


def read(path, *ranges):
    video = open_video(path, path.parent / "cache")
    with AudioReader(video, video.audio[0]) as audio:
        return [audio.read(start, end) for start, end in ranges]


def beep(sound):
    loud = np.flatnonzero(np.abs(sound.samples) > 0.15)
    return pytest.approx((sound.start + loud[0] / RATE, sound.start + loud[-1] / RATE), abs=0.1)


def gaps(sound):
    return [(round(gap.start), round(gap.end), gap.damaged) for gap in sound.gaps]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", PICTURE),
        ("surround.mov", [*PICTURE, "-c:a", "ac3", "-ac", 6, "-ar", 32000]),
        ("late.mkv", [*PICTURE, "-c:a", "flac", "-output_ts_offset", 500]),
        ("one-keyframe.mkv", [*PICTURE, "-g", 1000]),
        ("headless.webm", [*PICTURE, "-live", 1]),
        ("a.avi", PICTURE),
        ("late-picture.mkv", ["-itsoffset", 35, *PICTURE, "-fps_mode", "passthrough"]),
        ("late.ts", [*PICTURE, "-g", 25, "-output_ts_offset", 500]),
        ("a.mp3", ["-q:a", 5]),
        ("opposed-sides.wav", ["-af", "pan=stereo|c0=c0|c1=-1*c0"]),
        ("a.aac", []),
    ],
)
def test_ranges_read_in_any_order_are_on_the_players_clock(tmp_path, name, options):
    ffmpeg(*beeps(), *options, tmp_path / name)
    starts = (30, 0, 20, 10)
    for start, sound in zip(starts, read(tmp_path / name, *[(s, s + 9.5) for s in starts]), strict=True):
        assert beep(sound) == (start + 3, start + 3.5)
        assert (len(sound.samples), sound.gaps) == (9.5 * RATE, [])


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_audio_that_starts_late_and_ends_early_keeps_its_times(tmp_path, name):
    ffmpeg(*PICTURE, "-itsoffset", 12, *beeps(8), tmp_path / name)
    before, after, later, whole = read(tmp_path / name, (0, 5), (25, 30), (30, 40), (0, 40))
    assert beep(whole) == (15, 15.5)
    assert gaps(whole) == [(0, 12, False), (20, 40, False)]
    assert gaps(before) + gaps(after) + gaps(later) == [(0, 5, False), (25, 30, False), (30, 40, False)]


def test_a_hole_in_the_track_does_not_shift_what_follows(tmp_path):
    ffmpeg(*PICTURE, *beeps(), "-af", "aselect='not(between(t,1,20))'", "-c:a", "flac", tmp_path / "a.mkv")
    (sound,) = read(tmp_path / "a.mkv", (0, 30))
    assert (beep(sound), gaps(sound)) == ((23, 23.5), [(1, 20, False)])


def test_a_change_of_sample_rate_and_channels_is_followed(tmp_path):
    ffmpeg(*beeps(10), "-c:a", "mp2", tmp_path / "1.ts")
    ffmpeg(*beeps(10), "-c:a", "mp2", "-ar", 48000, "-ac", 2, "-output_ts_offset", 10, tmp_path / "2.ts")
    (tmp_path / "a.ts").write_bytes((tmp_path / "1.ts").read_bytes() + (tmp_path / "2.ts").read_bytes())
    (sound,) = read(tmp_path / "a.ts", (5, 19))
    assert (beep(sound), gaps(sound)) == ((13, 13.5), [])


def test_damage_is_named_and_the_sound_after_it_keeps_its_time(tmp_path):
    path = tmp_path / "a.mp4"
    ffmpeg(*beeps(), "-c:a", "ac3", "-ar", 32000, path)
    content = bytearray(path.read_bytes())
    quarter = len(content) // 4
    content[quarter : 2 * quarter] = bytes(quarter)
    path.write_bytes(content)
    (sound,) = read(path, (5, 30))
    assert (beep(sound), gaps(sound)) == ((23, 23.5), [(10, 20, True)])


@pytest.mark.parametrize("name", ["a.avi", "a.mkv", "a.ts"])
def test_a_lost_stretch_of_the_file_does_not_shift_the_sound_after_it(tmp_path, name):
    path = tmp_path / name
    ffmpeg(*beeps(), *PICTURE, "-r", 25, "-g", 25, "-c:a", "mp2", path)
    content = bytearray(path.read_bytes())
    quarter = len(content) // 4
    content[quarter : 2 * quarter] = np.random.default_rng(0).bytes(quarter)
    path.write_bytes(content)
    (sound,) = read(path, (5, 30))
    assert beep(sound) == (23, 23.5)
    assert gaps(sound) == [(pytest.approx(10, abs=2), pytest.approx(20, abs=2), True)]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_truncated_file_gives_what_it_holds(tmp_path, name):
    path = tmp_path / name
    ffmpeg(*beeps(), *PICTURE, "-c:a", "ac3", "-ar", 32000, "-movflags", "faststart", path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    sound, beyond = read(path, (10, 30), (30, 40))
    assert beep(sound) == (13, 13.5)
    assert gaps(sound) + gaps(beyond) == [(pytest.approx(20, abs=1), 30, True), (30, 40, True)]


def test_a_codec_that_cannot_be_decoded_is_not_taken_for_silence(tmp_path):
    path = tmp_path / "a.mkv"
    ffmpeg(*beeps(), *PICTURE, "-c:a", "flac", path)
    path.write_bytes(path.read_bytes().replace(b"A_FLAC", b"A_WHAT"))
    assert gaps(read(path, (0, 10))[0]) == [(0, 10, True)]


def tone(hertz, level):
    return level * np.sin(2 * np.pi * hertz * np.arange(3 * RATE) / RATE)


def level_of(hertz, sound):
    return 2 * np.abs(np.fft.rfft(sound.samples))[3 * hertz] / len(sound.samples)


def save_channels(path, channels):
    with wave.open(str(path), "wb") as file:
        file.setparams((len(channels), 2, RATE, 0, "NONE", ""))
        file.writeframes((np.transpose(channels) * 32767).astype("<i2").tobytes())
    return path


@pytest.mark.parametrize(
    "shares",
    [
        [0, 1],
        [1, 1],
        [1, -0.5],
        [1, -0.5, -0.5],
        [0, 0, 1, -1],
        [0, 0, 0, 1, 0, 0],
        [0] * 8 + [1],
        [0] * 59 + [1],
        [1, -1] * 64,
    ],
    ids=len,
)
def test_a_sound_keeps_its_level_on_whichever_channels_it_is(tmp_path, shares):
    path = save_channels(tmp_path / "a.wav", np.outer(shares, tone(440, 0.4)))
    assert level_of(440, *read(path, (0, 3))) == pytest.approx(0.4, abs=0.01)


def test_opposed_channels_are_heard_beside_a_louder_one(tmp_path):
    path = save_channels(tmp_path / "a.wav", [tone(100, 0.8), tone(440, 0.1), tone(440, -0.1)])
    (sound,) = read(path, (0, 3))
    assert (level_of(100, sound), level_of(440, sound)) == pytest.approx((0.78, 0.19), abs=0.01)


@pytest.mark.parametrize(
    ("name", "layout", "codec"),
    [
        ("a.wav", "stereo", "pcm_u8"),
        ("a.wav", "22.2", "pcm_s24le"),
        ("a.wav", "TFL+TBR", "pcm_s64le"),
        ("a.caf", "octagonal", "pcm_f64le"),
        ("a.wv", "hexadecagonal", "wavpack"),
        ("a.m4a", "7.1", "aac"),
    ],
)
def test_any_layout_and_sample_format_is_mixed(tmp_path, name, layout, codec):
    mono = save_channels(tmp_path / "mono.wav", [tone(440, 0.4)])
    ffmpeg("-i", mono, "-af", f"pan={layout}|c1=c0", "-c:a", codec, tmp_path / name)
    (sound,) = read(tmp_path / name, (0, 3))
    assert (level_of(440, sound), sound.samples.mean()) == pytest.approx((0.4, 0), abs=0.02)
