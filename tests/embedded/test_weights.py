import pytest
from PIL import ImageDraw, ImageFont

import videoloop
from support.speech import add_speech
from support.videos import make_video

pytestmark = pytest.mark.weights


def sign(image, time):
    draw = ImageDraw.Draw(image)
    if 2 <= time < 4:
        draw.rectangle((0, 0, *image.size), fill="white")
        draw.text((60, 100), "Platform 47", fill="black", font=ImageFont.load_default(64))


def test_the_real_model_reads_a_sign_and_real_whisper_hears_a_sentence(tmp_path, capfd):
    silent = make_video(tmp_path / "silent.mp4", 9, size=(480, 270), paint=sign, timed=False)
    video = add_speech(silent, tmp_path / "video.mp4", 5)
    settings = videoloop.Settings(model="local")

    seen = videoloop.ask(video, "What is the number of the platform?", settings=settings)
    assert "47" in seen.answer
    assert [2 <= evidence.start < 4 and evidence.seen for evidence in seen.evidence] == [True]
    assert seen.usage.output_tokens > 0
    assert seen.usage.cost == 0

    options = ["In a drawer", "Behind the clock", "Under a basket"]
    heard = videoloop.ask(video, "Where is the key to the garden hidden?", options=options, settings=settings)
    assert heard.choice == "C"
    assert heard.evidence[0].start <= 6 <= heard.evidence[0].end
    assert heard.usage.images == 0
    assert "Warning" not in capfd.readouterr().err
