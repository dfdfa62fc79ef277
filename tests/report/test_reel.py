"""The reel and the page's clips show the cited moments, with their sound."""

import io
import json
import shutil
import wave

import av
import numpy as np
import pytest

from support import videos
from support.script import Script, answer, call
from support.videos import make_video, read_time
from videoloop import RunFailed
from videoloop.media.video.probe import open_video
from videoloop.report import lettering, reel, scenes
from videoloop.report.lettering import Lettering

# A burst, a long still and a burst again.
UNEVEN = [n / 20 for n in range(60)] + [5, 9] + [10 + n / 8 for n in range(48)]
EVEN = [n / 10 for n in range(160)]
BEEPS = (3.5, 11.25)
SOURCES = {
    "variable.mkv": {"times": UNEVEN},
    "rotated.mp4": {"rotation": 90, "size": (108, 192)},
    "late.ts": {"start": 600},
}


@pytest.fixture(autouse=True)
def small(monkeypatch):
    """A reel the size of its source is quick to encode, and has no bars at its sides."""
    for name, value in {"SMALLEST_SIDE": 192, "NARROWEST": 0, "LOWEST": 108}.items():
        monkeypatch.setattr(scenes, name, value)


@pytest.fixture
def beeping(monkeypatch):
    """In place of the generated videos' steady tone."""

    def beeps(container, codec, seconds, start):
        stream, time = (
            container.add_stream("aac", rate=48_000, layout="mono"),
            np.arange(seconds * 48_000) / 48_000,
        )
        wave = np.sin(time * 6000) * sum((beep <= time) & (time < beep + 0.2) for beep in BEEPS) / 2
        frame = av.AudioFrame.from_ndarray(wave[None].astype(np.float32), format="fltp", layout="mono")
        frame.sample_rate, frame.pts = 48_000, start * 48_000
        return stream.encode(frame) + stream.encode()

    monkeypatch.setattr(videos, "_tone", beeps)


def times_shown(container, height, since=0):
    """What each frame has drawn in it, by when it is played."""
    container.seek(0)
    shown = {}
    for frame in container.decode(video=0):
        if frame.time >= since:
            frame.to_image().crop((0, 0, frame.width, height)).save(image := io.BytesIO(), "BMP")
            shown[frame.time - since] = read_time(image.getvalue())
    return shown


def beeps_heard(container):
    container.seek(0)
    frames = list(container.decode(audio=0))
    loud = np.flatnonzero(np.abs(np.concatenate([frame.to_ndarray()[0] for frame in frames])) > 0.2)
    return list(frames[0].time + loud[np.diff(loud, prepend=-(10**6)) > 4000] / frames[0].sample_rate)


def captions_of(container):
    return [(p.pts * p.time_base, bytes(p)[2:].decode()) for p in container.demux(subtitles=0) if p.size > 2]


@pytest.mark.parametrize("name", SOURCES)
def test_every_frame_and_sound_is_at_its_time(name, beeping, play, command, report, tmp_path):

    shape = SOURCES[name]
    video = make_video(tmp_path / name, 16, audio=16, **shape)
    # Sound that starts a little before the picture moves the player's zero.
    lead = open_video(video, tmp_path).picture.start
    play(Script([answer("Yes", (10, 14), (2, 6))]), video=video, run_id="r")
    assert command("reel", "r").exit_code == 0

    def on_screen(time):
        return max(shown for shown in shape.get("times", EVEN) if shown + lead <= time + 0.0007)

    height = shape.get("size", (192, 108))[1]
    with av.open(tmp_path / "r-reel.mp4") as container:
        shown = times_shown(container, height, since=3)
        assert len(shown) == 8 * container.streams.video[0].average_rate
        assert shown == {at: on_screen(10 + at if at < 4 else at - 2) for at in shown}
        assert beeps_heard(container) == pytest.approx([4.25 + lead, 8.5 + lead], abs=0.01)
    clip = report("r").clips()[0]
    shown = times_shown(clip, height)
    assert shown == {at: on_screen(10 + at) for at in shown}
    assert beeps_heard(clip) == pytest.approx([1.25 + lead], abs=0.01)


def test_captions_are_also_a_text_track_and_undrawable_ones_are_announced(play, command, monkeypatch):
    monkeypatch.setattr(lettering, "FONT_FILES", ())
    note = "渡轮九点开 <b>{\\an8}</b>"
    play(
        Script([call("answer", answer="九点", evidence=[{"start": 50, "end": 52, "note": note}])]), run_id="r"
    )

    written = json.loads(command("reel", "r", "--json").stdout)
    assert written["notes"] == [
        "No font here can draw some of the text. Turn on the reel's subtitles to read it."
    ]
    with av.open(written["path"]) as container:
        assert container.streams.subtitles[0].codec_context.extradata
        assert captions_of(container) == [(0, "What happens?\n九点"), (3, f"0:50 {note}")]
    assert Lettering.of(note, 20, 900, 1).lines == ["[...] <b>{\\an8}</b>"]


def test_a_caption_wraps_within_its_box():
    for text in ("ferry " * 200, "f" * 5000):
        wrapped = Lettering.of(text, 20, 300, 2)
        assert len(wrapped.lines) == 2 and wrapped.lines[1].endswith("...") and wrapped.legible
        assert 200 < max(map(wrapped.font.getlength, wrapped.lines)) <= 300


def test_a_reel_keeps_to_its_limits_and_says_what_it_left_out(play, command, monkeypatch, cite_past_the_end):
    monkeypatch.setattr(reel, "MAX_MOMENTS", 2)
    cite_past_the_end(play(Script([answer("Yes", (0, 60), (60, 60), (5, 6))]), run_id="r"), 0)

    written = json.loads(command("reel", "r", "--json").stdout)
    assert written["notes"] == [
        "Left out 1 moment past the end of the video.",
        "Only the first 2 of 3 moments are in the reel.",
        "Cut 1 long moment to 15 s.",
    ]
    with av.open(written["path"]) as container:
        assert list(times_shown(container, 108, since=18).values())[::119] == [56, 59.8]


def test_a_sound_file_shorter_than_a_moment_makes_a_reel(play, command, tmp_path):
    with wave.open(str(tmp_path / "call.wav"), "w") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16_000) + bytes(range(256)) * 30)
    play(Script([answer("A hum", (1, 1.4))]), video=tmp_path / "call.wav", run_id="r")

    with av.open(command("reel", "r").stdout.strip()) as container:
        assert container.duration == pytest.approx(5e6, abs=1e5)
        assert beeps_heard(container) == pytest.approx([4], abs=0.01)


def test_with_nothing_to_cut_the_message_says_why(play, command, minute, tmp_path, cite_past_the_end):
    video = shutil.copy(minute, tmp_path / "v.mp4")
    play(Script([answer("Yes")]), run_id="bare")
    cite_past_the_end(play(Script([answer("Yes")]), run_id="late"), 0)
    play(Script([answer("Yes", (1, 2))]), video=video, run_id="moved")
    with pytest.raises(RunFailed):
        play(Script([]), run_id="failed")
    video.unlink()

    reasons = {
        "bare": "cites no moment",
        "late": "past the end",
        "moved": "--video",
        "failed": "no answer yet",
    }
    for run_id, reason in reasons.items():
        refused = command("reel", run_id)
        assert refused.exit_code == 1 and reason in refused.stderr
    assert not list(tmp_path.glob("*.mp4"))
