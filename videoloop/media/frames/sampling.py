"""Which frames to show of a range: evenly spread ones, or ones that differ."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from videoloop.media.frames.extract import (
    MAX_SIDE,
    NO_PICTURE,
    Frames,
    frames_at,
    range_text,
    rounded_up,
)
from videoloop.media.frames.images import Crop
from videoloop.media.frames.shots import ShotIndex, shot_index
from videoloop.media.frames.thumbnails import (
    ANOTHER_VIEW,
    INSET,
    LONGEST_GAP,
    THUMBNAIL_SIZE,
    Flags,
    Floats,
    Rows,
    Ruler,
    Times,
    changed_cells,
    shares_changed,
    spread_to_neighbours,
    typical_nearby,
)
from videoloop.media.video.info import UNNOTICED, Video
from videoloop.utils.progress import Progress, silent
from videoloop.utils.text import Span, seconds

Sampling = Literal["even", "distinct"]

_NOTICEABLE = 1.0
_UNLIKE_ANYTHING = 2.0 * THUMBNAIL_SIZE
_UNLIKE_A_NEW_SLIDE = 100.0
_MOST_COMPARISONS = 1_000_000
_FLEETING_SECONDS = 3
_SECONDS_AS_GOOD_AS_A_SHOT = 10
_ENOUGH_FOR_AN_END = 8

_MOST_STEPS = 256
_OFTEN = 0.3
"""A cell that changes in this share of a view's steps is one that moves."""


def frames_in(
    video: Video,
    span: Span,
    count: int,
    sampling: Sampling,
    *,
    seen: Sequence[float] = (),
    bounds: Span | None,
    max_side: int,
    crop: Crop | None,
    progress: Progress,
) -> Frames:
    """A range as a model asks for it. One of no length is an instant."""
    start, end = span
    if start == end:
        return frames_at(video, [start], max_side=max_side, crop=crop)
    if sampling == "even":
        return frames_spread(video, start, end, count, max_side=max_side, crop=crop)
    return frames_distinct(
        video, start, end, count, seen=seen, bounds=bounds, max_side=max_side, crop=crop, progress=progress
    )


def frames_spread(
    video: Video, start: float, end: float, count: int, *, max_side: int = MAX_SIDE, crop: Crop | None = None
) -> Frames:
    """The middles of `count` equal parts, or keyframes within a quarter of a part from them."""
    spans, problems = _readable(video, start, end)
    if not spans or count < 1:
        return Frames([], problems)
    times = _spread(spans, count)
    to_edge = min(abs(time - edge) for time in times for span in spans for edge in span)
    slack = min(sum(last - first for first, last in spans) / count / 4, to_edge)
    result = frames_at(video, times, max_side=max_side, crop=crop, slack=slack)
    return Frames(result.frames, problems + result.problems)


def frames_distinct(
    video: Video,
    start: float,
    end: float,
    count: int,
    *,
    seen: Sequence[float] = (),
    bounds: Span | None = None,
    max_side: int = MAX_SIDE,
    crop: Crop | None = None,
    progress: Progress = silent,
) -> Frames:
    """Frames of shots that neither each other nor the `seen` times show, then those that differ most.

    `bounds` holds this range and those that later calls will ask for. Only that much of the video is indexed.
    """
    spans, problems = _readable(video, start, end)
    if not spans or count < 1:
        return Frames([], problems)
    index = shot_index(video, progress, bounds)
    times = _pick_distinct(index, spans, count, np.array(seen, float)) if len(index.times) else []
    # Asking for the first frame of each damaged stretch gets the stretch named among the problems.
    damaged = index.damaged & _within(index.times, spans)
    unreadable = index.times[damaged & np.diff(damaged, prepend=False)].tolist()
    result = frames_at(video, (times or _spread(spans, count)) + unreadable, max_side=max_side, crop=crop)
    return Frames(result.frames, problems + result.problems)


def regular_times(video: Video, start: float, end: float, every: float) -> tuple[list[float], list[str]]:
    """A time every so many seconds wherever the range has a picture, and what is wrong with the rest."""
    spans, problems = _readable(video, start, end)
    times = [time for first, last in spans for time in np.arange(first, last, every).tolist() or [first]]
    return list(map(rounded_up, times)), problems


def _readable(video: Video, start: float, end: float) -> tuple[list[Span], list[str]]:
    """The parts of a range that have a picture, and what is wrong with the rest."""
    if (picture := video.picture) is None:
        return [], [NO_PICTURE]
    if not start <= end:
        return [], [f"The range {range_text(start, end)} ends before it starts."]
    problems = []
    if end > video.duration + 0.05:
        problems.append(f"The range runs past the end of the video, which lasts {seconds(video.duration)} s.")
    first, last = max(start, picture.start), min(end, picture.end)
    overhang = max(picture.start - max(start, 0), min(end, video.duration) - picture.end)
    if overhang > UNNOTICED or (first > last and not problems):
        problems.append(f"There is a picture only {range_text(picture.start, picture.end)}.")
    spans = []
    for gap_start, gap_end in video.missing:
        if gap_start <= last and gap_end > first:
            problems.append(f"The file is damaged or incomplete {range_text(gap_start, gap_end)}.")
            if first < gap_start:
                spans.append((first, gap_start))
            first = gap_end
    if first < last or start == first == last:
        spans.append((first, last))
    return spans, problems


def _spread(spans: list[Span], count: int) -> list[float]:
    starts, ends = np.array(spans).T
    elapsed = np.cumsum(ends - starts)
    middles = (np.arange(count) + 0.5) * elapsed[-1] / count
    part = np.searchsorted(elapsed, middles)
    times: list[float] = np.unique((ends[part] - (elapsed[part] - middles)).round(3)).tolist()
    return times


def _pick_distinct(index: ShotIndex, spans: list[Span], count: int, seen: Times) -> list[float]:
    """Takes, again and again, the candidate that adds most to everything taken or seen."""
    times, samples, worth = _candidates(index, spans, count)
    ruler = Ruler(index.thumbnails, index.times, samples)
    motion = typical_nearby(ruler.steps(samples)) + _NOTICEABLE
    lasting = _lasting(index)[samples]
    length = max(spans[-1][1] - spans[0][0], 1e-3)
    apart = np.array([np.abs(seen - time).min(initial=length) for time in times])

    seen_samples = np.unique(_sample_at(index, seen))
    taken = np.isin(samples, seen_samples)
    unlike, new = np.where(taken, 0.0, _UNLIKE_ANYTHING), worth > 0

    def show(sample: int) -> None:
        np.minimum(unlike, ruler.distances(samples, sample), out=unlike)
        if new.any():
            new[_repeats_of(index, sample, samples)] = False

    for sample in seen_samples[:: 1 + len(seen_samples) * len(samples) // _MOST_COMPARISONS].tolist():
        show(sample)
    new &= ~taken

    picked: list[float] = []
    last = int(np.flatnonzero(worth).max(initial=0))
    for turn in range(min(count, int(np.count_nonzero(worth)))):
        if not new.any():  # Every other turn favours calm stretches, where a small change means more.
            gain = unlike / motion if turn % 2 else unlike
        elif turn % 3 == 0:
            gain = unlike * lasting
        elif turn % 3 == 1:  # Striking pictures alone would leave long runs of muted shots unseen.
            gain = _unshown_around(times, new * lasting * index.cuts[samples], taken) * lasting
        else:  # Lively footage would crowd out a run of slides.
            gain = np.maximum(unlike, _UNLIKE_A_NEW_SLIDE) / motion * lasting
        # Among frames that look alike, time decides, so that they still spread over the range.
        allowed = new if new.any() else worth > 0
        best = int(np.argmax(np.where(allowed, worth * (gain + 0.02 * apart / length), -1)))
        # How a range ends often matters most, though the picture may hardly change.
        if turn == count - 1 and count >= _ENOUGH_FOR_AN_END and apart[last] > LONGEST_GAP:
            best = last
        picked.append(rounded_up(times[best]))
        worth[best], new[best], taken[best] = 0, False, True
        show(int(samples[best]))
        apart = np.minimum(apart, np.abs(times - times[best]))
    return sorted({min(time, spans[-1][1]) for time in picked})


def _lasting(index: ShotIndex) -> Times:
    """For each sample, 1 unless its shot is fleeting, as the middle of a fade or a swift pan is."""
    lengths = np.array([shot.end - shot.start for shot in index.shots])[np.cumsum(index.cuts) - 1]
    lasting: Times = np.sqrt(np.clip(lengths / _FLEETING_SECONDS, 0.1, 1))
    return lasting


def _unshown_around(times: Times, new_shots: Times, taken: Flags) -> Times:
    """How far each candidate is from the nearest one taken, counted in new shots and, for less, in time."""
    place = np.cumsum(new_shots) + (times - times[0]) / _SECONDS_AS_GOOD_AS_A_SHOT
    before = np.maximum.accumulate(np.where(taken, place, -np.inf))
    after = np.minimum.accumulate(np.where(taken, place, np.inf)[::-1])[::-1]
    # Nothing has been seen at the range's ends, so they count as twice as far.
    nearest: Times = np.min([place - before, after - place, 2 * place, 2 * (place[-1] - place)], axis=0)
    return nearest


def _candidates(index: ShotIndex, spans: list[Span], count: int) -> tuple[Times, Rows, Floats]:
    """Times to choose from, the sample that stands for each, and how good a choice each is."""
    times = index.times[_within(index.times, spans)]
    if len(times) < count:
        times = np.union1d(times, _spread(spans, count))
    samples = _sample_at(index, times)
    worth = np.ones(len(times), np.float32)
    worth[index.cuts[samples]] = 0.8  # A shot's first frame often shows the least of it.
    between = index.times[samples] != times
    worth[between] = 0.4
    worth[index.blanks[samples]] = 0
    return times, samples, worth


def _within(times: Times, spans: list[Span]) -> Flags:
    return np.array(np.any([(first <= times) & (times < last) for first, last in spans], axis=0))


def _sample_at(index: ShotIndex, times: Times) -> Rows:
    return (np.searchsorted(index.times, times + 1e-3, side="right") - 1).clip(min=0)


def _repeats_of(index: ShotIndex, shown: int, rows: Rows) -> Flags:
    """Whether each of `rows` adds nothing to the sample `shown`: it has the same camera, and no new slide.

    That is so when a programme returns to its presenter.
    """
    shots = np.cumsum(index.cuts)[rows]
    repeats = np.isin(shots, shots[shares_changed(index.thumbnails, rows, shown) < ANOTHER_VIEW])
    if (still := _still_cells_of_slides(index, rows[repeats])) is not None:
        repeats[repeats] = shares_changed(index.thumbnails, rows[repeats], shown, still) == 0
    return repeats


def _still_cells_of_slides(index: ShotIndex, view: Rows) -> Flags | None:
    """None unless the view is of slides, in which nothing but an inset changes at most steps."""
    steps = view[np.isin(view - 1, view)]
    if not len(steps):
        return None
    steps = steps[:: 1 + len(steps) // _MOST_STEPS]
    changed = changed_cells(index.thumbnails[steps], index.thumbnails[steps - 1])
    still = spread_to_neighbours(changed.mean(axis=0)) < _OFTEN
    return still if still.mean() > 1 - INSET and changed[:, still].any(axis=1).mean() < _OFTEN else None
