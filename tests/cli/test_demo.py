import io
import json
from types import SimpleNamespace

import numpy as np
from click.testing import CliRunner
from PIL import Image

from videoloop.cli import main
from videoloop.index import encoders


def is_sign(material):
    if not isinstance(material, bytes):
        return False
    image = Image.open(io.BytesIO(material))
    red, green, blue = image.getpixel((image.width // 2, image.height // 4 + 8))
    return red > 230 and green > 190 and blue < 50


def test_the_demo_finds_its_sign_and_writes_a_report(tmp_path, monkeypatch):
    eyes = SimpleNamespace(
        likeness=lambda frames, targets, closely=False: [[is_sign(frame)] * len(targets) for frame in frames],
        shows=lambda frames, things: [[is_sign(frame)] * len(things) for frame in frames],
        images=lambda frames: np.eye(768, dtype=np.float32)[[int(is_sign(frame)) for frame in frames]],
        texts=lambda texts: np.eye(768, dtype=np.float32)[[int("sign" in text) for text in texts]],
        boxes=lambda frame: np.zeros((0, 4)),
        weigh=lambda question, options, frame, pictures=(): [
            9 * (is_sign(frame) and it == "42") for it in options
        ],
        lettering=lambda frame: "",
    )
    monkeypatch.setattr("videoloop.embedded.Scorer", lambda *_: eyes)
    for name in ("PICTURES", "OCR"):
        monkeypatch.setattr(encoders, name, encoders.Encoder(f"eyes-{name}", lambda: eyes))
    monkeypatch.chdir(tmp_path)
    ran = CliRunner().invoke(main, ["demo", "--json"], catch_exceptions=False)

    result = json.loads(ran.stdout)
    assert result["answer"] == "42" and 197 <= result["evidence"][0]["start"] < 205
    assert "data:video/mp4" in (tmp_path / "videoloop-demo.html").read_text()
