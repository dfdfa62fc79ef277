"""Reads the JSON and the tables that transcribers export: lists of timed segments, or of timed words."""

import csv
import io
import json
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import chain, groupby
from typing import Any, NamedTuple

from videoloop.media.cues import Cue
from videoloop.media.speech.sentences import sentences
from videoloop.media.subtitles.captions import Caption, Malformed, NotSubtitles, Reading, time_range

# The names that tools give to each thing, best first.
_SEGMENTS = ("speakers", "segments", "chunks", "transcription", "entries", "audio_segments", "body")
_UTTERANCES = ("utterances", "sentences", "paragraphs")
_WORDS = ("words", "items", "results")
_START = ("start", "start_time", "startTime", "startOffset", "from", "ts", "timestamp")
_END = ("end", "end_time", "endTime", "endOffset", "to", "end_ts", "end_timestamp")
_TEXT = ("text", "line", "transcript", "punctuated_word", "word", "value", "content", "body")
_SPEAKER = ("speaker_name", "speakerDisplayName", "display_name", "speaker", "speaker_label", "speaker_id")

_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "IDEOGRAPHIC", "FULLWIDTH")
_LONG_SEGMENT = 30.0
"""A segment longer than this is divided into sentences, where its words have times."""
_MILLISECONDS_A_LETTER = 10
"""Nobody says a letter in fewer milliseconds than this, or takes more seconds over it."""


class _Entry(NamedTuple):
    start: Any
    end: Any
    text: Any
    speaker: str
    words: Sequence[Any] = ()
    unit: int = 1
    """How many of its times make a second."""
    open_ended: bool = False

    @property
    def is_whole(self) -> bool:
        return self.start is not None and isinstance(self.text, str)

    @property
    def is_speech(self) -> bool:
        """Chapters and chat messages have a time and a text too, but no end."""
        return self.is_whole and (self.end is not None or self.open_ended)

    def range(self, where: str) -> tuple[float, float]:
        start, end = time_range(self.start, self.end, where)
        return start / self.unit, end / self.unit


def read_json(text: str) -> Reading:
    try:
        return _read(json.loads(text))
    except Malformed:
        raise
    except (ValueError, OverflowError, RecursionError) as error:
        raise Malformed(f"its JSON is broken ({error})") from None


def table_delimiter(text: str) -> str | None:
    """None unless the first line names the columns `start`, `end` and `text`."""
    header = text.partition("\n")[0]
    return next((mark for mark in "\t,;" if {"start", "end", "text"} <= set(_columns(header, mark))), None)


def read_table(text: str, delimiter: str) -> Reading:
    """Whisper's TSV, which quotes nothing, and whisper.cpp's CSV, which may escape with backslashes."""
    header, _, body = text.partition("\n")
    names = _columns(header, delimiter)
    quoting: Any = csv.QUOTE_NONE if delimiter == "\t" and '"' not in header else csv.QUOTE_MINIMAL
    lines = io.StringIO(body.replace('\\"', '""'))
    try:
        rows = list(csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True))
    except csv.Error as error:
        raise Malformed(f"its table is broken ({error})") from None
    # The last column takes back the delimiters that nobody quoted.
    last = len(names) - 1
    cells = ([*row[:last], delimiter.join(row[last:])] for row in rows if any(map(str.strip, row)))
    return _from_segments(_in_their_unit([_entry(dict(zip(names, row, strict=False))) for row in cells]))


def _columns(header: str, delimiter: str) -> list[str]:
    """Premiere calls them `Start Time`, `End Time` and `Speaker Name`."""
    names = (name.strip().strip('"').lower() for name in header.split(delimiter))
    return [re.sub(r"^(start|end|speaker) (?:time|timecode|name)$", r"\1", name) for name in names]


def _read(document: Any) -> Reading:
    match document:
        case [{"confidence": _}, *_]:  # A list taken out of AssemblyAI's reply.
            return _from_segments(_in_their_unit(_entries(document)))
        case list():
            return _from_segments(_entries(document))
        case {"monologues": list(monologues)}:  # Rev
            turns = ((turn.get("elements"), _speaker(turn)) for turn in monologues if isinstance(turn, dict))
            return _from_words([word for elements, name in turns for word in _entries(elements, name)])
        case {"events": list(events)} if any(isinstance(e, dict) and "tStartMs" in e for e in events):
            return _from_segments([_entry(e) for e in events if isinstance(e, dict) and "segs" in e])
        case {"results": dict(results)}:  # Deepgram, Amazon
            return _read(results)
        case {"channels": list(channels)} if not document.get("utterances"):
            names = [f"Channel {n}" if len(channels) > 1 else "" for n in range(1, len(channels) + 1)]
            heard = (
                _entries(_entry(channel).words, name) for channel, name in zip(channels, names, strict=True)
            )
            return _from_words(list(chain.from_iterable(heard)))
        case dict():
            return _from_best_list(document)
    raise NotSubtitles


def _from_best_list(document: dict[str, Any]) -> Reading:
    for key in (*_SEGMENTS, *_UTTERANCES, *_WORDS):
        entries = _entries(document.get(key))
        if any(entry.is_speech for entry in entries):
            entries = entries if key in _SEGMENTS else _in_their_unit(entries)
            return _from_words(entries) if key in _WORDS else _from_segments(entries)
    if [] in map(document.get, (*_SEGMENTS, *_UTTERANCES, *_WORDS)):
        return Reading()
    raise NotSubtitles


def _from_segments(entries: list[_Entry]) -> Reading:
    if entries and not any(entry.is_speech for entry in entries):
        raise NotSubtitles
    reading = Reading()
    for number, entry in enumerate(entries, 1):
        with reading.one_caption():
            if not entry.is_whole:
                raise Malformed(f"entry {number} lacks its start or its text")
            reading.captions += _divided(entry, *entry.range(f"entry {number}"))
    return reading


def _divided(entry: _Entry, start: float, end: float) -> list[Caption]:
    if entry.words and (end - start > _LONG_SEGMENT or not entry.speaker):
        words = [word._replace(unit=entry.unit) for word in _entries(entry.words, entry.speaker)]
        if end - start > _LONG_SEGMENT or any(word.speaker for word in words):
            parts = _from_words(words)
            if parts.captions and not parts.faults:
                return parts.captions
    return [Caption.of(start, end, entry.text).said_by(entry.speaker)]


def _from_words(entries: list[_Entry]) -> Reading:
    reading = Reading()
    for speaker, turn in groupby(_timed_words(entries, reading), key=lambda pair: pair[0]):
        cues = sentences([word for _, word in turn])
        reading.captions += [Caption.of(cue.start, cue.end, cue.text).said_by(speaker) for cue in cues]
    return reading


def _timed_words(entries: list[_Entry], reading: Reading) -> Iterator[tuple[str, Cue]]:
    """Punctuation, and words that could not be aligned, go with the word before them."""
    first = next((entry for entry in entries if entry.is_whole), None)
    speaker, reached = first.speaker if first else "", None
    for number, entry in enumerate(entries, 1):
        if first is None or not isinstance(entry.text, str) or not (text := entry.text.strip()):
            continue
        with reading.one_caption():
            if entry.is_whole:
                start, end = entry.range(f"word {number}")
                reached = start if end == math.inf else end
            else:
                start = reached = first.range("the first word")[0] if reached is None else reached
            speaker = entry.speaker or speaker
            attached = text[0] in ".,?!;:%…" or unicodedata.name(text[0], "").startswith(_UNSPACED)
            yield speaker, Cue(start, reached, text if attached else f" {text}")


def _in_their_unit(entries: list[_Entry]) -> list[_Entry]:
    """Tools use the same names for seconds and for milliseconds, so the pace of the words has to tell."""
    timed = [entry for entry in entries if entry.is_whole and entry.end is not None]
    counted = [
        entry for entry in timed if re.fullmatch(r"( *\d{1,9}(\.0)? +){2}", f"{entry.start} {entry.end} ")
    ]
    length = sum(float(entry.end) - float(entry.start) for entry in counted)
    letters = sum(len(entry.text) for entry in counted)
    if 2 * len(counted) >= len(timed) and length >= _MILLISECONDS_A_LETTER * max(letters, 1):
        return [entry._replace(unit=1000) for entry in entries]
    return entries


def _entries(listed: Any, speaker: str = "") -> list[_Entry]:
    entries = map(_entry, listed) if isinstance(listed, list) else ()
    return [entry._replace(speaker=entry.speaker or speaker) for entry in entries]


def _entry(fields: Any) -> _Entry:
    if not isinstance(fields, dict):
        return _Entry(None, None, None, "")
    match fields:
        case {"alternatives": [dict(best), *_]}:
            fields = fields | best
    start, end, text, unit = _first(fields, _START), _first(fields, _END), _first(fields, _TEXT), 1
    match fields:
        case {"timestamp": [start, end]}:  # Whisper in Hugging Face's pipeline
            pass
        case {"offsets": {"from": start, "to": end}}:  # whisper.cpp
            unit = 1000
        case {"timestamps": {"from": start, "to": end}}:
            pass
        case {"tStartMs": start, "segs": list(pieces)}:  # YouTube's json3
            text, unit = (
                "".join(str(piece.get("utf8", "")) for piece in pieces if isinstance(piece, dict)),
                1000,
            )
    match start, _first(fields, ("duration", "dDurationMs")):
        case int() | float(), int() | float() as length if end is None:
            end = start + length
    words = fields["words"] if isinstance(fields.get("words"), list) else ()
    open_ended = "end" in fields or "segs" in fields or isinstance(fields.get("timestamp"), list)
    return _Entry(start, end, text, _speaker(fields), words, unit, open_ended)


def _speaker(fields: dict[str, Any]) -> str:
    details = _first(fields, ("speaker_info", "speaker"))
    if isinstance(details, dict):
        fields = fields | {"speaker": details.get("name")} | details
    name = _first(fields, _SPEAKER)
    label = str(name).strip() if isinstance(name, str | int) else ""
    return f"Speaker {label}" if label.isdigit() or (len(label) == 1 and "A" <= label <= "Z") else label


def _first(fields: dict[str, Any], keys: Sequence[str]) -> Any:
    return next((fields[key] for key in keys if fields.get(key) is not None), None)
