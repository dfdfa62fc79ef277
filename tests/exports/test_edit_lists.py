"""Each list is read back, by OpenTimelineIO's adapters where they can count at the rate."""

import subprocess
from fractions import Fraction
from urllib.parse import unquote
from xml.etree import ElementTree

import opentimelineio as otio
import pytest
from imageio_ffmpeg import get_ffmpeg_exe

from support.videos import make_video
from videoloop import export

NTSC = Fraction(30_000, 1001)
NOTE = "Tom's <b>café</b> & 講義\n002  AX  V  C"


@pytest.fixture(scope="module")
def shot(tmp_path_factory):
    def shoot(name, fps=25, timecode=None, seconds=4, audio=True):
        folder = tmp_path_factory.mktemp("card")
        plain = make_video(
            folder / "plain.mov", seconds, fps=fps, size=(32, 18), timed=False, audio=seconds * audio
        )
        stamp = ["-timecode", timecode] if timecode else []
        subprocess.run(
            [get_ffmpeg_exe(), "-v", "error", "-i", plain, "-c", "copy", *stamp, folder / name], check=True
        )
        return folder / name

    return shoot


def write(folder, suffix, *moments):
    listed = [{"video": video, "start": start, "end": end, "note": NOTE} for video, start, end in moments]
    return export(listed, folder / f"cut{suffix}")


def read(file, rate=25):
    options = {".edl": {"rate": float(rate)}, ".fcpxml": {"adapter_name": "fcpx_xml"}}.get(file.suffix, {})
    found = otio.adapters.read_from_file(str(file), **options)
    return found if isinstance(found, otio.schema.Timeline) else found.find_children(otio.schema.Timeline)[0]


def cuts(track):
    return [
        (clip.source_range.start_time.value, clip.source_range.duration.value) for clip in track.find_clips()
    ]


@pytest.mark.parametrize("suffix", [".otio", ".edl", ".xml", ".fcpxml"])
def test_it_points_at_the_originals_from_the_cameras_timecode(shot, tmp_path, suffix):
    one, other = shot("it's A&B 講.mov", timecode="10:00:00:00"), shot("it's A&B 講.mov")
    (file,) = write(tmp_path, suffix, (one, 1, 2), (other, 0.52, 3), (one, 1.5, 4))
    timeline = read(file)
    clips = timeline.video_tracks()[0].find_clips()

    assert cuts(timeline.video_tracks()[0]) == [(900_025, 25), (13, 62), (900_037, 63)]
    assert [unquote(clip.media_reference.target_url) for clip in clips] == [
        f"file://{v}" for v in (one, other, one)
    ]
    assert [marker.name for marker in clips[0].markers] == [NOTE.replace("\n", " ").replace("  ", " ")]
    assert timeline.duration().to_seconds() == 6
    if suffix != ".fcpxml":  # There one clip holds both.
        assert cuts(timeline.audio_tracks()[0]) == cuts(timeline.video_tracks()[0])


@pytest.mark.parametrize(
    ("timecode", "mode", "source", "first"),
    [
        ("00:00:59;00", "DROP", "00:01:00;02 00:01:01;02", 1800),
        ("00:00:59:00", "NON-DROP", "00:01:00:00 00:01:01:00", 1800),
        (None, "DROP", "00:00:01;00 00:00:02;00", 30),
    ],
)
def test_29_97_drops_frames_unless_the_camera_did_not(shot, tmp_path, timecode, mode, source, first):
    moment = shot("a.mov", NTSC, timecode), 1.001, 2.002
    files = {suffix: write(tmp_path, suffix, moment)[0] for suffix in (".edl", ".xml", ".otio", ".fcpxml")}

    assert f"FCM: {mode} FRAME" in files[".edl"].read_text() and source in files[".edl"].read_text()
    for suffix in (".edl", ".xml", ".otio"):
        assert cuts(read(files[suffix], NTSC).video_tracks()[0]) == [(first, 30)]
    counting = "DF" if mode == "DROP" else "NDF"
    fcp = ElementTree.parse(files[".xml"])
    assert (fcp.findtext(".//file/timecode/displayformat"), fcp.findtext(".//file/rate/ntsc")) == (
        counting,
        "TRUE",
    )
    assert fcp.findtext(".//marker/in") == fcp.findtext(".//clipitem/in") == "30"
    clip = ElementTree.parse(files[".fcpxml"]).find(".//spine/asset-clip")
    assert (Fraction(clip.get("start")[:-1]), clip.get("tcFormat")) == (first / NTSC, counting)


@pytest.mark.parametrize("suffix", [".otio", ".edl", ".xml"])
@pytest.mark.parametrize(
    ("rate", "timecode", "first"), [(2 * NTSC, "00:10:00;00", 35_964), (NTSC * 4 / 5, "01:00:00:05", 86_405)]
)
def test_other_ntsc_rates(shot, tmp_path, suffix, rate, timecode, first):
    (file,) = write(tmp_path, suffix, (shot("a.mov", rate, timecode, 2), 0, 1.001))

    assert cuts(read(file, rate).video_tracks()[0]) == [(first, round(rate))]


@pytest.mark.parametrize("suffix", [".otio", ".edl", ".xml", ".fcpxml"])
def test_mixed_rates_keep_their_times(shot, tmp_path, suffix):
    moments = (
        (shot("pal.mov", 25, "01:00:00:00"), 1, 3),
        (shot("fast.mov", 50), 2, 3),
        (shot("odd.mov", 12), 1, 2),
    )
    files = write(tmp_path, suffix, *moments)
    clips = read(files[0], 50).video_tracks()[0].find_clips()

    spans = [(clip.source_range.start_time.to_seconds(), clip.duration().to_seconds()) for clip in clips]
    assert spans == [(3601, 2), (2, 1), (1, 1)]
    assert any("one frame rate" in warning for warning in files.warnings) == (suffix == ".edl")


@pytest.mark.parametrize(("rate", "counted"), [(NTSC * 4, NTSC), (NTSC * 8 / 5, NTSC * 4 / 5), (100, 25)])
def test_slow_motion_keeps_step_with_its_timecode(shot, tmp_path, rate, counted):
    (file,) = write(tmp_path, ".fcpxml", (shot("a.mov", rate, "10:00:00:00", 1), 0, 1))

    assert Fraction(ElementTree.parse(file).find(".//asset").get("start")[:-1]) == (
        36_000 * round(counted) / counted
    )


@pytest.mark.parametrize(
    ("rate", "mark", "main", "label"),
    [
        (25, ":", NTSC, "10:10:00;01"),
        (NTSC * 4 / 5, ":", 25, "10:09:59:10"),
        (NTSC * 4 / 5, ":", NTSC, "10:09:59:12"),
        (NTSC, ";", 50, "10:09:59:48"),
    ],
)
def test_an_edl_of_mixed_rates_gives_each_videos_own_timecode(shot, tmp_path, rate, mark, main, label):
    """Ten minutes in, to within the two frames by which drop-frame timecode strays."""
    long = tmp_path / "long.mov"
    made = ["-f", "lavfi", "-i", f"color=s=16x16:r={rate}:d=602", "-preset", "ultrafast"]
    subprocess.run([get_ffmpeg_exe(), "-v", "error", *made, "-timecode", f"10:00:00{mark}00", long])
    (file,) = write(tmp_path, ".edl", (long, 600, 601), (shot("main.mov", main), 0, 1))

    assert f"C        {label} " in file.read_text()


def test_a_moment_may_be_used_twice_and_its_file_is_named_plainly(shot, tmp_path):
    moment = shot("take 1 講.mov"), 1, 2
    (file,) = write(tmp_path, ".xml", moment, moment)

    assert cuts(read(file).video_tracks()[0]) == [(25, 25)] * 2
    assert ElementTree.parse(file).findtext(".//file/name") == "take 1 講.mov"


@pytest.mark.parametrize("suffix", [".otio", ".edl", ".xml"])
def test_sound_alone_and_picture_alone_stay_in_their_places(shot, tmp_path, suffix):
    subprocess.run(
        [get_ffmpeg_exe(), "-v", "error", "-f", "lavfi", "-i", "sine=d=4", tmp_path / "a.wav"], check=True
    )
    (file,) = write(tmp_path, suffix, (shot("mute.mov", audio=False), 0, 1), (tmp_path / "a.wav", 1, 3))
    timeline = read(file)

    assert cuts(timeline.video_tracks()[0]) == [(0, 25)]
    (sound,) = timeline.audio_tracks()[0].find_clips()
    if suffix == ".edl":  # Its adapter starts each track at its first event.
        assert "AA    C        00:00:01:00 00:00:03:00 00:00:01:00 00:00:03:00" in file.read_text()
    else:
        assert (sound.range_in_parent().start_time.to_seconds(), sound.duration().to_seconds()) == (1, 2)
    assert len(sound.markers) == 1


def test_without_the_extra_it_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setattr("videoloop.exports.writing.has_edit_lists", lambda: False)
    with pytest.raises(ValueError, match=r"\[export\]"):
        export([], tmp_path / "cut.edl")
