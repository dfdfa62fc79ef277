import math

import pytest
from PIL import Image, ImageChops, ImageDraw

from support.videos import make_video, scenery
from videoloop.media.frames.cuts import Edge, shots_around
from videoloop.media.frames.decoding import Deadline
from videoloop.media.frames.shots import shot_index
from videoloop.media.video.probe import open_video

CUTS = [3.7, 12.3, 13.1, 21.9]


def panning(image, time):
    """Fast enough that the index's samples of one shot look like different shots."""
    scenery(image, sum(time >= cut - 1e-6 for cut in CUTS))
    image.paste(ImageChops.offset(image, round(time * 10), 0))


@pytest.fixture
def video_of(tmp_path, home):
    def made(paint, name="a.mp4", seconds=26, **options):
        path = make_video(tmp_path / name, seconds, paint=paint, timed=False, **{"gop": 50, **options})
        return open_video(path, home)

    return made


def around(video, *times, seconds=600):
    return shots_around(video, times, Deadline(seconds))


def cuts(*times):
    return tuple(Edge(time, "cut") for time in times)


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp4", {}), ("all-keyframes.mkv", {"gop": 1}), ("late.ts", {"start": 700}), ("reordered.avi", {})],
)
def test_cuts_are_exact_where_the_index_is_not(video_of, name, options):
    video = video_of(panning, name, **options)

    assert [shot.start for shot in shot_index(video).shots] != [0, *CUTS]
    assert around(video, 1, 8, 12.3, 13, 18, 25) == [
        cuts(0, 3.7), cuts(3.7, 12.3), cuts(12.3, 13.1), cuts(12.3, 13.1), cuts(13.1, 21.9), cuts(21.9, 26),
    ]  # fmt: skip


def test_what_is_not_reached_is_only_bounded_and_what_is_found_is_kept(video_of):
    video = video_of(panning)

    assert around(video, 8, seconds=0) == [(Edge(8, "unknown"), Edge(8, "unknown"))]
    assert around(video, 8) == around(video, 8, seconds=0) == [cuts(3.7, 12.3)]


def test_a_shot_that_keeps_moving_is_followed_only_so_far(video_of):
    video = video_of(lambda image, time: panning(image, time + 100), seconds=40, gop=20)

    ((start, end),) = around(video, 21)

    assert (start.kind, end.kind) == ("unknown", "unknown")
    assert 12 <= start.next_sample < start.time < 20 and 22 < end.time < end.next_sample <= 28


def test_a_flash_is_no_cut_and_a_dissolve_is_named(video_of):
    def paint(image, time):
        following = image.copy()
        scenery(image, 1)
        scenery(following, 2)
        image.paste(Image.blend(image, following, min(1, max(0, time - 7))))
        if round(time * 25) == 152:
            image.paste("white", (0, 0, *image.size))

    ((start, end),) = around(video_of(paint, seconds=12, fps=25, gop=125), 5.5)

    assert (start, end.kind, end.time) == (Edge(0, "cut"), "dissolve", pytest.approx(7.5, abs=0.2))


def test_a_new_slide_beside_a_moving_speaker_is_a_cut(video_of):
    def paint(image, time):
        image.paste("white", (0, 0, *image.size))
        ImageDraw.Draw(image).text((20, 30), "17" if time < 13.65 else "42", fill="black", font_size=20)
        x = round(165 + 8 * math.sin(3 * time))
        image.paste("navy", (x, 85, x + 12, 108))

    assert around(video_of(paint), 2, 20) == [cuts(0, 13.7), cuts(13.7, 26)]


def test_the_join_between_two_recordings_is_a_cut(tmp_path, home):
    parts = [
        make_video(tmp_path / f"{seed}.ts", 4, paint=lambda image, _, seed=seed: scenery(image, seed))
        for seed in (1, 2)
    ]
    (tmp_path / "both.ts").write_bytes(b"".join(part.read_bytes() for part in parts))

    assert around(open_video(tmp_path / "both.ts", home), 1, 7) == [cuts(0, 4), cuts(4, 8)]
