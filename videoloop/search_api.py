"""`build_index`, `search` and `transcribe`, which need no key and no run."""

import logging
from collections.abc import Collection, Iterable
from concurrent.futures import Executor, as_completed
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from videoloop.control import Control
from videoloop.errors import InputError, VideoLoopError
from videoloop.events import Event, Listener, Notice
from videoloop.index import NEEDS_LOCAL, SOURCES, Gaps, Moment, Query, Source, encoders
from videoloop.index.pictures import FRAME_SIDE
from videoloop.media.cues import Cue
from videoloop.media.frames.images import load_image
from videoloop.media.subtitles.sidecars import listed_once
from videoloop.media.video.cache import in_use
from videoloop.runs.access import PathLike, Paths
from videoloop.runs.frames import part_of
from videoloop.runs.library import Library, shown_name
from videoloop.runs.search import Search, each_labelled, update_library_index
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
    paths: Paths,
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
    library, control, sources = _library(settings, home), Control(on_event or _log), _checked(sources)
    names = library.videos(paths)
    warnings = list(names.warnings)
    with in_use(library.home.cache, "index"), listed_once():
        if executor is None:
            warnings += [] if encoders.has_encoders() else [NEEDS_LOCAL]
            gaps, each = Gaps(), each_labelled(names, control.progress)
            outcomes = [_index(library, name, sources, progress, gaps) for name, progress in each]
        else:
            tasks = [executor.submit(_index, library, name, sources, silent, Gaps()) for name in names]
            for done, _ in enumerate(as_completed(tasks), 1):
                control.progress("Indexing videos", done / len(tasks))
            # A worker that dies on one video is that video's failure.
            outcomes = [
                (_failed(name, [error]), []) if (error := task.exception()) else task.result()
                for name, task in zip(names, tasks, strict=True)
            ]
        update_library_index(library, names, with_words="speech" in sources)
    warnings += by_warning((one.video, problem) for one, problems in outcomes for problem in problems)
    return _announced((one for one, _ in outcomes), warnings, control)


def search(
    path: Paths,
    query: str = "",
    *,
    image: PathLike | None = None,
    sources: Collection[Source] = SOURCES,
    limit: int = 10,
    all: bool = False,
    speaker: str | None = None,
    settings: Settings | None = None,
    home: PathLike | None = None,
    on_event: Listener | None = None,
) -> ListWithWarnings[Moment]:
    """The moments that fit the words or look like the image, best first.

    `path` is a video, a folder, a URL or a list of them. It builds what the index lacks. The result's
    `warnings` say what was left out. With `speaker`, only that person's words are searched. With `all`,
    every occurrence of the words comes back, in order of file and time and without a limit.
    """
    library, control, sources = _library(settings, home), Control(on_event or _log), _checked(sources)
    if limit < 1:
        raise InputError("The limit must be at least 1.")
    jpeg = None if image is None else load_image(library.access.permitted(image), max_side=FRAME_SIDE)
    wanted = Query(query or "", jpeg, control.progress)
    asked = Search(library, wanted, sources, limit=limit, speaker=speaker, every=all)
    found = asked.among(library.videos(path), control.progress)
    return _announced(found, found.warnings, control)


def transcribe(
    video: PathLike,
    *,
    start: float | None = None,
    end: float | None = None,
    subtitles: PathLike | None = None,
    speaker: str | None = None,
    settings: Settings | None = None,
    home: PathLike | None = None,
    on_event: Listener | None = None,
) -> ListWithWarnings[Cue]:
    """A video's words: its subtitles if it has any, or else its speech as Whisper hears it.

    With `speaker`, only what that person says. With `start` or `end`, only the lines that touch that range.
    """
    library, control = _library(settings, home), Control(on_event or _log)
    with in_use(library.home.cache, "transcript"):
        opened = library.open(video, control.progress)
        if (words := library.words(opened, control.progress, subtitles, speaker)) is None:
            return _announced([], [f"{opened.path} has neither subtitles nor sound."], control)
        cues = [replace(cue, text=cue.words) for cue in words.between(*part_of(opened, start, end))]
    return _announced(cues, words.warnings, control)


def _index(
    library: Library, name: str, sources: Collection[Source], progress: Progress, earlier: Gaps
) -> tuple[IndexedVideo, list[str]]:
    """With the video's warnings."""
    gaps = earlier.for_next_video()
    try:
        built = library.index(name, sources, progress, gaps)
    except (VideoLoopError, OSError) as error:
        return _failed(name, [error]), []
    if gaps.failures:
        return _failed(name, gaps.failures.values()), gaps.problems
    return IndexedVideo(shown_name(name), "indexed" if built else "unchanged"), gaps.problems


def _failed(name: str, errors: Iterable[BaseException]) -> IndexedVideo:
    return IndexedVideo(shown_name(name), "failed", well_formed(" ".join(dict.fromkeys(map(str, errors)))))


def _announced(items: Iterable[T], warnings: Iterable[str], control: Control) -> ListWithWarnings[T]:
    result = ListWithWarnings(items, warnings)
    for warning in result.warnings:
        control.notify(warning)
    return result


def _library(settings: Settings | None, home: PathLike | None) -> Library:
    return Library.configured(settings, home=home, allow_urls=True)


def _checked(sources: Collection[Source]) -> Collection[Source]:
    if not sources or not set(sources) <= set(SOURCES):
        raise InputError(f"sources= takes a list of some of {', '.join(SOURCES)}.")
    return tuple(sources)


def _log(event: Event) -> None:
    if isinstance(event, Notice):
        logging.getLogger(__name__).warning(event.text)
