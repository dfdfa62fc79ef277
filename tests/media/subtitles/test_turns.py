"""Who says each cue, as subtitles show it, and what survives an export."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from videoloop.media.cues import Cue
from videoloop.media.subtitles.export import WRITERS
from videoloop.media.subtitles.formats import parse_captions
from videoloop.media.subtitles.spoken import spoken_cues

PLAIN = [f"Then came sentence {number}." for number in range(6)]
NOBODY = [(None, text) for text in PLAIN]


def read(text):
    return spoken_cues(parse_captions(text).captions)


def said(cues):
    return [(cue.speaker, cue.words) for cue in cues]


def webvtt(*captions, every=2):
    clock = "{:02}:{:02}.000".format
    return "WEBVTT\n" + "".join(
        f"\n{clock(*divmod(every * n, 60))} --> {clock(*divmod(every * n + 2, 60))}\n{text}\n"
        for n, text in enumerate(captions)
    )


CASES = {
    "Zoom": (["Chair: I object."], [("Chair", "I object.")]),
    "Zoom, with names as people type them": (
        ["ana's iPhone: One: two.", "Li, Ben (he/him): Yes.", "+1 415 555 0100: No.", "Dr. Ngô: Well."],
        [
            ("ana's iPhone", "One: two."),
            ("Li, Ben (he/him)", "Yes."),
            ("+1 415 555 0100", "No."),
            ("Dr. Ngô", "Well."),
        ],
    ),
    "a name on every caption but one": (
        ["Ana: One.", "Ana: Two.", "Ana: Three.", "Who knows.", "Ben: Four and", "five."],
        [
            ("Ana", "One."),
            ("Ana", "Two."),
            ("Ana", "Three."),
            (None, "Who knows."),
            ("Ben", "Four and"),
            ("Ben", "five."),
        ],
    ),
    "a name where each turn begins": (
        ["Ana: One.", *PLAIN, "Ben van Dijk: Two.", "Remember: three."],
        [
            ("Ana", "One."),
            *(("Ana", t) for t in PLAIN),
            ("Ben van Dijk", "Two."),
            ("Ben van Dijk", "Remember: three."),
        ],
    ),
    "voice tags": (
        ["<v Ana>One.", "Two.", "[applause]", "Three.", "<v ->Four.", "<v.loud Ben>Ben: Five.</v>"],
        [
            ("Ana", "One."),
            ("Ana", "Two."),
            (None, "[applause]"),
            ("Ana", "Three."),
            (None, "Four."),
            ("Ben", "Five."),
        ],
    ),
    "a broadcast": (
        [
            ">> GOOD EVENING.",
            "&gt;&gt; ANA DIAZ: ONE.",
            "THE THING IS: TWO.",
            "THREE. >> Reporter: FOUR.",
            ">> FIVE.",
            "SIX.",
        ],
        [
            (None, ">> GOOD EVENING."),
            *(("ANA DIAZ", text) for text in ("ONE.", "THE THING IS: TWO.", "THREE.")),
            ("Reporter", "FOUR."),
            (None, "FIVE."),
            (None, "SIX."),
        ],
    ),
    "a film, which names only those out of sight": (
        [*PLAIN, "JOHN (whispering):\nCome in,", "quickly.", "Why?", "- MAN 2: Stop!\n- No."],
        [
            *NOBODY,
            ("JOHN", "(whispering) Come in,"),
            ("JOHN", "quickly."),
            (None, "Why?"),
            ("MAN 2", "Stop!"),
            (None, "- No."),
        ],
    ),
    "brackets": (
        ["[SPEAKER_00]: One.", "- [Narrator] Two.", "(Ana Díaz)\nThree.", "(laughs) Four."],
        [
            ("SPEAKER_00", "One."),
            ("Narrator", "Two."),
            ("Ana Díaz", "Three."),
            ("Ana Díaz", "(laughs) Four."),
        ],
    ),
    "Chinese": (["张伟：你好。", "李娜：我反对。"], [("张伟", "你好。"), ("李娜", "我反对。")]),
}


@pytest.mark.parametrize(("captions", "expected"), CASES.values(), ids=CASES)
def test_speakers_are_read_as_data_and_survive_every_export(captions, expected):
    cues = read(webvtt(*captions))
    assert said(cues) == expected
    for kind, write in WRITERS.items():
        assert said(read(write(cues))) == expected, kind


@pytest.mark.parametrize(
    "captions",
    [
        ["Note: this matters."],
        ["Here's the thing: it works."],
        ["Step 1: Open it.", "Step 2: Close it."],
        ["See http://example.com at 10:30.", "Write cin >> x and std::cout."],
        ["Python: a language.", *PLAIN],
        [*PLAIN, "Paris: the capital.", "WARNING: hot.", "[Music] la la"],
        [f"{term}: a fruit." for term in "Apple Pear Plum Fig Lime Date Kiwi Mango Peach Grape".split()],  # noqa: SIM905
        ["♪ " * 80 + "and then words"],
        ["- Ready?\n- Yes."],
    ],
)
def test_other_text_with_a_colon_stays_text(captions):
    assert said(read(webvtt(*captions))) == [(None, text.replace("\n", " ")) for text in captions]


def test_two_speakers_share_their_captions_time():
    assert read(webvtt("<v Ana>One two</v><v Ben>Yes</v>")) == (
        Cue(0, 1.4, "Ana: One two"),
        Cue(1.4, 2, "Ben: Yes"),
    )


def test_a_turn_is_not_carried_across_a_long_silence():
    assert said(read(webvtt("<v Ana>One.", "Two.", every=40))) == [("Ana", "One."), (None, "Two.")]


def test_the_same_words_from_two_speakers_are_both_kept():
    rows = "start,end,speaker,text\n1,2,Ana,Yes.\n1,2,Ben,Yes.\n"
    assert said(read(rows)) == [("Ana", "Yes."), ("Ben", "Yes.")]


@given(st.lists(st.sampled_from([None, "Ana", "Speaker 2", "O'Neil & Co.", "李娜"]), min_size=1, max_size=12))
def test_any_order_of_named_and_unnamed_cues_comes_back_from_webvtt(speakers):
    cues = [Cue(n, n + 1, f"x < {n} & so on").said_by(speaker) for n, speaker in enumerate(speakers)]
    again = read(WRITERS["vtt"](cues))
    assert list(again) == cues and said(again) == said(cues)


def test_text_that_was_corrected_in_an_editor_is_read_whole():
    edited = (
        "Board meeting\n\n[0:01-0:04] Ana Díaz: We met Zhang\nYimou: he came.\n\n"
        "[0:04 – 0:09] Ben:I object.\n[1:00:09-1:00:11] ben: Still.\n[1:00:20-1:00:2x] Ben: Lost.\n"
    )
    reading = parse_captions(edited)
    cues = spoken_cues(reading.captions)
    assert [(cue.start, cue.end) for cue in cues] == [(1, 4), (4, 9), (3609, 3611)]
    assert said(cues) == [
        ("Ana Díaz", "We met Zhang Yimou: he came."),
        ("Ben", "I object."),
        ("ben", "Still."),
    ]
    assert len(reading.faults) == 1 and reading.faults[0].startswith("line 8 ")


def test_a_transcribers_log_is_not_speech():
    printed = "\x1b[0m[00:01.000 --> 00:02.000]  Hello\n\nwhisper_print_timings: load time = 90 ms\n"
    assert read(printed) == (Cue(1, 2, "Hello"),)
