import io

import pytest
from PIL import Image, ImageDraw, ImageFont

from support.shortcuts import read_text_on_screen
from videoloop.embedded import reader
from videoloop.index.ocr import Ocr
from videoloop.media.video.cache import Cache
from videoloop.utils.progress import silent


def slide(*cells):
    image, file = Image.new("RGB", (768, 432), "white"), io.BytesIO()
    for x, y, text in cells:
        ImageDraw.Draw(image).text((x, y), text, "black", ImageFont.load_default(14))
    image.save(file, "JPEG")
    return file.getvalue()


TABLE = slide((60, 103, "Revenue"), (600, 100, "4,718"), (60, 140, "Costs"), (600, 143, "392"))


@pytest.mark.parametrize(
    ("jpeg", "text"), [(TABLE, "Revenue 4,718 / Costs 392"), (slide(), "")], ids=["table", "blank"]
)
def test_a_frame_is_read_once_by_rows_quietly_and_as_model_time(jpeg, text, tmp_path, capfd):
    read_text_on_screen(really=True)
    spent = []
    for _ in range(2):
        assert reader.Reader(spent.append, Cache(tmp_path), silent).lettering(jpeg) == text
    [spend] = spent
    assert spend.seconds > 0
    assert spend.images == 0
    assert capfd.readouterr() == ("", "")


def test_both_networks_share_an_arena_and_keep_no_buffers_by_shape():
    ocr = Ocr()
    assert ocr.rows(TABLE) == ["Revenue 4,718", "Costs 392"]
    for network in (ocr._rapid.text_det, ocr._rapid.text_rec):
        options = network.session.session.get_session_options()
        assert options.get_session_config_entry("session.use_env_allocators") == "1"
        assert not options.enable_mem_pattern and not options.enable_mem_reuse
