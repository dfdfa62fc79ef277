import numpy as np
import pytest
from PIL import Image

from videoloop.media.frames.extract import Frame
from videoloop.media.frames.images import from_jpeg, to_jpeg
from videoloop.media.frames.sheets import HEIGHT, WIDTH, contact_sheets


def frame(time, size=(640, 360), colour="red"):
    return Frame(time, to_jpeg(Image.new("RGB", size, colour), max_side=max(size)))


def pixels(sheet):
    return np.asarray(from_jpeg(sheet.jpeg)).astype(int)


def where(sheet, colour):
    return np.argwhere(np.abs(pixels(sheet) - colour).max(axis=2) < 40)


def test_frames_are_shared_among_sheets_in_order():
    sheets = contact_sheets([frame(time) for time in range(7)], 3)

    assert [sheet.times for sheet in sheets] == [[0, 1, 2], [3, 4, 5], [6]]
    assert sheets[1].label == "Sheet, 3-5 s"
    assert contact_sheets([]) == []


def test_tiles_are_in_reading_order():
    colours = [(255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 0, 255)]
    (sheet,) = contact_sheets([frame(time, colour=colour) for time, colour in enumerate(colours)])

    middle = np.array(pixels(sheet).shape[:2]) / 2
    quarters = [(where(sheet, colour).mean(axis=0) > middle).tolist() for colour in colours]
    assert quarters == [[False, False], [False, True], [True, False], [True, True]]


@pytest.mark.parametrize("size", [(768, 432), (432, 768), (768, 40), (20, 768), (16, 16), (1, 1)])
@pytest.mark.parametrize("count", [1, 5, 36])
def test_any_shape_fits_with_its_proportions(size, count):
    (sheet,) = contact_sheets([frame(0, size, "blue"), *(frame(1, size) for _ in range(count - 1))], count)

    height, width, _ = pixels(sheet).shape
    assert width <= WIDTH
    assert height <= HEIGHT
    if min(size) > 100:
        down, across = np.ptp(where(sheet, (0, 0, 255)), axis=0)
        assert across / down == pytest.approx(size[0] / size[1], rel=0.03)


def test_the_time_is_drawn_above_the_picture_and_hides_none_of_it():
    (one,), (other,) = contact_sheets([frame(1)]), contact_sheets([frame(35999.25)])

    differing = np.argwhere(np.abs(pixels(one) - pixels(other)).max(axis=2) > 60)
    picture = where(one, (255, 0, 0))
    assert differing[:, 0].max() < picture[:, 0].min()
    assert len(picture) > 0.99 * 640 * 360
