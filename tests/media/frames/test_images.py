import io
import os

import numpy as np
import pytest
from PIL import Image

from videoloop.errors import InputError
from videoloop.media.frames.images import MAX_IMAGE_BYTES, load_image


def loaded(path, max_side=100, **options):
    return Image.open(io.BytesIO(load_image(path, max_side=max_side, **options)), formats=["JPEG"])


def colour(image):
    return tuple(np.mean(image, axis=(0, 1)))


def test_shrinks_and_never_enlarges(tmp_path):
    Image.new("RGB", (400, 200)).save(tmp_path / "a.png")

    assert loaded(tmp_path / "a.png").size == (100, 50)
    assert loaded(tmp_path / "a.png", max_side=1000).size == (400, 200)
    assert loaded(tmp_path / "a.png", crop=(0, 0, 1e-9, 1e-9)).size == (1, 1)


def test_turns_a_photo_upright_before_cropping_and_drops_its_metadata(tmp_path):
    stored = Image.new("RGB", (400, 200), "blue")
    stored.paste("red", (0, 0, 200, 200))
    exif = Image.Exif()
    exif[0x0112] = 6  # The stored left is the displayed top.
    stored.save(tmp_path / "a.jpg", exif=exif, comment="private")
    top = loaded(tmp_path / "a.jpg", crop=(0, 0, 1, 0.25))

    assert loaded(tmp_path / "a.jpg").size == (50, 100)
    assert (top.size, colour(top)) == ((100, 50), pytest.approx((255, 0, 0), abs=3))
    assert not top.getexif()
    assert "comment" not in top.info


@pytest.mark.parametrize(
    ("name", "image", "options", "expected"),
    [
        ("a.png", Image.new("RGBA", (8, 8), (0, 0, 0, 0)), {}, (255, 255, 255)),
        ("a.png", Image.new("RGBA", (8, 8), (255, 0, 0, 128)), {}, (255, 127, 127)),
        ("a.png", Image.new("LA", (8, 8), (0, 0)), {}, (255, 255, 255)),
        ("a.png", Image.new("P", (8, 8), (0, 0, 255)), {"transparency": 0}, (255, 255, 255)),
        ("a.png", Image.new("P", (8, 8), (0, 0, 255)), {}, (0, 0, 255)),
        ("a.png", Image.new("1", (8, 8), 1), {}, (255, 255, 255)),
        ("a.png", Image.new("I;16", (8, 8), 16384), {}, (64, 64, 64)),
        ("a.jpg", Image.new("CMYK", (8, 8), (0, 255, 255, 0)), {}, (255, 0, 0)),
        ("png-inside.jpg", Image.new("L", (8, 8), 90), {"format": "PNG"}, (90, 90, 90)),
    ],
)
def test_keeps_the_colours_that_a_viewer_shows(tmp_path, name, image, options, expected):
    image.save(tmp_path / name, **options)

    assert colour(loaded(tmp_path / name)) == pytest.approx(expected, abs=3)


def truncated(path):
    Image.effect_noise((200, 200), 50).save(path)
    os.truncate(path, 2000)


def oversized(path):
    Image.new("L", (8, 8)).save(path)
    os.truncate(path, MAX_IMAGE_BYTES + 1)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "does not exist"),
        (lambda path: path.touch(), "is empty"),
        (os.mkfifo, "pipe"),
        (lambda path: path.write_text("<svg/>"), "not a JPEG or PNG"),
        (lambda path: Image.new("L", (8, 8)).save(path, "TIFF"), "not a JPEG or PNG"),
        (truncated, "damaged"),
        (oversized, "limit of 50 MB"),
        (lambda path: Image.new("1", (10_000, 10_000)).save(path), "limit of 80 megapixels"),
        (lambda path: Image.new("1", (14_000, 14_000)).save(path), "limit of 80 megapixels"),
    ],
)
def test_refuses(tmp_path, make, cause):
    make(tmp_path / "a.png")

    with pytest.raises(InputError, match=cause):
        loaded(tmp_path / "a.png")
