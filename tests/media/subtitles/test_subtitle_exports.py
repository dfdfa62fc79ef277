"""What transcribers, meeting tools and sites export."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from videoloop.media.cues import Cue
from videoloop.media.subtitles.captions import Malformed
from videoloop.media.subtitles.formats import parse_captions
from videoloop.media.subtitles.spoken import spoken_cues

TURNS = [(1, 2, "I object."), (3, 4.5, "Noted, thanks.")]
WORDS = [(1, 1.4, "I", 0), (1.4, 2, "object.", 0), (3, 3.5, "Noted,", 1), (3.5, 4.5, "thanks.", 1)]
NOBODY, NUMBERS, LETTERS, NAMES = (
    ("", ""),
    ("Speaker 0", "Speaker 1"),
    ("Speaker A", "Speaker B"),
    ("Ana", "Ben"),
)


def read(document):
    reading = parse_captions(document if isinstance(document, str) else json.dumps(document))
    assert reading.faults == []
    return spoken_cues(reading.captions)


def ms(seconds):
    return round(seconds * 1000)


def turns(entry):
    return [entry(start, end, text, n) for n, (start, end, text) in enumerate(TURNS)]


def words(entry):
    return [entry(*word) for word in WORDS]


def rev(who):
    elements = [
        element
        for start, end, text, speaker in WORDS
        if speaker == who
        for element in (
            {"type": "text", "value": text.strip(".,"), "ts": start, "end_ts": end},
            {"type": "punct", "value": text[-1] if text[-1] in ".," else " "},
        )
    ]
    return {"speaker": who, "speaker_info": {"id": "x", "display_name": NAMES[who]}, "elements": elements}


DEEPGRAM_WORDS = words(
    lambda a, b, text, n: {"word": text.lower(), "punctuated_word": text, "start": a, "end": b, "speaker": n}
)
ASSEMBLY_WORDS = words(lambda a, b, text, n: {"text": text, "start": ms(a), "end": ms(b), "speaker": "AB"[n]})
TTML = """<tt xmlns="http://www.w3.org/2006/10/ttaf1" xmlns:m="http://www.w3.org/ns/ttml#metadata"
xmlns:p="http://www.w3.org/ns/ttml#parameter" p:tickRate="1000" p:frameRate="24"><head><metadata>
<m:agent xml:id="a"><m:name>Ana</m:name></m:agent><m:agent xml:id="b"><m:name>Ben</m:name></m:agent>
</metadata></head><body>{}</body></tt>"""

EXPORTS = {
    "whisperx": (
        {"segments": turns(lambda a, b, t, n: {"start": a, "end": b, "text": t, "speaker": f"SPEAKER_0{n}"})},
        ("SPEAKER_00", "SPEAKER_01"),
    ),
    "speakers on words only": (
        {"segments": [{"start": 1, "end": 4.5, "text": "I object. Noted, thanks.", "words": DEEPGRAM_WORDS}]},
        NUMBERS,
    ),
    "whisper.cpp": (
        {
            "transcription": turns(
                lambda a, b, t, n: {
                    "offsets": {"from": ms(a), "to": ms(b)},
                    "text": f" {t}",
                    "speaker": "0?"[n],
                }
            )
        },
        ("Speaker 0", ""),
    ),
    "whisper.cpp csv": (
        'start,end,speaker,text\n1000,2000,0," I object."\n3000,4500,1," Noted, thanks."\n',
        NUMBERS,
    ),
    "table in seconds": ("Start;End;Text\n1;2;I object.\n\n3;4.5;Noted, thanks.\n", NOBODY),
    "table saved again": (
        'text, end, start,\nI object., 2000.0, 1000.0,\n  \n"Noted, thanks.", 4500.0, 3000.0,\n',
        NOBODY,
    ),
    "openai words": ({"words": words(lambda a, b, t, n: {"word": t, "start": a, "end": b})}, NOBODY),
    "deepgram": (
        {"results": {"channels": [{"alternatives": [{"transcript": "…", "words": DEEPGRAM_WORDS}]}]}},
        NUMBERS,
    ),
    "deepgram utterances": (
        {
            "results": {
                "channels": [],
                "utterances": turns(lambda a, b, t, n: {"start": a, "end": b, "transcript": t, "speaker": n}),
            }
        },
        NUMBERS,
    ),
    "assemblyai": ({"text": "…", "utterances": None, "words": ASSEMBLY_WORDS}, LETTERS),
    "assemblyai utterances": (
        {
            "utterances": turns(
                lambda a, b, t, n: {"start": ms(a), "end": ms(b), "text": t, "speaker": "AB"[n]}
            )
        },
        LETTERS,
    ),
    "rev": ({"monologues": [rev(0), rev(1)]}, NAMES),
    "amazon": (
        {
            "results": {
                "items": words(
                    lambda a, b, t, n: {
                        "start_time": f"{a:.1f}",
                        "end_time": f"{b:.1f}",
                        "alternatives": [{"content": t}],
                        "speaker_label": f"spk_{n}",
                    }
                )
            }
        },
        ("spk_0", "spk_1"),
    ),
    "teams": (
        {
            "entries": turns(
                lambda a, b, t, n: {
                    "startOffset": f"00:00:{a:010.7f}",
                    "endOffset": f"00:00:{b:010.7f}",
                    "text": t,
                    "speakerDisplayName": NAMES[n],
                }
            )
        },
        NAMES,
    ),
    "youtube json3": (
        {
            "events": [
                {"tStartMs": 0, "dDurationMs": 9000},
                {"tStartMs": 2000, "segs": [{"utf8": "\n"}]},
                *turns(
                    lambda a, b, t, n: {
                        "tStartMs": ms(a),
                        "dDurationMs": ms(b - a),
                        "segs": [{"utf8": t[:2]}, {"utf8": t[2:]}],
                    }
                ),
            ]
        },
        NOBODY,
    ),
    "youtube-transcript-api": (turns(lambda a, b, t, n: {"text": t, "start": a, "duration": b - a}), NOBODY),
    "youtube srv1": (
        '<transcript><text start="1" dur="1">I object.</text>'
        '<text start="3" dur="1.5">Noted&amp;#44; thanks.</text></transcript>',
        NOBODY,
    ),
    "youtube srv3": (
        '<timedtext format="3"><body><p t="1000" d="1000"><s>I</s><s t="400"> object.</s></p>'
        '<p t="3000" d="1500">Noted, thanks.</p></body></timedtext>',
        NOBODY,
    ),
    "ttml ticks and frames": (
        TTML.format(
            '<div><p begin="1000t" end="48f" m:agent="a">I object.</p>'
            '<p begin="00:00:03:00" end="00:00:04:12" m:agent="b">Noted, thanks.</p></div>'
        ),
        NAMES,
    ),
    "ttml nested": (
        TTML.format(
            '<div begin="1s" m:agent="a"><div><p dur="1s">I object.</p></div></div><div><p>'
            '<span begin="3s" end="4s" m:agent="b">Noted,</span> <span begin="4s" end="4.5s" m:agent="b">'
            "thanks.</span></p></div>"
        ),
        NAMES,
    ),
    "mpl2": ("[10][20]I object.\n[30][45]Noted,|thanks.\n", NOBODY),
    "sami": (
        "<sami><body><sync start=1000><p>I object.<sync start=2000><p>&nbsp;"
        "<sync start=3000><p>Noted,<br>thanks.<sync start=4500><p>&nbsp;</body></sami>",
        NOBODY,
    ),
    "lrc": ("[by:a tool]\n[00:01.00] I object.\n[00:02.00]\n[00:03.00] Noted, thanks.\n[00:04.50]\n", NOBODY),
}


@pytest.mark.parametrize(("document", "speakers"), EXPORTS.values(), ids=EXPORTS)
def test_an_export_gives_its_words_times_and_speakers(document, speakers):
    expected = turns(
        lambda a, b, text, n: Cue(a, pytest.approx(b, abs=0.1), f"{speakers[n]}: {text}".lstrip(": "))
    )
    assert list(read(document)) == expected


def test_a_long_turn_is_divided_into_sentences_so_that_it_can_be_cited():
    spoken = [{"text": text, "start": at, "end": at + 400} for at, text in ((0, "One."), (59_600, "Two."))]
    turn = {"speaker": "A", "start": 0, "end": 60_000, "text": "One. Two.", "words": spoken}
    assert read({"utterances": [turn]}) == (Cue(0, 0.4, "Speaker A: One."), Cue(59.6, 60, "Speaker A: Two."))


def test_a_word_without_times_stays_in_its_sentence_and_chinese_gets_no_spaces():
    spoken = [{"word": "In"}, {"word": "May", "start": 1.0, "end": 1.5}, {"word": "1984."}]
    spoken += [{"word": word, "start": 5.0, "end": 6.0} for word in "你好。"]
    assert read({"words": spoken}) == (Cue(1, 1.5, "In May 1984."), Cue(5, 6, "你好。"))


DOCUMENTS = [text if isinstance(text, str) else json.dumps(text) for text, _ in EXPORTS.values()]


@given(st.sampled_from(DOCUMENTS), st.data())
def test_any_wrong_value_gives_cues_or_a_reason(text, data):
    at = data.draw(st.sampled_from([n for n, letter in enumerate(text) if letter.isdigit()]))
    wrong = data.draw(st.sampled_from(["", "-", "null", "[]", "{}", "1e308", "9" * 400, '"x"', "true"]))
    try:
        cues = spoken_cues(parse_captions(text[:at] + wrong + text[at + 1 :]).captions)
    except Malformed:
        return
    assert all(0 <= cue.start <= cue.end < 1e25 and cue.text for cue in cues)
