import pytest

from support.videos import make_video, scenery
from videoloop.media.frames.shots import Shot, shot_index
from videoloop.media.video.probe import open_video

SCENES = [(13.3, 18.3), (41.7, 47.9), (74.9, 79.9)]


def with_scenes(scenes):
    def paint(image, time):
        scenery(image, next((n for n, (start, end) in enumerate(scenes, 1) if start <= time < end), 0))

    return paint


@pytest.mark.parametrize(
    ("name", "options", "lateness"),
    [
        ("every-5-s.mp4", {"gop": 25}, 0.5),
        ("every-30-s.mp4", {"gop": 150}, 0.5),
        ("one-keyframe.mkv", {"gop": 9999}, 0.5),
        ("late-start.ts", {"gop": 60, "start": 700}, 0.5),
        ("at-cuts.mp4", {"gop": 250, "codec_options": {"sc_threshold": "40"}}, 0.21),
        ("all-keyframes.mp4", {"gop": 1}, 2),
        ("reordered.avi", {"gop": 60}, 5),
        ("vp9.webm", {"gop": 128, "codec": "libvpx-vp9", "codec_options": {"lossless": "1"}}, 0.21),
    ],
)
def test_each_scene_of_five_seconds_is_a_shot(tmp_path, home, name, options, lateness):
    path = make_video(tmp_path / name, 90, fps=5, paint=with_scenes(SCENES), timed=False, **options)
    shots = shot_index(open_video(path, home)).shots
    cuts = [time for scene in SCENES for time in scene]

    assert [shot.start for shot in shots] == pytest.approx([0, *cuts], abs=lateness)
    assert [shot.end for shot in shots] == [*(shot.start for shot in shots[1:]), 90]


def test_a_flash_between_keyframes_is_found_by_its_packets(tmp_path, home):
    path = make_video(tmp_path / "a.mp4", 20, gop=50, b_frames=0, paint=with_scenes([(11.5, 12.5)]))
    index = shot_index(open_video(path, home))

    assert index.shots == [Shot(0, 11.5), Shot(11.5, 12.5), Shot(12.5, 20)]


def test_slides_of_one_frame_each(tmp_path, home):
    times = [0, 31, 36, 200, 205.5, 290]
    path = make_video(
        tmp_path / "a.mkv", 300, times=times, paint=lambda image, time: scenery(image, int(time))
    )

    assert [shot.start for shot in shot_index(open_video(path, home)).shots] == times


def test_is_computed_once_with_progress(tmp_path, home):
    video = open_video(make_video(tmp_path / "a.mp4", 20, paint=with_scenes(SCENES)), home)
    fractions = []
    first = shot_index(video, lambda activity, fraction: fractions.append(fraction))
    video.path.unlink()

    assert shot_index(video).shots == first.shots
    assert fractions == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1)
    assert len(fractions) > 5


def test_an_interrupted_index_is_not_kept(tmp_path, home):
    video = open_video(make_video(tmp_path / "a.mp4", 20, paint=with_scenes(SCENES)), home)

    def interrupt(activity, fraction):
        if fraction > 0.2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        shot_index(video, interrupt)
    assert len(shot_index(video).shots) == 3
