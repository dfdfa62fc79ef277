import io

import av
import numpy as np
import pytest
from PIL import Image

from support.videos import flat_video, make_video, read_time, remuxed
from videoloop.errors import VideoLoopError
from videoloop.media.clips import Clip
from videoloop.media.frames import rendering
from videoloop.media.frames.extract import frames_at
from videoloop.media.frames.shots import shot_index
from videoloop.media.video.probe import open_video

PQ = {"colorspace": 9, "color_primaries": 9, "color_trc": 16}
HLG = PQ | {"color_trc": 18}
PHONE = {"codec": "libx265", "pix_fmt": "yuv420p10le"}


@pytest.fixture
def colour_of(tmp_path, home):
    def shown(planes, **options):
        (frame,) = frames_at(open_video(flat_video(tmp_path / "a.mp4", planes, **options), home), [0]).frames
        return Image.open(io.BytesIO(frame.jpeg)).getpixel((32, 32))

    return shown


@pytest.mark.parametrize(
    ("tags", "planes", "expected"),
    [
        ({"colorspace": 1}, (63, 102, 240), (255, 0, 0)),
        ({"colorspace": 5}, (81, 90, 240), (255, 0, 0)),
        ({"color_range": 2}, (16, 128, 128), (16, 16, 16)),
    ],
)
def test_colours_follow_the_stream_s_tags(colour_of, tags, planes, expected):
    assert colour_of(planes, **tags) == pytest.approx(expected, abs=4)


@pytest.mark.parametrize("encoding", [{}, PHONE], ids=["h264", "hevc-10-bit"])
@pytest.mark.parametrize(
    ("tags", "grey", "white", "peak"), [(PQ, 99, 143, 181), (HLG, 99, 180, 235)], ids=["pq", "hlg"]
)
def test_hdr_grey_white_and_highlights(colour_of, encoding, tags, grey, white, peak):
    """The stored levels are those of 26, 203 and 1,000 nits."""
    shown = [colour_of((level, 128, 128), **tags, **encoding) for level in (16, grey, white, peak)]

    assert np.array(shown) == pytest.approx(np.repeat([[0], [100], [224], [249]], 3, axis=1), abs=6)


def test_hdr_colours_are_not_washed_out(colour_of):
    # BT.709's orange (255, 128, 0) at 100 nits, which an untreated picture shows as (121, 96, 59).
    assert colour_of((102, 108, 141), **PQ) == pytest.approx((185, 93, 0), abs=20)


@pytest.mark.parametrize(
    ("tags", "planes", "expected"),
    [
        ({"colorspace": 8}, (110, 128, 180), (169, 109, 50)),
        (PQ | {"colorspace": 14}, (104, 74, 164), (185, 93, 0)),
    ],
    ids=["ycgco", "ictcp"],
)
def test_matrices_that_the_scaler_lacks(tmp_path, home, tags, planes, expected):
    plain = flat_video(tmp_path / "in.mp4", planes, **tags | {"colorspace": 2})
    path = remuxed(plain, tmp_path / "a.mp4", f"h264_metadata=matrix_coefficients={tags['colorspace']}")
    (frame,) = frames_at(open_video(path, home), [0]).frames

    assert Image.open(io.BytesIO(frame.jpeg)).getpixel((32, 32)) == pytest.approx(expected, abs=20)


@pytest.mark.parametrize(
    "tags",
    [
        *(f"matrix_coefficients={number}" for number in (0, 3, *range(8, 19), 200)),
        *(f"transfer_characteristics={number}" for number in (0, 3, 9, 10, 16, 17, 18, 200)),
        *(f"colour_primaries={number}:transfer_characteristics=18" for number in (0, 3, 10, 12, 22, 200)),
        "matrix_coefficients=14:transfer_characteristics=18",
    ],
)
def test_any_colour_tag_gives_frames_an_index_and_a_clip(tmp_path, home, tags):
    path = remuxed(make_video(tmp_path / "in.mp4", 1), tmp_path / "a.mp4", f"h264_metadata={tags}")
    video = open_video(path, home)

    assert [read_time(frame.jpeg) for frame in frames_at(video, [0.5]).frames] == [0.5]
    assert not shot_index(video).blanks.any()
    with av.open(io.BytesIO(Clip(video, None, 0, 0.2).mp4(192, 100_000))) as clip:
        assert clip.streams.video[0].frames == 6


def test_the_shot_index_sees_hdr_as_it_is_shown(tmp_path, home):
    hdr = open_video(flat_video(tmp_path / "hdr.mp4", (143, 128, 128), **PQ, **PHONE), home)
    ordinary = open_video(flat_video(tmp_path / "ordinary.mp4", (208, 128, 128)), home)

    assert shot_index(hdr).thumbnails[0].astype(int) == pytest.approx(
        shot_index(ordinary).thumbnails[0], abs=4
    )


def test_a_frame_that_cannot_be_scaled_is_not_blamed_on_the_disk(tmp_path, home, monkeypatch):
    def refuse(*arguments):
        raise av.error.OSError(95, "Operation not supported")

    monkeypatch.setattr(rendering, "to_image", refuse)

    with pytest.raises(VideoLoopError, match=r"a.mp4 \(yuv420p, 192×108\) cannot be turned into pictures"):
        frames_at(open_video(make_video(tmp_path / "a.mp4", 1), home), [0])
