"""The moments end to end on a timeline that points at the original files, for a video editor.

OpenTimelineIO's own writers serve for OTIO and FCP7 XML. Its EDL has no sound, and turns a camera's non-drop
10:00:01:00 into 10:00:37;00. Its FCPXML writer fails at 29.97. So those two are templates.
"""

import math
import re
from dataclasses import dataclass
from fractions import Fraction

import opentimelineio as otio
from opentimelineio.opentime import RationalTime, TimeRange, from_timecode
from opentimelineio.schema import Clip, ExternalReference, Gap, Marker, Timeline, Track

from videoloop.exports.selection import footage
from videoloop.media.clips import frame_rate
from videoloop.media.video.container import open_container
from videoloop.media.video.info import Video
from videoloop.report.markdown import CONTROL
from videoloop.report.moments import Excerpt
from videoloop.report.templating import render
from videoloop.utils.text import excerpt, one_line

_NTSC = Fraction(1000, 1001)
_RATES = [*map(Fraction, (24, 25, 30, 50, 60)), *(rate * _NTSC for rate in (24, 30, 60))]
_TIMECODE = re.compile(r"(\d\d:[0-5]\d:[0-5]\d)([:;.])(\d+)")
_SLACK = 0.02
"""Of a frame. Times are rounded, and must not slip into the frame before."""


@dataclass(frozen=True)
class Media:
    """A video as an editor counts it, in frames from midnight."""

    video: Video
    rate: Fraction
    drops: bool
    first: int

    @classmethod
    def of(cls, video: Video) -> "Media":
        """At the video's own rate or, where timecode has no such rate, at one that keeps step with it."""
        fps = video.picture.fps if video.picture and video.picture.fps else 30
        rate = min(_RATES, key=lambda one: abs(one - fps))
        if abs(rate - fps) > 0.03 * fps:
            is_ntsc = math.isclose(fps / _NTSC, round(fps), rel_tol=2e-4)
            rate = frame_rate(video.picture) * (_NTSC if is_ntsc else Fraction(1))
        with open_container(video.path) as container:
            tags = [container.metadata, *(stream.metadata for stream in container.streams)]
        stated = (value for one in tags for name, value in one.items() if name.lower() == "timecode")
        timecode = next(filter(None, map(_TIMECODE.fullmatch, stated)), None)
        clock, mark, frames = timecode.groups() if timecode else ("00:00:00", ";", "0")
        drops = mark != ":" and _can_drop(rate)
        frame = min(int(frames) * round(rate) // max(round(fps), 1), round(rate) - 1)
        first = from_timecode(f"{clock}{';' if drops else ':'}{frame:02}", float(rate))
        return cls(video, rate, drops, round(first.value))

    def like(self, main: "Media") -> "Media":
        """With as many frames to a second of timecode as `main`. An editor finds a frame by its timecode,
        so that must keep its pace: without dropped frames, NTSC's is 3.6 s an hour behind the clock.
        """
        lags = self.rate.denominator > 1 and not self.drops
        rate = round(main.rate) * _NTSC if lags else main.rate
        return Media(self.video, rate, not lags and _can_drop(rate), round(self.first * rate / self.rate))

    @property
    def frames(self) -> int:
        return max(1, round(self.video.duration * self.rate))

    def range(self, start: int, frames: int) -> TimeRange:
        return TimeRange(RationalTime(start, float(self.rate)), RationalTime(frames, float(self.rate)))

    def for_fcp(self, is_timeline: bool = False) -> dict[str, object]:
        """What FCP7 XML states of a file or a timeline, and OpenTimelineIO has no field for."""
        rate = {"timebase": round(self.rate), "ntsc": "TRUE" if self.rate.denominator > 1 else "FALSE"}
        held: dict[str, object] = {"audio": None} if self.video.audio else {}
        if picture := self.video.picture:
            size = {"width": picture.width, "height": picture.height}
            shape = {"samplecharacteristics": {**size, "rate": rate}}
            held["video"] = {"format": shape} if is_timeline else shape
        return {"fcp_xml": {"timecode": {"displayformat": "DF" if self.drops else "NDF"}, "media": held}}

    def timecode(self, frame: int) -> str:
        rate = float(self.rate if self.drops else round(self.rate))
        return str(RationalTime(frame, rate).to_timecode(rate, self.drops))


def _can_drop(rate: Fraction) -> bool:
    return rate.denominator > 1 and round(rate) % 30 == 0


@dataclass(frozen=True)
class Cut:
    excerpt: Excerpt
    media: Media
    start: int
    frames: int

    @classmethod
    def of(cls, one: Excerpt, media: Media) -> "Cut":
        clip = footage(one)
        start = min(math.floor(clip.start * media.rate + _SLACK), media.frames - 1)
        end = min(math.ceil(clip.end * media.rate - _SLACK), media.frames)
        return cls(one, media, media.first + start, max(1, end - start))

    @property
    def note(self) -> str:
        words = filter(None, [self.excerpt.doubt, self.excerpt.cited.note])
        return CONTROL.sub("\ufffd", one_line(": ".join(words)))


def edit_list(suffix: str, title: str, excerpts: list[Excerpt]) -> tuple[bytes, list[str]]:
    """With its warnings. The timeline has the highest rate among the videos."""
    videos = {one.video.path: one.video for one in excerpts if one.video}
    media = {path: Media.of(video) for path, video in videos.items()}
    main = max(media.values(), key=lambda one: (one.video.picture is not None, one.rate))
    warnings = []
    for path, one in media.items():
        if one.rate != main.rate and (suffix == ".edl" or not one.video.picture):
            media[path] = one.like(main)
            if one.video.picture:
                warnings.append(
                    f"An EDL has one frame rate, so {path.name} is counted at {float(main.rate):.5g} a "
                    "second. The other edit lists keep each video's own."
                )
    cuts = [Cut.of(one, media[footage(one).video.path]) for one in excerpts]
    title = CONTROL.sub("\ufffd", excerpt(one_line(title), 70))
    if suffix in (".otio", ".xml"):
        adapter = "otio_json" if suffix == ".otio" else "fcp_xml"
        text = otio.adapters.write_to_string(_timeline(title, cuts, main, suffix == ".xml"), adapter)
    else:
        text = render(f"edit{suffix}", title=title, cuts=cuts, main=main, media=list(media.values()))
    return text.encode(errors="replace"), warnings


def _timeline(title: str, cuts: list[Cut], main: Media, is_fcp: bool) -> Timeline:
    tracks = [Track(kind="Video"), Track(kind="Audio")]
    for cut in cuts:
        media, video = cut.media, cut.media.video
        name, span = CONTROL.sub("\ufffd", video.path.name), media.range(cut.start, cut.frames)
        file = ExternalReference(video.path.as_uri(), media.range(media.first, media.frames), media.for_fcp())
        file.name = name  # Or it would be named by its URL, with %20 for a space.
        for track, is_present in zip(tracks, (video.picture, video.audio), strict=True):
            # The FCP7 adapter takes two clips that are alike for one.
            details = {"videoloop": {"moment": cut.excerpt.number, "track": track.kind}}
            track.append(Clip(name, file, span, details) if is_present else Gap(duration=span.duration))
        if cut.note:  # FCP7 counts a marker from the file's first frame, and its adapter does not.
            marked = media.range(cut.start - (media.first if is_fcp else 0), 0)
            tracks[0 if video.picture else 1][-1].markers.append(Marker(cut.note, marked))
    used = [track for track in tracks if track.find_clips()]
    return Timeline(title, used, main.range(0, 0).start_time, main.for_fcp(is_timeline=True))
