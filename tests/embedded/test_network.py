"""The converted SmolVLM2 beside transformers', on the real weights."""

import io

import numpy as np
import pytest
from PIL import Image

from support.videos import scenery
from videoloop.embedded.reader import SMOLVLM, Reader
from videoloop.embedded.tree import Probe
from videoloop.media.video.cache import Cache
from videoloop.utils.progress import silent

pytestmark = pytest.mark.weights


def test_likelihoods_match_the_reference_implementation(tmp_path, monkeypatch):
    import torch
    from transformers import AutoModelForImageTextToText, PreTrainedTokenizerFast

    picture, jpeg = Image.new("RGB", (512, 512)), io.BytesIO()
    scenery(picture, 1)
    picture.save(jpeg, "JPEG")
    replies = ["Yes", "No", "Blurred"]
    exchanges = [Probe("Is this a cat?", reply) for reply in replies]
    reader = Reader(lambda spend: None, Cache(tmp_path), silent)
    Image.new("RGB", (512, 512), "red").save(other := io.BytesIO(), "JPEG")
    # One frame of the batch has been read before, and the other has not.
    reader.likelihoods([Probe("Is this a dog?", "No")], [[jpeg.getvalue()]])
    _, ours = reader.likelihoods(exchanges, [[other.getvalue()], [jpeg.getvalue()]])
    monkeypatch.setattr("videoloop.embedded.engine._REMEMBERED_IMAGES", 1)
    assert "red" in reader.reply("What colour is this?", [other.getvalue()]).lower()

    tokenizer = PreTrainedTokenizerFast.from_pretrained(source := SMOLVLM.downloaded(silent))
    model = AutoModelForImageTextToText.from_pretrained(source, dtype=torch.float32)
    image = f"<fake_token_around_image><global-img>{'<image>' * 64}<fake_token_around_image>"
    prompt = tokenizer.encode(f"<|im_start|>User:{image}Is this a cat?<end_of_utterance>\nAssistant:")
    pixels = torch.from_numpy(np.array(Image.open(jpeg))).permute(2, 0, 1)[None, None] / 127.5 - 1
    for reply, likelihood in zip(replies, ours, strict=True):
        tokens = tokenizer.encode(f" {reply}")
        with torch.inference_mode():
            logits = model(input_ids=torch.tensor([prompt + tokens]), pixel_values=pixels).logits[0]
        theirs = logits[len(prompt) - 1 : -1].log_softmax(-1)[range(len(tokens)), tokens].sum().item()
        assert likelihood == pytest.approx(theirs, abs=0.5)
