import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from videoloop.errors import InputError
from videoloop.media.cues import Cue
from videoloop.media.subtitles.captions import Malformed
from videoloop.media.subtitles.find import MAX_SUBTITLE_BYTES, read_subtitles
from videoloop.media.subtitles.formats import parse_captions
from videoloop.media.subtitles.spoken import spoken_cues

FIRST, SECOND = "Où est passé le café ? Très bien, merci.", "It was in 1984"
CUES = (Cue(1.0, 2.5, FIRST), Cue(3605.25, 3606.0, SECOND))

SRT = """1
00:00:01,000 --> 00:00:02,500
<font color="white"><i>Où est passé le café ?</i></font>
{\\an8}Très bien, merci.

2
01:00:05,250 --> 01:00:06,000 X1:10 X2:20
It was in
1984
"""
WEBVTT = """WEBVTT - a title

STYLE
::cue { color: red }

opening
00:01.000 --> 00:02.500 align:start position:0%
<c.yellow>Où est passé le café&nbsp;?</c>
Très <00:00:02.000>bien, merci.

NOTE not spoken,
nor is this

the second cue
01:00:05.250 --> 01:00:06.000
It was in
1984

NOTE the end
"""
ASS = r"""[Script Info]
ScriptType: v4.00+

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Dialogue: 0,1:00:05.25,1:00:06.00,Default,,0,0,0,,It was\hin 1984{translator's note}
Dialogue: 0,0:00:01.00,0:00:02.50,Default,,0,0,0,,{\i1}Où est passé le café ?\NTrès bien, merci.
Dialogue: 1,0:00:01.00,0:00:02.50,Shadow,,0,0,0,,{\blur3}Où est passé le café ?\NTrès bien, merci.
Dialogue: 0,0:00:03.00,0:00:04.00,Default,,0,0,0,,{\p1}m 0 0 l 100 0 100 100{\p0}
Comment: 0,0:00:03.00,0:00:04.00,Default,,0,0,0,,not spoken
"""
SBV = """0:00:01.000,0:00:02.500
Où est passé le café ?
Très bien, merci.

1:00:05.250,1:00:06.000
It was in
1984
"""
TTML = """<?xml version="1.0" encoding="utf-8"?>
<tt xmlns="http://www.w3.org/ns/ttml"><body><div>
<p begin="1s" dur="1500ms">Où est passé le <span>café</span> ?<br/>Très bien,
   merci.</p>
<p begin="01:00:05.250" end="01:00:06.000">It was in 1984</p>
</div></body></tt>
"""


def as_json(value):
    return json.dumps(value, ensure_ascii=False, indent=1)


FORMATS = {
    "srt": SRT,
    "webvtt": WEBVTT,
    "ass": ASS,
    "sbv": SBV,
    "ttml": TTML,
    "tsv": f"start\tend\ttext\n1000\t2500\t{FIRST}\n3605250\t3606000\t{SECOND}\n",
    "csv": f'start,end,text\n1000,2500," {FIRST}"\n3605250,3606000," {SECOND}"\n',
    "printed": f"[00:01.000 --> 00:02.500]  {FIRST}\n[01:00:05.250 --> 01:00:06.000]  {SECOND}\n",
    "microdvd": f"{{1}}{{1}}20\n{{20}}{{50}}{FIRST}\n{{72105}}{{72120}}It was in|1984\n",
    "whisper": as_json({"segments": [{"start": c.start, "end": c.end, "text": f" {c.text}"} for c in CUES]}),
    "longvideobench-stamps": as_json([{"timestamp": [c.start, c.end], "text": c.text} for c in CUES]),
    "longvideobench-clocks": as_json(
        [
            {"start": "00:00:01.000", "end": "00:00:02.500", "line": FIRST},
            {"start": "01:00:05.250", "end": "01:00:06.000", "line": SECOND},
        ]
    ),
}


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        path = tmp_path / "words.txt"
        path.write_bytes(text.encode(encoding))
        return read_subtitles(path)

    return read


def srt(*captions):
    """Each caption is (start, end, text), within the first minute."""
    return "".join(
        f"{number}\n00:00:{start:06.3f} --> 00:00:{end:06.3f}\n{text}\n\n"
        for number, (start, end, text) in enumerate(captions, 1)
    )


def texts(subtitles):
    return [cue.text for cue in subtitles.cues]


@pytest.mark.parametrize("text", FORMATS.values(), ids=FORMATS)
def test_every_format_reads_the_same_however_it_was_saved(read, text):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"):
        for newline in ("\n", "\r\n", "\r", "\r\r\n"):
            assert read(text.replace("\n", newline), encoding).cues == CUES, (encoding, newline)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Não há razão para a confusão, irmão."),
        ("cp1250", "Zażółć gęślą jaźń, proszę pana."),
        ("cp1251", "Привет, как дела? Сегодня хорошая погода."),
        ("cp1256", "مرحبا، كيف حالك اليوم؟"),
        ("gbk", "今天我们讨论一下明年的计划。"),
        ("big5", "今天我們討論一下明年的計劃。"),
        ("shift_jis", "今日は来年の計画について話します。"),
        ("euc_kr", "오늘은 내년 계획에 대해 이야기합니다."),
    ],
)
def test_a_legacy_encoding_is_read_and_named_as_the_guess_it_is(read, encoding, text):
    subtitles = read(srt((1, 2, text)), encoding)
    assert texts(subtitles) == [text]
    assert subtitles.source.startswith("subtitle file words.txt (read as ")


def test_an_encoding_that_rests_on_few_letters_is_said_to_be_unsure(read):
    captions = [(n, n + 1, "Où est le café ? Ça va très bien.") for n in range(20)]
    assert "save it as UTF-8" in read(srt(captions[0]), "cp1252").warnings[0]
    assert read(srt(*captions), "cp1252").warnings == ()


def test_unusual_utf8_is_not_taken_for_a_legacy_encoding(read):
    subtitles = read(srt(*[(n, n + 1, "♪♪ 今日は Привет é") for n in range(50)]))
    assert texts(subtitles) == ["♪♪ 今日は Привет é"] * 50
    assert subtitles.source == "subtitle file words.txt"


@pytest.mark.parametrize(
    "text",
    [
        SRT.replace("\n\n", "\n"),
        SRT.replace("\n", "\n\n"),
        SRT.replace("\n", "  \n"),
        SRT.replace("1\n00", "00").replace("2\n01", "01"),
        SRT.replace(" --> ", "->"),
        SRT.replace("00:00:01,000", "0:0:1.0").replace("02,500", "02:500"),
        SRT.replace("2\n01", "\ufeff2\n01"),
        "My talk\n\n" + SRT,
    ],
    ids=["packed", "spaced", "padded", "unnumbered", "arrow", "clocks", "concatenated", "titled"],
)
def test_srt_as_people_type_it(read, text):
    assert read(text).cues == CUES


@pytest.mark.parametrize(
    ("marked_up", "plain"),
    [
        ("<v Ana>Hello</v>", "Ana: Hello"),
        ("<v ->Hello</v>", "Hello"),
        ("<v &gt;&gt;>Hello <v >and <v.loud>welcome", "Hello and welcome"),
        ("<v Li, Ana>Ready?</v><v Li, Ana>Yes</v>", "Li, Ana: Ready? Yes"),
        ("a<br>b", "a b"),
        ("cafe\u0301\u200b", "café"),
        ("<ruby>漢<rt>kan</rt></ruby>字", "漢字"),
        ("R&amp;D&#39;s &lt;i&gt; tag", "R&D's <i> tag"),
        ("\x1b[32mgreen\x1b[0m", "green"),
        ("if a<b and c>d, List<int> {1, 2}", "if a<b and c>d, List<int> {1, 2}"),
        ("cause --> effect, see ?a&copy=1", "cause --> effect, see ?a&copy=1"),
        ("The record is 1:02:03.5 today", "The record is 1:02:03.5 today"),
    ],
)
def test_markup_goes_and_text_that_resembles_it_stays(read, marked_up, plain):
    assert texts(read(srt((1, 2, marked_up)))) == [plain]


ROLLING = [
    (0, 2, " \nwe<00:00:01.000><c> begin</c>"),
    (2, 2.01, "we begin\n "),
    (2.01, 4, "we begin\nno way"),
    (4, 4.01, "no way\n "),
    (4.01, 6, "no way\nno way"),
    (6, 6.01, " \n "),
    (6.01, 8, " \nno way"),
]


@pytest.mark.parametrize("header", ["", "WEBVTT\nKind: captions\n\n"], ids=["srt", "webvtt"])
def test_youtubes_rolling_lines_are_read_once_and_real_repeats_stay(read, header):
    assert read(header + srt(*ROLLING)).cues == (
        Cue(0, 2, "we begin"),
        Cue(2.01, 4, "no way"),
        Cue(4.01, 6, "no way"),
        Cue(6.01, 8, "no way"),
    )


@pytest.mark.parametrize("rows", [2, 3])
def test_broadcast_roll_up_captions_are_read_once(read, rows):
    said = ["one", "two", "again", "again", "again", "three"]
    shown = [(n, n + 1, "\n".join(said[max(0, n + 1 - rows) : n + 1])) for n in range(len(said))]
    assert texts(read(srt(*shown))) == said


def test_repeats_in_ordinary_subtitles_stay(read):
    said = ["No.", "No.", "No.", "Ready?\nGo.", "Go.\nNow!", "We left\nat dawn.", "It was\ncold."]
    subtitles = read(srt(*[(n, n + 1, text) for n, text in enumerate(said)]))
    assert texts(subtitles) == [text.replace("\n", " ") for text in said]


def test_a_missing_end_lasts_until_the_next_cue_or_five_seconds(read):
    entries = [{"timestamp": [1, None], "text": "a"}, {"timestamp": [3, None], "text": "b"}]
    assert read(as_json(entries)).cues == (Cue(1, 3, "a"), Cue(3, 8, "b"))


def test_cues_are_sorted_and_never_run_backwards_or_before_zero(read):
    spans = [(9, 8, "backwards"), (-1, 2, "early"), (-5, -4, "before the video")]
    entries = [{"start": start, "end": end, "text": text} for start, end, text in spans]
    assert read(as_json(entries)).cues == (Cue(0, 2, "early"), Cue(9, 9, "backwards"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no captions"),
        ("WEBVTT\n", "holds no captions"),
        ("Just some notes.", "not in a known subtitle format"),
        (SRT.replace(",000", ",OOO"), "line 2 has '00:00:01,OOO"),
        ("{25}{50}Hello", "counts frames"),
        ("<tt><body>", "XML is broken"),
        ("<?xml version='1.0'?><project/>", "not in a known subtitle format"),
        ('[{"start": 0, "text": "A chapter"}]', "not in a known subtitle format"),
        ('{"segments": []}', "holds no captions"),
        ('[{"start": 1, "end": 2, "text": "a"}', "JSON is broken"),
        ('[{"start": NaN, "end": 2, "text": "a"}]', "entry 1 has 'nan'"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_place(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("text", "place"),
    [
        (SRT.replace("01:00:06,000", "01:00:O6,000"), "line 7 has '01:00:05,250 --> 01:00:O6,000"),
        (SRT.replace("01:00:05,250", "01:00:05:12"), "line 7"),
        (SRT.replace("01:00:05,250", "01:75:05,250"), "line 7"),
        (SRT.replace("250 --> ", "250 "), "line 7"),
        (SRT.replace("01:00:05,250 --> 01:00:06,000", "NaN --> NaN"), "line 7"),
        (SRT[: SRT.index("250 -->") + 3], "line 7"),
        (WEBVTT.replace("01:00:05.250", "later"), "line 15"),
        (SBV.replace("1:00:05.250", "1:OO:05.250"), "line 5"),
        (ASS.replace("1:00:05.25", "soon"), "line 6"),
        (TTML.replace("01:00:05.250", "soon"), "caption 2 has 'soon'"),
        (FORMATS["whisper"].replace("3605.25", "NaN"), "entry 2 has 'nan'"),
        (FORMATS["whisper"].replace("3605.25", "null"), "entry 2 lacks"),
    ],
)
def test_a_bad_caption_is_left_out_and_named(read, text, place):
    subtitles = read(text)
    (warning,) = subtitles.warnings
    assert subtitles.cues == CUES[:1]
    assert warning.startswith(f"A caption of words.txt is left out: {place}")


def test_many_bad_captions_are_counted(read):
    subtitles = read(srt(*[(n, n + 0.5, f"Line {n}") for n in range(30)]).replace(":00:1", ":00:l"))
    assert len(subtitles.cues) == 20
    assert subtitles.warnings[5:] == ("words.txt has 5 more captions that cannot be read.",)


@pytest.mark.parametrize(
    "mark", ["<u>{}</u>", '<font color="#0f0">{}</font>', "<c.on>{}</c>", "{{\\b1}}{}{{\\b0}}"]
)
def test_a_sentence_highlighted_word_by_word_is_read_once_each_time_it_is_said(read, mark):
    steps = [f"{mark.format('We')} ship", "We ship", f"We {mark.format('ship')}"]
    shown = [*steps, *steps, "Yes", mark.format("Yes"), mark.format("Yes")]
    assert read(srt(*[(n, n + 1, text) for n, text in enumerate(shown)])).cues == (
        Cue(0, 3, "We ship"),
        Cue(3, 6, "We ship"),
        Cue(6, 8, "Yes"),
        Cue(8, 9, "Yes"),
    )


def ass(*events):
    lines = (
        f"Dialogue: 0,0:00:0{a}.00,0:00:0{b}.00,Default,{name},0,0,0,,{text}\n" for a, b, name, text in events
    )
    return "".join(lines)


@pytest.mark.parametrize(
    "text",
    [
        srt(
            (1, 2, "<b>We</b> ship Friday"),
            (2.5, 3, "<b>We ship</b> Friday"),
            (3, 4, "<b>We ship Friday</b>"),
        ),
        srt((1, 2, "We"), (2, 3, "We ship"), (3, 4, "We ship Friday")),
        ass((1, 2, "", r"{\c&HFF&}We {\c&H0&}ship Friday"), (2, 4, "", r"{\c&H0&}We {\c&HFF&}ship Friday")),
        ass((1, 4, "", "We ship Friday"), (1, 2, "", r"{\u1}We{\u0} ship Friday")),
        ass((1, 4, "", r"{\k50}We {\kf90}ship {\k60}Fri{\k99}day")),
        '<tt><body><div><p begin="1s" end="2s"><span color="red">We</span> ship Friday</p>'
        '<p begin="2s" end="4s">We <span color="red">ship Friday</span></p></div></body></tt>',
    ],
    ids=["filling", "typed out", "colours", "layers", "karaoke", "ttml"],
)
def test_other_ways_to_follow_the_voice(read, text):
    assert read(text).cues == (Cue(1, 4, "We ship Friday"),)


def test_styled_repeats_and_chance_growth_stay(read):
    said = ["<i>No.</i>", "No.", "I <i>said</i> no", "I <i>said</i> no", "Go", "Go on", "Go on now", "Stop"]
    assert len(read(srt(*[(n, n + 1, text) for n, text in enumerate(said)])).cues) == len(said)


def test_a_name_in_ass_is_the_speaker(read):
    named = ass((1, 2, "Ana", "Hello"), (2, 3, "Ben", "Ben: Hi"), (3, 4, "-", "Who?"))
    assert texts(read(named)) == ["Ana: Hello", "Ben: Hi", "Who?"]


def segment(ticks, *captions):
    return f"WEBVTT\nX-TIMESTAMP-MAP=MPEGTS:{ticks % 2**33},LOCAL:00:00:00.000\n\n{srt(*captions)}"


@pytest.mark.parametrize("ending", ["\n\n", "\n", ""])
@pytest.mark.parametrize("origin", [900_000, 2**33 - 1000])
def test_joined_segments_keep_one_clock_and_a_caption_across_two_is_read_once(read, ending, origin):
    segments = [
        segment(origin, (1, 3, "Hello"), (5, 6, "Across")),
        segment(origin, (6, 7, "Across")),
        segment(origin),
        segment(origin + 20 * 90_000, (1, 2, "Again")),
    ]
    joined = read("".join(each.rstrip() + (ending if "-->" in each else "\n") for each in segments))
    assert joined.cues == (Cue(1, 3, "Hello"), Cue(5, 7, "Across"), Cue(21, 22, "Again"))


def test_a_missing_or_huge_file_is_refused(tmp_path):
    path = tmp_path / "talk.srt"
    with pytest.raises(InputError, match="no subtitle file"):
        read_subtitles(path)
    with path.open("wb") as file:
        file.truncate(MAX_SUBTITLE_BYTES + 1)
    with pytest.raises(InputError, match="MB limit"):
        read_subtitles(path)


@given(st.sampled_from(list(FORMATS.values())), st.integers(0, 500), st.integers(0, 20), st.text(max_size=5))
def test_any_damage_gives_well_formed_cues_or_a_reason(text, at, length, insertion):
    try:
        cues = spoken_cues(parse_captions(text[:at] + insertion + text[at + length :]).captions)
    except Malformed:
        return
    assert [cue.start for cue in cues] == sorted(cue.start for cue in cues)
    assert all(0 <= cue.start <= cue.end and cue.text.splitlines() == [cue.text] for cue in cues)
