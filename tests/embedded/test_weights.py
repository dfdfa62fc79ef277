import pysubs2
import pytest
from PIL import ImageDraw, ImageFont

import videoloop
from support.speech import add_speech
from support.videos import make_video

pytestmark = pytest.mark.weights

SETTINGS = videoloop.Settings(model="local")
LINES = {
    0: "So the whole rig, um, it weighs fifteen kilograms with the battery in.",
    10: "We ordered the frame from a little workshop in Porto last spring.",
    20: "The cable is far too long, and Ines wants to cut it before the trial.",
    30: "Oui, bien sûr.",
}
# The right answer, if the video has one, and the second of the line that the question is about.
QUESTIONS = [
    ("how much does the rig weigh", "fifteen", 0),
    ("were did they order the frame from", "Porto", 10),
    ("Who wants to cut the cable?", "Ines", 20),
    ("How long is the cable?", None, 20),
    ("what did the frame cost", None, 10),
    ("Quel est le prix de la batterie ?", None, 0),
]


def sign(image, time):
    draw = ImageDraw.Draw(image)
    if 2 <= time < 4:
        draw.rectangle((0, 0, *image.size), fill="white")
        draw.text((60, 100), "Platform 47", fill="black", font=ImageFont.load_default(64))


def test_the_real_models_read_a_sign_and_real_whisper_hears_a_sentence(tmp_path, capfd):
    silent = make_video(tmp_path / "silent.mp4", 9, size=(480, 270), paint=sign, timed=False)
    video = add_speech(silent, tmp_path / "video.mp4", 5)

    seen = videoloop.ask(video, "What is the number of the platform?", settings=SETTINGS)
    assert "47" in seen.answer
    assert [2 <= evidence.start < 4 and evidence.seen for evidence in seen.evidence] == [True]
    assert seen.usage.cost == 0

    options = ["In a drawer", "Behind the clock", "Under a basket"]
    heard = videoloop.ask(video, "Where is the key to the garden hidden?", options=options, settings=SETTINGS)
    assert heard.choice == "C"
    assert heard.evidence[0].start <= 6 <= heard.evidence[0].end
    assert heard.usage.images == 0

    unrelated = videoloop.ask(video, "What colour is the sign?", settings=SETTINGS)
    assert "yellow" not in unrelated.answer.lower()  # The basket is.
    assert "Warning" not in capfd.readouterr().err


def test_the_real_models_state_what_is_said_and_nothing_else(tmp_path):
    def slide(image, time):
        image.paste("white", (0, 0, *image.size))
        ImageDraw.Draw(image).text((20, 60), "Rig: 1.5 kg", fill="black", font=ImageFont.load_default(48))

    video = make_video(tmp_path / "talk.mp4", 35, size=(320, 180), fps=1, paint=slide, timed=False)
    subtitles = pysubs2.SSAFile()
    subtitles.extend(pysubs2.SSAEvent(at * 1000, at * 1000 + 4000, line) for at, line in LINES.items())
    subtitles.save(tmp_path / "talk.srt")

    for question, answer, second in [*QUESTIONS, ("What colour is the presenter's hat?", None, None)]:
        result = videoloop.ask(video, question, settings=SETTINGS)
        assert (answer in result.answer) if answer else not result.found, (question, result.answer)
        assert second is None or second in [moment.start for moment in result.evidence or result.leads]

    written = videoloop.ask(video, "What does the slide say the rig weighs?", settings=SETTINGS)
    assert "1.5" in written.answer or not written.found
