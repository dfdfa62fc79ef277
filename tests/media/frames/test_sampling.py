import math
from collections import Counter

import pytest
from PIL import Image, ImageChops, ImageDraw

from support.videos import make_video, read_time, scenery
from videoloop.media.frames.extract import frames_at
from videoloop.media.frames.sampling import frames_distinct, frames_spread
from videoloop.media.frames.shots import shot_index
from videoloop.media.video.probe import open_video
from videoloop.utils.text import seconds

SHORT_SCENES = [(127.3, 132.3), (433.9, 442)]


def times_of(result):
    """The labels, once each is checked against the time drawn into its frame."""
    for frame in result.frames:
        assert 0 <= frame.time - read_time(frame.jpeg) < 0.5
    return [frame.time for frame in result.frames]


def studio(time):
    """Three cameras that take turns every four seconds, but for two short scenes."""
    return next(
        (n for n, (start, end) in enumerate(SHORT_SCENES, 3) if start <= time < end), int(time / 4) % 3
    )


@pytest.fixture(scope="module")
def talk_show(tmp_path_factory):
    def paint(image, time):
        scenery(image, studio(time))
        x = round(80 + 70 * math.sin(time))
        image.paste("white", (x, 40, x + 20, 100))

    folder = tmp_path_factory.mktemp("show")
    return open_video(make_video(folder / "a.mp4", 600, fps=2, gop=10, paint=paint), folder)


@pytest.fixture
def video_of(tmp_path, home):
    return lambda name, *args, **options: open_video(make_video(tmp_path / name, *args, **options), home)


@pytest.mark.parametrize(("start", "end", "count"), [(0, 600, 32), (100, 130, 8), (7, 11, 4), (0, 600, 1)])
def test_spread_stays_within_a_quarter_of_the_spacing(talk_show, start, end, count):
    spacing = (end - start) / count
    result = frames_spread(talk_show, start, end, count)

    assert times_of(result) == pytest.approx(
        [start + (n + 0.5) * spacing for n in range(count)], abs=spacing / 4 + 1e-3
    )
    assert result.problems == []


def test_a_wide_spread_takes_keyframes_whose_labels_give_them_again(video_of):
    video = video_of("a.ts", 30, fps=30, gop=31)
    result = frames_spread(video, 0, 30, 6)

    assert [round(time * 30) % 31 for time in times_of(result)] == [0] * 6
    assert frames_at(video, times_of(result)) == result


@pytest.mark.parametrize("sample", [frames_spread, frames_distinct])
def test_ranges_at_and_past_the_edges(talk_show, sample):
    over, outside = sample(talk_show, 590, 900, 4), sample(talk_show, 700, 900, 4)

    assert [590 <= time < 600 for time in times_of(over)] == [True] * 4
    assert (
        over.problems == outside.problems == ["The range runs past the end of the video, which lasts 600 s."]
    )
    assert outside.frames == []
    assert times_of(sample(talk_show, 20.2, 20.2, 4)) == [20.2]
    assert "ends before it starts" in sample(talk_show, 9, 3, 4).problems[0]


def test_distinct_shows_each_camera_and_each_short_scene_once(talk_show):
    result = frames_distinct(talk_show, 0, 600, 5)

    assert sorted(map(studio, times_of(result))) == [0, 1, 2, 3, 4]
    assert times_of(result) == sorted(times_of(result))
    assert frames_distinct(talk_show, 0, 600, 5) == result


def test_distinct_prefers_what_was_not_seen(talk_show):
    result = frames_distinct(talk_show, 0, 600, 2, seen=[0, 5, 131])

    assert sorted(map(studio, times_of(result))) == [2, 4]


def test_distinct_keeps_to_its_range_and_fills_a_short_one(talk_show):
    times = times_of(frames_distinct(talk_show, 120, 140, 12))

    assert len(set(times)) == 12
    assert times[0] >= 120
    assert times[-1] < 140


def test_distinct_spreads_over_a_picture_that_never_changes(video_of):
    times = times_of(frames_distinct(video_of("a.mp4", 120, fps=2, gop=4, paint=lambda *_: None), 0, 120, 6))

    assert max(after - before for before, after in zip([0, *times], [*times, 120], strict=True)) < 40


def test_distinct_shows_how_a_range_ends_though_livelier_shots_abound(video_of):
    def paint(image, time):
        scenery(image, min(int(time // 4), 11))

    video = video_of("ending.mp4", 70, fps=2, gop=4, paint=paint)
    times = [frame.time for frame in frames_distinct(video, 0, 70, 8).frames]
    again = [frame.time for frame in frames_distinct(video, 0, 70, 8, seen=times).frames]

    assert len(times) == 8 and times[-1] > 65
    assert again[-1] < 65


def test_slides_that_differ_in_one_number_beside_a_moving_speaker(video_of):
    changes = [0, 93, 99, 104, 171]

    def slide(time):
        return sum(time >= change for change in changes)

    def paint(image, time):
        image.paste("white", (0, 0, 640, 360))
        draw = ImageDraw.Draw(image)
        draw.text((40, 60), "Quarterly results", fill="black", font_size=36)
        draw.text(
            (40, 150), f"Revenue: {[0, 17, 42, 85, 63, 90][slide(time)]} million", fill="black", font_size=24
        )
        speaker = Image.new("RGB", (160, 120))
        scenery(speaker, round(time * 2))
        image.paste(speaker, (480, 240))

    video = video_of("a.mp4", 200, fps=2, gop=10, size=(640, 360), paint=paint, timed=False)

    assert [slide(frame.time) for frame in frames_distinct(video, 0, 200, 5).frames] == [1, 2, 3, 4, 5]
    assert [shot.start for shot in shot_index(video).shots] == pytest.approx(changes, abs=5)


def test_a_presenter_counts_once_among_muted_cuts_and_slides(video_of):
    def shown(time):
        """A presenter opens each minute. Reports follow: bright ones, then muted ones, then slides."""
        minute, second = divmod(int(time), 60)
        if second < 20:
            return "presenter", minute
        kind = ["bright", "bright", "muted", "muted", "bright", "slide"][minute]
        return kind, int(time) // (14 if kind == "slide" else 4)

    def paint(image, time):
        kind, number = shown(time)
        if kind == "slide":
            image.paste("white", (0, 0, *image.size))
            ImageDraw.Draw(image).text((20, 40), str(number * 7919), fill="black", font_size=24)
            return
        scenery(image, 0 if kind == "presenter" else number)
        if kind != "presenter":
            image.paste(ImageChops.offset(image, round(time % 4 * 3), 0))
        if kind == "muted":
            image.paste(Image.blend(Image.new("RGB", image.size, "olive"), image, 0.6))
        if kind == "presenter":
            x = round(50 + 8 * number + 3 * math.sin(3 * time))
            image.paste("navy", (x, 30, x + 36, 108))

    video = video_of("a.mp4", 360, fps=2, gop=4, paint=paint, timed=False)
    picked = [shown(frame.time) for frame in frames_distinct(video, 0, 360, 24).frames]
    kinds = Counter(kind for kind, _ in picked)

    assert len(set(picked)) == 24
    assert kinds["presenter"] == 1
    assert kinds["slide"] >= 2
    assert kinds["muted"] >= 4
    again = frames_distinct(video, 0, 360, 24, seen=[5])
    assert "presenter" not in {shown(frame.time)[0] for frame in again.frames}


def test_a_distinct_frames_time_gives_it_again_as_models_write_it(video_of):
    video = video_of("a.mp4", 6, fps=30, gop=31, paint=lambda image, time: scenery(image, int(time / 1.03)))
    result = frames_distinct(video, 0, 6, 6)

    assert frames_at(video, [float(seconds(frame.time)) for frame in result.frames]) == result


def test_distinct_avoids_black_and_fades(tmp_path, home):
    def paint(image, time):
        """Ten seconds a scene: black for two, fading in for three."""
        scenery(image, int(time / 10))
        image.paste(Image.blend(Image.new("RGB", image.size), image, min(1, max(0, (time % 10 - 2) / 3))))

    video = open_video(make_video(tmp_path / "a.mp4", 60, fps=5, gop=10, paint=paint, timed=False), home)
    times = [frame.time for frame in frames_distinct(video, 0, 60, 10).frames]

    assert {time // 10 for time in times} == set(range(6))
    assert min(time % 10 for time in times) >= 4.5


def test_distinct_still_shows_a_black_video(tmp_path, home):
    path = make_video(
        tmp_path / "a.mp4", 8, paint=lambda image, time: image.paste(0, (0, 0, *image.size)), timed=False
    )

    assert [frame.time for frame in frames_distinct(open_video(path, home), 0, 8, 2).frames] == [2, 6]
