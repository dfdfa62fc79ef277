import dataclasses
import io
import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from support.shortcuts import read_text_on_screen
from support.videos import make_video
from videoloop import search
from videoloop.embedded import reader
from videoloop.index import encoders, scripts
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


def screen(path, size, pages, font=None, pixels=14):
    """Each page is lines of text, and is shown for two seconds."""

    def paint(image, time):
        image.paste("#1e1e1e", (0, 0, *size))
        face = ImageFont.truetype(font, pixels) if font else ImageFont.load_default(pixels)
        for row, line in enumerate(pages[int(time // 2)]):
            ImageDraw.Draw(image).text((60, 70 + row * pixels * 3 // 2), line, "#cccccc", face)

    read_text_on_screen(really=True)
    return make_video(path, 2 * len(pages), fps=1, size=size, paint=paint, timed=False)


def starts(video, query):
    return [moment.start for moment in search(video, query, sources=["text"])]


@pytest.mark.parametrize("size", [(1920, 1080), (3840, 2160)])
def test_small_print_is_read_and_so_is_a_change_in_one_word_of_it(size, tmp_path):
    pages = [
        ["status: connected"],
        ["npm run migrate", "status: timeout"],
        ["npm run migrate", "status: refused"],
    ]
    video = screen(tmp_path / "editor.mp4", size, pages)
    assert [starts(video, word) for word in ("connected", "timeout", "refused")] == [[0], [2], [4]]


def test_a_line_is_not_read_again_unless_a_character_of_it_has_changed(monkeypatch):
    ocr, read = Ocr(), []
    ocr.rows(slide((60, 100, "Revenue 4,718"), (60, 140, "Costs 392")))
    monkeypatch.setattr(ocr, "_read", lambda pixels, real=ocr._read: read.append(pixels) or real(pixels))
    assert ocr.rows(slide((60, 132, "Revenue 4,718"), (60, 172, "Costs 892"))) == [
        "Revenue 4,718",
        "Costs 892",
    ]
    assert len(read) == 1


def test_foliage_is_not_taken_for_small_print(monkeypatch):
    leaves = np.random.default_rng(0).integers(0, 256, (1080, 1920), np.uint8)
    Image.fromarray(leaves).save(jpeg := io.BytesIO(), "JPEG")
    ocr, searches = Ocr(), []
    monkeypatch.setattr(
        ocr, "_detect", lambda *_, **__: searches.append(1) or np.zeros((0, 4, 2), np.float32)
    )
    assert ocr.rows(jpeg.getvalue()) == [] and len(searches) == 1


@pytest.mark.skipif(not shutil.which("tesseract"), reason="needs Tesseract")
def test_other_scripts_are_read_once_tesseract_has_them_and_until_then_the_search_says_so(
    tmp_path, monkeypatch
):
    if not {"Cyrillic", "Arabic", "Vietnamese"} <= scripts.installed().keys():
        pytest.skip("needs Tesseract's rus, ara and vie")
    pages = [["Новый склад", "МОСКВА 2024"], ["تقرير الميزانية"], ["Chuyển nhà kho về bắc"], ["Crème brûlée"]]
    video = screen(tmp_path / "slides.mp4", (640, 360), pages, "DejaVuSans.ttf", 28)
    with monkeypatch.context() as patch:
        patch.setattr(scripts, "installed", dict)
        patch.setattr(encoders, "OCR", dataclasses.replace(encoders.OCR, load=lambda progress: Ocr()))
        found = search(video, "склад", sources=["text"])
        assert not found and "tesseract-ocr-rus" in " ".join(found.warnings)
    words = "склад", "Москва", "تقرير", "chuyển", "brûlée"
    assert [starts(video, word) for word in words] == [[0], [0], [2], [4], [6]]
    assert not search(video, "склад", sources=["text"]).warnings


def test_english_after_a_russian_slide_is_not_lost_to_letters_that_look_the_same(monkeypatch):
    monkeypatch.setattr(scripts, "installed", lambda: {"Cyrillic": "rus"})
    monkeypatch.setattr(
        scripts, "read_as", lambda script, lines: [("Come to \u0430 сосоа", 0.92)] * len(lines)
    )
    ocr = Ocr()
    ocr._last_script = "Cyrillic"
    image, file = Image.new("RGB", (768, 432), "white"), io.BytesIO()
    ImageDraw.Draw(image).text((60, 100), "Come to a cocoa", "black", ImageFont.load_default(30))
    image.save(file, "JPEG")
    assert ocr.rows(file.getvalue()) == ["Come to a cocoa Come to \u0430 сосоа"]


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ("창고", "Hangul"),
        ("คลังสินค้า", "Thai"),
        ("गोदाम", "Devanagari"),
        ("Vie\u0323\u0302t Nam", "Vietnamese"),
        ("αποθήκη", "Greek"),
        ("2π crème Łódź 倉庫 そうこ", ""),
    ],
)
def test_only_a_query_in_a_script_that_is_not_read_is_warned_of(query, named, monkeypatch):
    monkeypatch.setattr(scripts, "installed", dict)
    assert [warning.split()[0] for warning in scripts.unread_scripts(query)] == named.split()
    assert encoders.OCR.folder == "index-v1/rapidocr4"
