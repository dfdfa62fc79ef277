"""`build_index`, `search` and `transcribe`, which need no key and no run."""

import logging
import math
import os
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Executor, as_completed
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from videoloop.errors import InputError, VideoLoopError
from videoloop.events import Event, Listener, Notice, Working
from videoloop.index import NEEDS_LOCAL, SOURCES, Moment, Query, Source, build_sources, encoders
from videoloop.index.pictures import FRAME_SIDE
from videoloop.index.query import best_first, search_video
from videoloop.media.cues import Cue, Speaker, labels_meant, listed
from videoloop.media.download.fetch import is_url, public_url
from videoloop.media.frames.images import load_image
from videoloop.runs.access import FileAccess, PathLike
from videoloop.runs.store import Home
from videoloop.runs.videos import VideoOpener
from videoloop.settings import Settings
from videoloop.utils.progress import Progress, silent
from videoloop.utils.text import well_formed


@dataclass(frozen=True)
class IndexedVideo:
    video: str
    status: Literal["indexed", "unchanged", "failed"]
    error: str | None = None


def build_index(
    paths: PathLike | Sequence[PathLike],
    *,
    sources: Collection[Source] = SOURCES,
    settings: Settings | None = None,
    home: PathLike | None = None,
    executor: Executor | None = None,
    on_event: Listener | None = None,
) -> list[IndexedVideo]:
    """Indexes videos, folders and URLs ahead of a search. A video that fails does not stop the rest.

    An `executor`, such as a Dask client's, gets a task for each video. Its workers must share the files.
    """
    opener, listen, sources = _opener(settings, home), on_event or _log, _checked(sources)
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    names = list(dict.fromkeys(name for path in given for name in opener.videos_in(path)))
    if not encoders.has_encoders() and executor is None:
        listen(Notice(NEEDS_LOCAL))
    if executor is None:
        return [_index(opener, name, sources, progress) for name, progress in _each(names, listen)]
    tasks = [executor.submit(_index, opener, name, sources, silent) for name in names]
    for done, _ in enumerate(as_completed(tasks), 1):
        listen(Working("Indexing videos", done / len(tasks)))
    # A worker that dies on one video is that video's failure.
    return [
        _failed(name, error) if (error := task.exception()) else task.result()
        for name, task in zip(names, tasks, strict=True)
    ]


def search(
    path: PathLike,
    query: str = "",
    *,
    image: PathLike | None = None,
    sources: Collection[Source] = SOURCES,
    limit: int = 10,
    speaker: str | None = None,
    settings: Settings | None = None,
    home: PathLike | None = None,
    on_event: Listener | None = None,
) -> list[Moment]:
    """The moments of a video, folder or URL that fit the words or look like the image, best first.

    It builds what the index lacks. A folder's broken files are reported as notices, and left out.
    With `speaker`, only that person's words are searched.
    """
    opener, listen, sources = _opener(settings, home), on_event or _log, _checked(sources)
    if limit < 1:
        raise InputError("The limit must be at least 1.")
    jpeg = None if image is None else load_image(opener.access.permitted(image), max_side=FRAME_SIDE)
    asked, names = Query(query or "", jpeg, _progress("", listen)), opener.videos_in(path)
    return search_each(opener, names, asked, listen, sources=sources, limit=limit, speaker=speaker)


def search_each(
    opener: VideoOpener,
    names: list[str],
    asked: Query,
    listen: Listener,
    *,
    sources: Collection[Source],
    limit: int,
    speaker: str | None,
    start: float = 0,
    end: float = math.inf,
) -> list[Moment]:
    """`search`, for a caller that has chosen the videos and what may be read."""
    _check_search(asked, sources, speaker, listen)
    found: list[Moment] = []
    failures = 0
    everyone: list[Speaker] = []
    for name, progress in _each(names, listen):
        try:
            video = opener.open(name, progress)
            transcript = opener.transcript(video, progress) if asked.text and "speech" in sources else None
            everyone += (present := transcript.speakers(progress) if speaker and transcript else [])
            if not (labels := labels_meant(speaker or "", present)) and speaker:
                continue
            to_beat = found[-1].score if len(found) == limit else 0
            more = search_video(
                video,
                transcript,
                asked,
                sources=sources,
                start=start,
                end=end,
                limit=limit,
                to_beat=to_beat,
                speakers=labels,
                progress=progress,
            )
            found = best_first(found + more, limit)
        except (VideoLoopError, OSError) as error:
            if (failures := failures + 1) == len(names):
                raise
            listen(Notice(f"{_shown(name)} was not searched. {error}"))
    if speaker:
        speaker_labels(speaker, everyone)
    return found


def transcribe(
    video: PathLike,
    *,
    subtitles: PathLike | None = None,
    speaker: str | None = None,
    settings: Settings | None = None,
    home: PathLike | None = None,
    on_event: Listener | None = None,
) -> list[Cue]:
    """A video's words: its subtitles if it has any, or else its speech as Whisper hears it.

    With `speaker`, only what that person says.
    """
    opener, listen = _opener(settings, home), on_event or _log
    progress = _progress("", listen)
    opened = opener.open(video, progress)
    if (transcript := opener.transcript(opened, progress, subtitles)) is None:
        listen(Notice(f"{opened.path} has neither subtitles nor sound."))
        return []
    labels = speaker_labels(speaker, transcript.speakers(progress)) if speaker else []
    parts = list(transcript.transcribe(0, opened.duration, progress))
    for warning in filter(None, [*transcript.warnings, *(part.problem for part in parts)]):
        listen(Notice(warning))
    cues = (cue for part in parts for cue in part.cues if not labels or cue.speaker in labels)
    return [replace(cue, text=cue.words) for cue in cues]


def _check_search(asked: Query, sources: Collection[Source], speaker: str | None, listen: Listener) -> None:
    if asked.image and "picture" not in sources:
        raise InputError("An image is only looked for in pictures. Add that source, or leave the image out.")
    if speaker and (asked.image or "speech" not in sources):
        raise InputError(
            "A speaker is only looked for in speech. Search that source, with words and no image."
        )
    if not encoders.has_encoders():
        if not (asked.text and "speech" in sources):
            raise InputError(NEEDS_LOCAL)
        listen(Notice(NEEDS_LOCAL))


def speaker_labels(asked: str, speakers: Sequence[Speaker]) -> list[str]:
    if not speakers:
        raise InputError("No speakers are known here. To tell them apart by voice, add --speakers.")
    if not (labels := labels_meant(asked, speakers)):
        raise InputError(f"No speaker is called {asked!r}. The speakers are: {listed(speakers)}.")
    return labels


def _index(opener: VideoOpener, name: str, sources: Collection[Source], progress: Progress) -> IndexedVideo:
    try:
        video = opener.open(name, progress)
        transcript = opener.transcript(video, progress) if "speech" in sources else None
        built = build_sources(video, transcript, sources, progress=progress)
    except (VideoLoopError, OSError) as error:
        return _failed(name, error)
    return IndexedVideo(_shown(name), "indexed" if built else "unchanged")


def _failed(name: str, error: BaseException) -> IndexedVideo:
    return IndexedVideo(_shown(name), "failed", well_formed(str(error)))


def _shown(name: str) -> str:
    return public_url(name) if is_url(name) else well_formed(name)


def _each(names: list[str], listen: Listener) -> Iterator[tuple[str, Progress]]:
    for number, name in enumerate(names, 1):
        label = f"{Path(_shown(name)).name} ({number} of {len(names)}): " if names[1:] else ""
        yield name, _progress(label, listen)


def _progress(label: str, listen: Listener) -> Progress:
    return lambda activity, fraction: listen(Working(label + activity, fraction))


def _opener(settings: Settings | None, home: PathLike | None) -> VideoOpener:
    return VideoOpener(Home.at(home), FileAccess.configured(None, allow_urls=True), settings or Settings())


def _checked(sources: Collection[Source]) -> Collection[Source]:
    if not sources or not set(sources) <= set(SOURCES):
        raise InputError(f"sources= takes a list of some of {', '.join(SOURCES)}.")
    return tuple(sources)


def _log(event: Event) -> None:
    if isinstance(event, Notice):
        logging.getLogger(__name__).warning(event.text)
