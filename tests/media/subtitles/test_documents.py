"""Transcripts as people correct them and as editors export them, and subtitles that are not words."""

import pytest

from videoloop.media.cues import Cue
from videoloop.media.subtitles.captions import Malformed
from videoloop.media.subtitles.documents import is_timed_text
from videoloop.media.subtitles.export import WRITERS
from videoloop.media.subtitles.find import is_telemetry
from videoloop.media.subtitles.formats import parse_captions
from videoloop.media.subtitles.spoken import spoken_cues

FIRST, SECOND = "Good morning, the ferry is late.", "Then we start without them."
TURNS = [("Ana", FIRST), ("Ben", SECOND), ("Ana", "Is that agreed?"), ("Ben", "It is.")]


def read(text, guessed=None):
    reading = parse_captions(text)
    told = f"{guessed!r} looks like a heading. If it was said, end it with a full stop"
    assert reading.faults == ([told] if guessed else [])
    return [(cue.start, cue.end, cue.speaker, cue.words) for cue in spoken_cues(reading.captions)]


def saved(kind, turns=TURNS):
    return WRITERS[kind]([Cue(4 * n, 4 * n + 3, words).said_by(who) for n, (who, words) in enumerate(turns)])


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("turns", [TURNS, TURNS[:2]])
def test_a_speaker_keeps_any_name_that_a_person_gives(kind, turns):
    for name in [
        "Ben?",
        "Ben (?)",
        "Ben??",
        "Ben ?",
        "?Ben",
        "Ben!",
        "Ben or Tom?",
        "Ben?/Tom?",
        'Ben "Mac" Li',
        '"Ben"',
    ]:
        expected = [(name if who == "Ben" else who, words) for who, words in turns]
        assert [cue[2:] for cue in read(saved(kind, turns).replace("Ben", name))] == expected


@pytest.mark.parametrize("name", ["???", "unknown", "maybe Ben?", "the man at the back"])
def test_an_unsure_name_never_goes_to_the_speaker_before(name):
    assert [cue[2] for cue in read(saved("srt").replace("Ben", name, 1))] == ["Ana", name, "Ana", "Ben"]


@pytest.mark.parametrize("kind", WRITERS)
def test_headings_and_emphasis_are_not_speech(kind):
    clean = saved(kind)
    for heading in ["## Budget", "# Part 2", "**Who pays?**", "---", "=== Plan ==="]:
        assert read(clean.replace(FIRST, f"{FIRST}\n\n{heading}\n")) == read(clean), heading
    for heading in [
        "Budget",
        "PART TWO",
        "Topic: the budget",
        "2. Next steps",
        "Plan\n---",
        "Plan:",
        "[Part 2]",
    ]:
        assert read(clean.replace(FIRST, f"{FIRST}\n\n{heading}\n"), heading.split("\n")[0]) == read(clean)
    assert read(clean.replace(FIRST, f"{FIRST}\n## Budget")) == read(clean)
    assert read(f"# Board meeting\n\n{clean}\n\nThe End\n", "The End") == read(clean)
    assert read(clean.replace("Ana:", "**Ana:**").replace("Ben:", "**Ben**:")) == read(clean)


def test_in_plain_text_a_title_needs_no_blank_line_and_a_note_is_reported():
    clean = saved("txt")
    assert read(clean.replace(FIRST, f"{FIRST}\nBudget"), "Budget") == read(clean)
    assert read(clean.replace("the ferry", "\n\nthe ferry")) == read(clean)
    wrapped = read(clean.replace(FIRST, "Well.\nThen we met\nZhang Yimou."))
    assert wrapped[0][3] == "Well. Then we met Zhang Yimou."
    noted = parse_captions(clean.replace(FIRST, f"{FIRST}\n\nCheck this with\nthe harbour."))
    assert noted.captions == parse_captions(clean).captions
    assert noted.faults == ["line 3 has 'Check this with' without a time such as [1:02-1:04]"]
    added = read(clean.replace(FIRST, f"{FIRST}\n\nBen: Again."))
    assert [cue[2:] for cue in added[:2]] == [("Ana", FIRST), ("Ben", "Again.")]


@pytest.mark.parametrize("bullet", ["- ", "* ", "•\t", "  + ", "1. ", "12) ", "> ", "- [ ] ", "– ", "-"])
def test_a_list_is_read_as_its_lines(bullet):
    listed = "".join(bullet + line for line in saved("txt").splitlines(keepends=True))
    assert is_timed_text(listed) and read(listed) == read(saved("txt"))


@pytest.mark.parametrize(("opening", "closing"), [("**[", "]**"), ("`[", "]`"), ("\\[", "\\]"), ("(", ")")])
def test_times_may_be_styled(opening, closing):
    styled = saved("txt").replace("[", opening).replace("]", closing)
    assert is_timed_text(styled) and read(styled) == read(saved("txt"))


@pytest.mark.parametrize("kind", ["srt", "vtt"])
def test_bullets_in_subtitles_are_passed_over(kind):
    clean = saved(kind)
    assert read("".join(f"- {line}\n" if line else "\n" for line in clean.splitlines())) == read(clean)
    assert read(clean.replace("Ana:", "• Ana:").replace("Ben:", "* Ben:")) == read(clean)


@pytest.mark.parametrize(
    "form",
    [
        "{start} - {end}\n{who}\n{words}\n\n",
        "[{start} - {end}]\n{who}\n {words}\n\n",
        "{start} {end}\n{who}: {words}\n\n",
        "{start} , {end} , {who}: {words}\n",
        "{who}\t{start}\t{end}\n{words}\n",
        "1\n{start} --> {end}\n{who}: {words}\n\n",
        '"{who}","{start}","{end}","{words}"\n',
    ],
)
@pytest.mark.parametrize(("hour", "colon"), [("00", ":"), ("00", ";"), ("01", ":")])
def test_an_editors_timecodes_count_frames(form, hour, colon):
    rows = [("00:01:00", "00:04:12", "Speaker 1", FIRST), ("00:08:00", "00:11:05", "Speaker 2", SECOND)]
    text = '"Speaker Name","Start Time","End Time","Text"\n' * form.startswith('"')
    for *times, who, words in rows:
        start, end = (f"{hour}:{time}".replace(":", colon) for time in times)
        text += form.format(start=start, end=end, who=who, words=words)
    assert read(text) == [(1, 4.48, "Speaker 1", FIRST), (8, 11.2, "Speaker 2", SECOND)]


@pytest.mark.parametrize(
    "form",
    [
        "{who}  0:0{at}\n{words}\n\n",
        "{who} (00:0{at}):\n{words}\n\n",
        "{who} [00:00:0{at}]: {words}\n",
        "{who} | 00:0{at}\n{words}\n",
        "00:00:0{at} {who}\n{words}\n\n",
        "[00:00:0{at}] {who}\n{words}\n\n",
        "0:0{at} - {who}:\n{words}\n\n",
        "0:0{at}\n{who}\n{words}\n",
        "00:0{at} {who}: {words}\n",
    ],
)
def test_a_turn_under_a_name_and_a_start(form):
    text = form.format(who="Mara Lind", at=1, words=FIRST) + form.format(who="Tom Okoro", at=8, words=SECOND)
    assert read(text) == [(1, 8, "Mara Lind", FIRST), (8, 13, "Tom Okoro", SECOND)]


def test_a_long_last_turn_lasts_as_long_as_it_takes_to_say():
    assert read(f"Ana  0:10\n{'word ' * 200}")[0][:2] == (10, pytest.approx(110, abs=1))


def test_turns_are_a_transcript_beside_a_video_and_chapters_are_not():
    assert is_timed_text("00:00:01:00 - 00:00:04:12\nSpeaker 1\nHello.\n")
    assert is_timed_text("Ana  0:01\nHello.\n\nBen  0:03\nHi.\n\nAna  0:05\nWell.\n")
    assert not is_timed_text("0:00 Introduction\nWhy we are here.\n\n0:30 Questions\nFrom the hall.\n")
    assert not is_timed_text("- [0:00] Introduction\n- [0:30] Questions\n")


@pytest.mark.parametrize(
    "text",
    [
        "0:00 Intro\nWhere we start.\n0:05 Demo\nThe product.\n0:12 Demo\nAgain.\n",
        "Edit notes\n0:03 Colour\ntoo dark here\n0:09 Colour\ntoo bright\n",
        "00:00:03:12 - Cut Here\nthe shot is too long\n00:00:09:02 - Add Title\nuse the blue one\n",
        "00:00:05 From Ana To Everyone:\n\tCan you hear me\n00:00:12 From Ana To Everyone:\n\tgood\n",
        "[Ana] 10:00:01\nHello.\n\n[Ben] 10:00:08\nFine.\n\n[Ana] 10:00:12\nWell.\n",
    ],
)
def test_notes_and_chats_beside_a_video_are_not_its_words(text):
    assert not is_timed_text(text)


def test_a_line_that_may_have_been_said_is_kept_or_reported():
    unsure = "[0:01-0:04] We left at noon.\nThen we drove to Paris\n[0:05-0:08] and slept there.\n"
    assert parse_captions(unsure).faults == [
        "line 2 has 'Then we drove to Paris' without a time such as [1:02-1:04]"
    ]
    wrapped = unsure.replace("slept there", "slept\nthere")
    assert [cue[3] for cue in read(wrapped)] == [
        "We left at noon. Then we drove to Paris",
        "and slept there.",
    ]
    assert "to you" in read("1\n00:00:01,000 --> 00:00:02,000\n# Happy birthday #\n\n# to you #\n")[0][3]


@pytest.mark.parametrize("kind", ["srt", "vtt"])
def test_where_captions_hold_blank_lines_none_is_a_heading(kind):
    spaced = saved(kind).replace(FIRST, "Hello.\n\nI am Ana").replace("is.", "is.\n\nGood.")
    assert read(spaced.replace(SECOND, "Well.\n\nSit down."))[0][3] == "Hello. I am Ana"


def test_a_timecode_that_is_said_stays_as_written():
    assert read("[0:01-0:04] Cut at 01:02:03:04.\n")[0][3] == "Cut at 01:02:03:04."


def test_a_space_may_follow_an_unsure_name():
    assert [cue[2] for cue in read(saved("txt").replace("Ben:", "Ben? :"))] == ["Ana", "Ben?"] * 2


def test_caption_codes_are_not_taken_for_text():
    with pytest.raises(Malformed, match="not in a known"):
        parse_captions("Scenarist_SCC V1.0\n\n00:00:01:00\t9420 9420 c8e5\n")


def test_a_ttml_rate_matters_only_to_a_time_that_needs_it():
    def ttml(multiplier, end):
        paragraph = f'<body><p begin="00:00:01.000" end="{end}">Hi.</p></body>'
        return f'<tt frameRate="25" frameRateMultiplier="{multiplier}">{paragraph}</tt>'

    for multiplier in ["1:1", "1/1", "1", " 1  1 ", ""]:
        assert read(ttml(multiplier, "50f")) == [(1, 2, None, "Hi.")]
    assert read(ttml("fast", "2s")) == [(1, 2, None, "Hi.")]
    with pytest.raises(Malformed, match="its header has 'fast'"):
        read(ttml("fast", "50f"))


def cues_of(*texts):
    srt = "".join(f"{n + 1}\n00:00:{n:02},000 --> 00:00:{n + 1:02},000\n{t}\n\n" for n, t in enumerate(texts))
    return spoken_cues(parse_captions(srt).captions)


@pytest.mark.parametrize(
    "form",
    [
        '<font size="28">SrtCnt : {n}, DiffTime : 33ms\n2026-05-04 10:00:0{n},123,456\n[shutter : '
        "1/500.0] [fnum : 280] [ev : 0] [color_md : default] [latitude: 10.0{n}]</font>",
        "FrameCnt: {n}, DiffTime: 33ms\n[iso: 100] [shutter: 1/60.0] [color_md: dlog_m] [dzoom_ratio: 10000]",
        "HOME(149.0251,-20.2532) 2026.08.05 14:11:5{n}\nGPS(149.0251,-20.2533,16) BAROMETER:1.9\nISO:100",
        "F/2.8, SS 141.87, ISO 110, EV 0, GPS (8.6, 50.1, 19), D {n}.31m, H 1.20m, H.S 0.00m/s",
        "signal:4 ch:1 flightTime:{n} uavBat:16.2V glsBat:15.1V delay:27ms bitrate:25.4Mbps rcSignal:0",
        "HOME(W: 122.1, N: 47.6) 2026-01-02 10:00:0{n}\nGPS(W: 122.1, N: 47.6, 25m)\nISO:100 SHUTTER:60",
        "gsensori,4,512,-0{n},012,498;GPRMC,10000{n}.000,A,4807.03,N,01131.00,E,22.4,84.4,230326,,,A*6A",
        "2026/05/04 10:00:0{n}  4{n} km/h  N48.1173 E11.5167",
        "Mon May 4 2026\n10:00:0{n} AM",
        "04.05.2026 10:00:0{n}",
        "TC 00:00:0{n}:00",
        "Speed: 4{n} mph",
    ],
)
def test_a_cameras_readings_are_known_by_their_form(form):
    assert is_telemetry(cues_of(*(form.format(n=n) for n in range(5))))


@pytest.mark.parametrize(
    "texts",
    [
        ["We meet on 2026-05-04 at 10:00:00 in the hall by the harbour."],
        ["Version 3.11 or 3.12?"],
        ["10", "9", "8", "7"],
        ["2 times 3 is 6.", "2 times 4 is 8.", "2 times 5 is 10."],
        ["It weighs 2.5 kg.", "It is 3.5 m long.", "It costs 4.50."],
        [f"Ana: {n} of them came." for n in range(5)],
    ],
)
def test_speech_with_numbers_is_speech(texts):
    assert not is_telemetry(cues_of(*texts))


@pytest.mark.parametrize("kind", WRITERS)
def test_no_export_has_a_cue_of_no_length(kind):
    cues = [Cue(1, 1, "One."), Cue(1.2, 1.2004, "Two."), Cue(5, 5, "Three."), Cue(5, 7, "Four.")]
    times = [cue[:2] for cue in read(WRITERS[kind](cues))]
    exact = [(1, 1.2), (1.2, 1.7), (5, 5.5), (5, 7)]
    assert times == ([(1, 2), (1, 2), (5, 6), (5, 7)] if kind == "txt" else exact)
