"""What release 0.1.0 stored as text alone."""

import pytest

from videoloop.media.cues import Cue
from videoloop.runs.migrate import parse_observation
from videoloop.state import RunState


def test_a_checkpoints_hints_give_the_words_that_were_typed():
    hints = ["At step 1, refusing an answer: Note: around 8:25", "At step 3, refusing code: Count by eye."]
    run = {"run_id": "old", "run_dir": "old", "video": "video.mp4", "settings": {}}
    state = RunState.load({**run, "hints": hints})
    assert (state.hints, state.hint_texts) == (hints, ["Note: around 8:25", "Count by eye."])


@pytest.mark.parametrize(
    "header",
    [
        "Transcript of 0-30.5 s, from captions.srt.",
        "In 0-30 s of captions.srt, 1 of 2 lines match 'nine'. Each is shown with its neighbours.",
    ],
)
def test_a_transcript_page_gives_its_cues(header):
    assert parse_observation(f"{header}\n[20-24] At nine.").cues == [Cue(20, 24, "At nine.")]


@pytest.mark.parametrize(
    "text",
    [
        "In this range there are 2 cuts.\n[12] A cut.\n[20] A fade.",
        "The code ended: exit code 0.\n[13] Seen: yellow tractor (match +2.0)",
    ],
)
def test_another_tools_text_is_taken_for_neither_speech_nor_scores(text):
    assert parse_observation(text) is None
