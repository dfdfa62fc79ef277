"""`build_index`, `search` and `transcribe`, which need no key and no run."""

import logging
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import Executor, as_completed
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypeVar

from videoloop.errors import InputError, VideoLoopError
from videoloop.events import Event, Listener, Notice, Working
from videoloop.index import NEEDS_LOCAL, SOURCES, Gaps, Moment, Query, Source, build_sources, encoders
from videoloop.index.pictures import FRAME_SIDE
from videoloop.media.cues import Cue
from videoloop.media.frames.images import load_image
from videoloop.media.video.cache import in_use
from videoloop.runs.access import FileAccess, PathLike
from videoloop.runs.search import Search, speaker_labels
from videoloop.runs.store import Home
from videoloop.runs.videos import VideoOpener, shown_name
from videoloop.settings import Settings
from videoloop.utils.left_out import ListWithWarnings, by_warning
from videoloop.utils.progress import Progress, silent
from videoloop.utils.text import well_formed

T = TypeVar("T")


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
) -> ListWithWarnings[IndexedVideo]:
    """Indexes videos, folders and URLs ahead of a search. A video that fails does not stop the rest.

    An `executor`, such as a Dask client's, gets a task for each video. Its workers must share the files.
    """
    opener, listen, sources = _opener(settings, home), on_event or _log, _checked(sources)
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    listings = list(map(opener.videos_in, given))
    names = list(dict.fromkeys(name for listing in listings for name in listing))
    warnings = [warning for listing in listings for warning in listing.warnings]
    with in_use(opener.home.cache, "index"):
        if executor is None:
            warnings += [] if encoders.has_encoders() else [NEEDS_LOCAL]
            gaps = Gaps()
            outcomes = [
                _index(opener, name, sources, progress, gaps) for name, progress in _each(names, listen)
            ]
        else:
            tasks = [executor.submit(_index, opener, name, sources, silent, Gaps()) for name in names]
            for done, _ in enumerate(as_completed(tasks), 1):
                listen(Working("Indexing videos", done / len(tasks)))
            # A worker that dies on one video is that video's failure.
            outcomes = [
                (_failed(name, [error]), []) if (error := task.exception()) else task.result()
                for name, task in zip(names, tasks, strict=True)
            ]
    warnings += by_warning((one.video, problem) for one, problems in outcomes for problem in problems)
    return _announced((one for one, _ in outcomes), warnings, listen)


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
) -> ListWithWarnings[Moment]:
    """The moments of a video, folder or URL that fit the words or look like the image, best first.

    It builds what the index lacks. The list's `warnings` say what was left out.
    With `speaker`, only that person's words are searched.
    """
    opener, listen, sources = _opener(settings, home), on_event or _log, _checked(sources)
    if limit < 1:
        raise InputError("The limit must be at least 1.")
    jpeg = None if image is None else load_image(opener.access.permitted(image), max_side=FRAME_SIDE)
    asked = Query(query or "", jpeg, _progress("", listen))
    return search_each(
        Search(opener, asked, sources, limit=limit, speaker=speaker), opener.videos_in(path), listen
    )


def search_each(search: Search, names: ListWithWarnings[str], listen: Listener) -> ListWithWarnings[Moment]:
    """`search`, for a caller that has chosen the videos and what may be read."""
    _check_search(search)
    with in_use(search.opener.home.cache, "search"):
        for name, progress in _each(names, listen):
            search.add(name, progress)
    if len(search.failures) == len(names):
        raise search.failures[0]
    found, lacking = search.results(), [] if encoders.has_encoders() else [NEEDS_LOCAL]
    return _announced(found, [*lacking, *names.warnings, *found.warnings], listen)


def transcribe(
    video: PathLike,
    *,
    subtitles: PathLike | None = None,
    speaker: str | None = None,
    settings: Settings | None = None,
    home: PathLike | None = None,
    on_event: Listener | None = None,
) -> ListWithWarnings[Cue]:
    """A video's words: its subtitles if it has any, or else its speech as Whisper hears it.

    With `speaker`, only what that person says.
    """
    opener, listen = _opener(settings, home), on_event or _log
    progress = _progress("", listen)
    with in_use(opener.home.cache, "transcript"):
        opened = opener.open(video, progress)
        if (transcript := opener.transcript(opened, progress, subtitles)) is None:
            return _announced([], [f"{opened.path} has neither subtitles nor sound."], listen)
        labels = speaker_labels(speaker, transcript.speakers(progress)) if speaker else []
        parts = list(transcript.transcribe(0, opened.duration, progress))
    cues = (cue for part in parts for cue in part.cues if not labels or cue.speaker in labels)
    warnings = filter(None, [*transcript.warnings, *(part.problem for part in parts)])
    return _announced((replace(cue, text=cue.words) for cue in cues), warnings, listen)


def _check_search(search: Search) -> None:
    asked, sources = search.query, search.sources
    if asked.image and "picture" not in sources:
        raise InputError("An image is only looked for in pictures. Add that source, or leave the image out.")
    if search.speaker and (asked.image or "speech" not in sources):
        raise InputError(
            "A speaker is only looked for in speech. Search that source, with words and no image."
        )
    if not (encoders.has_encoders() or (asked.text and "speech" in sources)):
        raise InputError(NEEDS_LOCAL)


def _index(
    opener: VideoOpener, name: str, sources: Collection[Source], progress: Progress, earlier: Gaps
) -> tuple[IndexedVideo, list[str]]:
    """With the video's warnings. If one source fails, the others are still built."""
    gaps = earlier.for_next_video()
    try:
        video, transcript = opener.for_index(name, progress, gaps, with_words="speech" in sources)
        built = build_sources(video, transcript, sources, progress=progress, gaps=gaps)
    except (VideoLoopError, OSError) as error:
        return _failed(name, [error]), []
    gaps.problems += transcript.warnings if transcript else ()
    if gaps.failures:
        return _failed(name, gaps.failures.values()), gaps.problems
    return IndexedVideo(shown_name(name), "indexed" if built else "unchanged"), gaps.problems


def _failed(name: str, errors: Iterable[BaseException]) -> IndexedVideo:
    return IndexedVideo(shown_name(name), "failed", well_formed(" ".join(dict.fromkeys(map(str, errors)))))


def _announced(items: Iterable[T], warnings: Iterable[str], listen: Listener) -> ListWithWarnings[T]:
    result = ListWithWarnings(items, well_formed(list(warnings)))
    for warning in result.warnings:
        listen(Notice(warning))
    return result


def _each(names: list[str], listen: Listener) -> Iterator[tuple[str, Progress]]:
    for number, name in enumerate(names, 1):
        label = f"{Path(shown_name(name)).name} ({number} of {len(names)}): " if names[1:] else ""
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
