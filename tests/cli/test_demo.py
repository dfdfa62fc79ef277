import io
import json
from types import SimpleNamespace

from click.testing import CliRunner
from PIL import Image

from videoloop.cli import main


def is_sign(material):
    if not isinstance(material, bytes):
        return False
    image = Image.open(io.BytesIO(material))
    red, green, blue = image.getpixel((image.width // 2, image.height // 4 + 8))
    return red > 230 and green > 190 and blue < 50


def test_the_demo_finds_its_sign_and_writes_a_report(tmp_path, monkeypatch):
    eyes = SimpleNamespace(
        match=lambda frames, targets: [[3.0 if is_sign(frame) else -3.0] for frame in frames],
        weigh=lambda question, options, frame, pictures: [is_sign(frame) and it == "42" for it in options],
        reply=lambda *asked: "A gate.",
        captions=lambda frames: ["A picture."] * len(frames),
        lettering=lambda frame: "",
    )
    monkeypatch.setattr("videoloop.models.embedded.ModelScorer", lambda *_: eyes)
    monkeypatch.chdir(tmp_path)
    ran = CliRunner().invoke(main, ["demo", "--json"], catch_exceptions=False)

    result = json.loads(ran.stdout)
    assert result["answer"] == "42" and 197 <= result["evidence"][0]["start"] < 205
    assert "data:video/mp4" in (tmp_path / "videoloop-demo.html").read_text()
