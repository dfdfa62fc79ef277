"""The converted networks beside transformers', on the real weights."""

import io
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from support.videos import make_video
from videoloop.embedded.reader import EXTRACTOR
from videoloop.index import encoders, search_video
from videoloop.index.vectors import MINILM, SIGLIP
from videoloop.media.video.probe import open_video
from videoloop.utils.progress import silent

pytestmark = pytest.mark.weights


def paint(image, time):
    draw = ImageDraw.Draw(image)
    image.paste("white", (0, 0, *image.size))
    if time < 6:
        draw.ellipse((220, 80, 420, 280), "red")
    else:
        draw.text((60, 150), "Invoice 4821", "black", ImageFont.load_default(40))


def test_the_real_models_find_a_shape_and_a_number_without_torch(tmp_path, monkeypatch):
    path = make_video(tmp_path / "v.mp4", 12, fps=1, size=(640, 360), paint=paint, timed=False)
    video = open_video(path, tmp_path)
    assert search_video(video, None, "un cercle rouge")[0].instant < 6
    assert search_video(video, None, "4821", sources=["text"])[0].text == "Invoice 4821"
    assert search_video(video, None, "a horse on a beach") == []

    warm = "import sys, videoloop; print(len(videoloop.search(sys.argv[1], '4821')), 'torch' in sys.modules)"
    monkeypatch.setenv("VIDEOLOOP_DEVICE", "cpu")
    found, has_torch = subprocess.check_output([sys.executable, "-c", warm, path], text=True).split()
    assert int(found) and has_torch == "False"


def test_minilm_agrees_with_the_reference():
    from transformers import AutoTokenizer, BertModel

    tokenizer = AutoTokenizer.from_pretrained(MINILM.repository, revision=MINILM.revision)
    model = BertModel.from_pretrained(MINILM.downloaded(silent))
    for passage in "The ferry leaves at nine.", "Паром уходит в девять, 渡轮九点开 𐀀 ﬁn":
        tokens = tokenizer(passage, return_tensors="pt")
        theirs = model(**tokens)[0][0].mean(0).detach().numpy()
        with encoders.MEANING.loaded(silent) as encoder:
            assert encoder.tokens(passage) == tokens.input_ids[0].tolist()
            assert encoder.texts([passage])[0] @ theirs / np.linalg.norm(theirs) > 0.999


def test_the_extractor_agrees_with_the_reference():
    from transformers import AutoTokenizer, RobertaForQuestionAnswering

    asked = "When does the ferry leave?", "Tickets are sold on board. The ferry leaves at half past nine."
    name, revision = EXTRACTOR.weights.repository, EXTRACTOR.weights.revision
    tokens = AutoTokenizer.from_pretrained(name, revision=revision)(*asked, return_tensors="pt")
    theirs = RobertaForQuestionAnswering.from_pretrained(name, revision=revision)(**tokens)
    starts, ends = theirs.start_logits[0].detach(), theirs.end_logits[0].detach()
    with EXTRACTOR.loaded(silent) as extractor:
        span, margin = extractor.extract(*asked)
        assert extractor.extract("Who is the captain?", asked[1])[1] < 0
    assert span == "half past nine"
    assert margin == pytest.approx(float(starts.max() + ends.max() - starts[0] - ends[0]), abs=0.3)


def test_siglip_agrees_with_the_reference():
    import torch
    from transformers import AutoTokenizer, SiglipModel

    image, jpeg = Image.new("RGB", (640, 360)), io.BytesIO()
    paint(image, 0)
    image.resize((224, 224)).save(jpeg, "JPEG")
    with encoders.PICTURES.loaded(silent) as encoder:
        (seen,), (text,) = encoder.images([jpeg.getvalue()]), encoder.texts(["A red circle"])

    name, revision = SIGLIP.repository, SIGLIP.revision
    tokenizer = AutoTokenizer.from_pretrained(name, revision=revision)
    tokens = tokenizer("a red circle", padding="max_length", max_length=64, return_tensors="pt").input_ids
    model = SiglipModel.from_pretrained(name, revision=revision)
    pixels = torch.from_numpy(np.array(Image.open(jpeg))).permute(2, 0, 1)[None] / 127.5 - 1
    with torch.inference_mode():
        theirs = model(input_ids=tokens, pixel_values=pixels)
    assert text @ theirs.text_embeds[0].numpy() > 0.995
    assert float(seen @ theirs.image_embeds[0].numpy()) > 0.985
