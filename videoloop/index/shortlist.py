"""One index of a home's videos, which tells a search of many the few that are worth opening.

It only nominates: every moment comes from the video's own files, so it can be neither stale nor forbidden.
It is SQLite's FTS5 over words that `utils/analysis.py` has prepared.
"""

import itertools
import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from videoloop.index import encoders
from videoloop.index.build import seconds_to_build
from videoloop.index.moments import LONGEST, Source
from videoloop.index.pictures import BY_IMAGE, BY_TEXT, best_score, picture_store
from videoloop.index.query import Query
from videoloop.index.screens import screen_lines, screen_store
from videoloop.index.speech import RELATED, blocks
from videoloop.index.words import Lines, subject_of
from videoloop.media.transcript import Transcript
from videoloop.media.video.cache import kept_in_memory
from videoloop.media.video.info import Video
from videoloop.utils.analysis import Languages, fold, forms, forms_in_text
from videoloop.utils.files import make_private, private_folder
from videoloop.utils.spelling import near_sounds
from videoloop.utils.terms import Phrase, Term, Wanted, parse

T = TypeVar("T")

_FILE = "library-v1.sqlite"
_PASSAGES = """CREATE VIRTUAL TABLE IF NOT EXISTS {} USING fts5(
    words, forms, sounds, tokenize = "ascii tokenchars '+#.'");"""
_TABLES = f"""
CREATE TABLE IF NOT EXISTS videos (
    id INTEGER PRIMARY KEY AUTOINCREMENT, choice TEXT, path TEXT, entry TEXT, UNIQUE (choice, path));
CREATE TABLE IF NOT EXISTS meaning (id INTEGER PRIMARY KEY, vectors BLOB);
CREATE TABLE IF NOT EXISTS sounds (sound TEXT, is_name INTEGER, PRIMARY KEY (is_name, sound)) WITHOUT ROWID;
{_PASSAGES.format("speech")} {_PASSAGES.format("text")}"""
_BITS = 24
"""A passage's rowid is its video's id, and then this many bits for its own number."""
_OVERLAP = 16
"""A passage also holds so many words of the next, so that a phrase as long lies whole in one."""
_SPARE = 10
"""Nominees beyond the limit, since the engine ranks by a rougher measure than a video's own search."""
_BATCH, _WAIT_SECONDS = 100, 5
_NOT_DAMAGE = ("BUSY", "LOCKED", "READONLY", "FULL", "CANTOPEN", "IOERR", "PERM")


class Entry(NamedTuple):
    """What a search needs to know of a video that it does not open."""

    state: str
    """Of its file and the subtitles beside it."""
    lacking: list[Source]
    is_unheard: bool
    warnings: list[str]
    languages: list[str]
    watched: dict[str, int | None]
    """Paths in its cache with their times of change, which must still be the same."""
    pictures: str | None
    """The file of their vectors. Empty if they are still in parts."""


class Nominees(NamedTuple):
    first: Sequence[str]
    reserve: Sequence[str] = ()
    """Each seems to have all the words, but the engine cannot tell `.NET` from a net, or see a pause."""


class _Row(NamedTuple):
    path: str
    entry: Entry
    meaning: bytes
    passages: dict[str, list[tuple[str, str, str]]]
    sounds: list[tuple[str, bool]]


@dataclass
class LibraryIndex:
    """If it cannot be read or written, it knows no video, and a search opens them all."""

    cache: Path
    choice: str
    """Stands for the settings that choose a video's words. Each has entries of its own."""
    _unsaved: list[_Row] = field(default_factory=list)

    def entries(self, states: Mapping[str, str]) -> dict[str, Entry]:
        """Of the videos that have not changed, nor been indexed further, since they were noted."""

        def read(database: sqlite3.Connection) -> dict[str, Entry]:
            rows = database.execute("SELECT path, entry FROM videos WHERE choice = ?", [self.choice])
            return {path: Entry(*json.loads(stored)) for path, stored in rows if path in states}

        return {
            path: entry
            for path, entry in self._with_database(read, dict[str, Entry]()).items()
            if entry.state == states[path] and entry.watched == _changed_at(entry.watched)
        }

    def nominees(
        self, entries: Mapping[str, Entry], query: Query, source: Source, limit: int | None
    ) -> Nominees:
        """Those that may hold one of the best moments or, without a limit, any occurrence of the words."""
        if source == "picture":
            files = {path: entry.pictures for path, entry in entries.items() if entry.pictures is not None}
            scores = {path: _best_picture(file, query) for path, file in files.items() if file}
            return Nominees([*_best(scores, 0.5, limit), *(files.keys() - scores.keys())])
        languages = frozenset({"en"}.union(*(entry.languages for entry in entries.values())))
        wanted = parse(query.text, languages)
        ranking = f"SELECT rowid >> {_BITS} FROM {source}(?) ORDER BY bm25({source}, 1, 1, 0.3), rowid"

        def choose(database: sqlite3.Connection) -> Nominees:
            def ranked(*matches: str) -> list[str]:
                numbers = (number for match in matches for (number,) in database.execute(ranking, [match]))
                return [paths[number] for number in dict.fromkeys(numbers) if number in paths]

            rows = database.execute("SELECT id, path FROM videos WHERE choice = ?", [self.choice])
            paths = {number: path for number, path in rows if path in entries}
            chosen = [*entries.keys() - paths.values()]  # Another process has just cleared the index.
            if limit is None:
                return Nominees(chosen + (ranked(_required(wanted, languages)) if wanted.terms else []))
            if source == "speech" and not query.is_exact:
                rows = database.execute("SELECT id, vectors FROM meaning")
                cosines = {paths[number]: _best_cosine(one, query) for number, one in rows if number in paths}
                chosen += _best(cosines, RELATED, limit)
            if not wanted.terms:
                return Nominees(chosen)
            required = _required(wanted, languages)
            match = _any_of(wanted, languages, database if source == "speech" else None)
            best = ranked(f"({required}) AND ({required} OR {match})" if wanted.quoted else match)
            # By BM25 alone, short passages with some of the words would crowd out a long one with the phrase.
            whole = ranked(*map(_phrase, wanted.phrases), required)
            return Nominees(chosen + whole[:limit] + best[: limit + _SPARE], whole[limit:])

        return self._with_database(choose, Nominees(list(entries)))

    def note(
        self, path: str, state: str, video: Video, transcript: Transcript | None, warnings: list[str]
    ) -> Entry:
        with kept_in_memory():
            row = _row(path, state, video, transcript, warnings)
            if row.entry.watched != _changed_at(row.entry.watched):  # Its words were analysed only now.
                row = _row(path, state, video, transcript, warnings)
        self._unsaved.append(row)
        if len(self._unsaved) == _BATCH:
            self._write(prunes=False)
        return row.entry

    def save(self) -> None:
        """Files that have gone are dropped whenever there is something else to write."""
        if self._unsaved:
            self._write(prunes=True)

    def _write(self, *, prunes: bool) -> None:
        rows, self._unsaved = self._unsaved, []

        def write(database: sqlite3.Connection) -> None:
            database.execute("BEGIN IMMEDIATE")
            for number, path in database.execute("SELECT id, path FROM videos").fetchall() if prunes else ():
                if _changed_at([path])[path] is None:
                    database.execute("DELETE FROM videos WHERE id = ?", [number])
                    _clear(database, number)
            for path, entry, meaning, passages, sounds in rows:
                key = self.choice, path
                database.execute("INSERT OR IGNORE INTO videos (choice, path) VALUES (?, ?)", key)
                (number,) = database.execute(
                    "SELECT id FROM videos WHERE (choice, path) = (?, ?)", key
                ).fetchone()
                database.execute("UPDATE videos SET entry = ? WHERE id = ?", [json.dumps(entry), number])
                _clear(database, number)
                if meaning:
                    database.execute("INSERT INTO meaning VALUES (?, ?)", [number, meaning])
                database.executemany("INSERT OR IGNORE INTO sounds VALUES (?, ?)", sounds)
                for table, found in passages.items():
                    database.executemany(
                        f"INSERT INTO {table} (rowid, words, forms, sounds) VALUES (?, ?, ?, ?)",
                        ((rowid, *passage) for rowid, passage in enumerate(found, number << _BITS)),
                    )

        self._with_database(write, None)

    def _with_database(self, work: Callable[[sqlite3.Connection], T], otherwise: T) -> T:
        """A damaged file is deleted, and built again from the videos' own caches."""
        path = self.cache / _FILE
        try:
            private_folder(self.cache)
            with closing(sqlite3.connect(path, timeout=_WAIT_SECONDS)) as database:
                make_private(path)
                database.executescript(_TABLES)
                with database:
                    return work(database)
        except (sqlite3.Error, json.JSONDecodeError) as error:
            if not any(name in getattr(error, "sqlite_errorname", "") for name in _NOT_DAMAGE):
                with suppress(OSError):
                    forget_library(self.cache)
        except OSError:
            pass
        return otherwise


def forget_library(cache: Path) -> None:
    """The whole file goes, since an engine keeps traces of deleted words. The next search rebuilds it."""
    for path in cache.glob(f"{_FILE}*"):
        path.unlink(missing_ok=True)


def _row(path: str, state: str, video: Video, transcript: Transcript | None, warnings: list[str]) -> _Row:
    watched = _changed_at([str(video.cache.folder)])  # First, so that no later change can be missed.
    lacking = [source for source, seconds in seconds_to_build(video, transcript).items() if seconds]
    cues = transcript.known(0, video.duration) if transcript else []
    said, shown = Lines(video.cache, cues, spoken=True), screen_lines(video, screen_store(video).read())
    vectors = (
        video.cache.get(block.name) for block in blocks(cues, 0, video.duration) if encoders.has_encoders()
    )
    whole = picture_store(video).whole()
    pictures = str(whole) if whole else "" if picture_store(video).read() else None
    entry = Entry(
        state,
        lacking,
        bool(transcript and transcript.pending(0, video.duration)),
        warnings,
        sorted(said.index.languages | shown.index.languages),
        (watched if lacking else {}) | _changed_at([pictures] if pictures else []),
        pictures,
    )
    passages = {
        "speech": list(_passages(said, [cue.start // LONGEST for cue in cues])),
        "text": list(_passages(shown, [cue.start for cue in shown.cues])),
    }
    sounds = [*((key, True) for key in said.spellings.names), *((key, False) for key in said.spellings.words)]
    return _Row(path, entry, b"".join(filter(None, vectors)), passages, sounds)


def _passages(lines: Lines, numbers: Sequence[float]) -> Iterator[tuple[str, str, str]]:
    """The three columns. `numbers` says which passage each line is in."""
    index, sounds = lines.index, [list[str]() for _ in numbers]
    for key, holders in (*lines.spellings.names.items(), *lines.spellings.words.items()):
        for line in holders:
            sounds[line].append(key)
    for _, group in itertools.groupby(range(len(numbers)), numbers.__getitem__):
        own = list(group)
        following = itertools.chain.from_iterable(
            map(index.lines.__getitem__, range(own[-1] + 1, len(numbers)))
        )
        words = [
            *(word for line in own for word in index.lines[line]),
            *itertools.islice(following, _OVERLAP),
        ]
        yield (
            " ".join(map(fold, words)),
            " ".join(form for word in words for form in forms_in_text(word, index.languages)),
            " ".join(key for line in own for key in sounds[line]),
        )


def _clear(database: sqlite3.Connection, number: int) -> None:
    database.execute("DELETE FROM meaning WHERE id = ?", [number])
    for table in ("speech", "text"):
        bounds = number << _BITS, (number + 1) << _BITS
        database.execute(f"DELETE FROM {table} WHERE rowid >= ? AND rowid < ?", bounds)


def _required(wanted: Wanted, languages: Languages) -> str:
    """What a passage with the whole query must have: as much of its start as cannot outrun the overlap."""
    phrase = max(wanted.quoted, key=len, default=wanted.whole)
    if wanted.quoted and not any(term.other_ways for term in phrase):
        return _phrase(phrase)
    telling = set(phrase if wanted.quoted else subject_of(wanted))
    terms = list(itertools.dropwhile(lambda term: term not in telling, phrase))
    reaches = itertools.accumulate(max(map(len, [term.words, *term.other_ways])) for term in terms)
    fitting = terms[: sum(reach <= _OVERLAP for reach in reaches) or 1]
    return " AND ".join(f"({_term(term, languages)})" for term in fitting if term in telling)


def _any_of(wanted: Wanted, languages: Languages, spoken: sqlite3.Connection | None) -> str:
    terms = subject_of(wanted)
    parts = [*(_term(term, languages) for term in terms), *map(_phrase, wanted.phrases)]
    if spoken:
        listing = "SELECT coalesce(group_concat(sound, ' '), '') FROM sounds WHERE is_name = ?"
        names, words = (spoken.execute(listing, [kind]).fetchone()[0].split() for kind in (1, 0))
        near = near_sounds([term.text for term in terms], names, words)
        parts += [f'sounds: "{key}"' for key in {key for *_, key in near}]
    return " OR ".join(parts)


def _term(term: Term, languages: Languages) -> str:
    """A word holds no quotation mark, so inside them it cannot act as query syntax."""
    first, *rest = term.words
    typed = [_in_a_row(term.words)] if rest else [f'forms: "{form}"' for form in forms(first, languages)]
    return " OR ".join([*typed, *map(_in_a_row, [*term.other_ways, *term.halves])])


def _in_a_row(words: Iterable[str]) -> str:
    return f'words: "{" ".join(map(fold, itertools.islice(words, _OVERLAP)))}"'


def _phrase(phrase: Phrase) -> str:
    return _in_a_row(word for term in phrase for word in term.words)


def _best(scores: Mapping[str, float], least: float, most: int | None) -> list[str]:
    return sorted((path for path in scores if scores[path] >= least), key=lambda path: -scores[path])[:most]


def _best_cosine(vectors: bytes, query: Query) -> float:
    return float((np.frombuffer(vectors, "<f2").reshape(-1, len(query.meaning)) @ query.meaning).max())


def _best_picture(file: str, query: Query) -> float:
    stored = Path(file).read_bytes()
    by_text = best_score(stored, query.described, BY_TEXT) if query.text else 0
    return max(by_text, best_score(stored, query.shown, BY_IMAGE) if query.image else 0)


def _changed_at(paths: Iterable[str]) -> dict[str, int | None]:
    times: dict[str, int | None] = dict.fromkeys(paths)
    for path in times:
        with suppress(OSError):
            times[path] = os.stat(path).st_mtime_ns  # noqa: PTH116  (making a Path costs more than the call)
    return times
