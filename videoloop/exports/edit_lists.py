"""The moments end to end on a timeline that points at the original files, for a video editor.

OpenTimelineIO's own writers serve for OTIO and FCP7 XML. Its EDL has no sound and is always drop-frame at
29.97, and its FCPXML has no such rate, so those two are templates.
"""

import math
import re
from dataclasses import dataclass
from fractions import Fraction

import opentimelineio as otio
from opentimelineio.opentime import RationalTime, TimeRange

from videoloop.exports.selection import Excerpt
from videoloop.media.clips import frame_rate
from videoloop.media.video.container import open_container
from videoloop.media.video.info import Video
from videoloop.report.markdown import CONTROL
from videoloop.report.templating import render
from videoloop.utils.text import excerpt, one_line

_RATES = [Fraction(1000 * rate, scale) for rate in (24, 25, 30, 50, 60) for scale in (1000, 1001)]
_RATES = [rate for rate in _RATES if rate.denominator == 1 or round(rate) % 25]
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
    def of(cls, video: Video, rate: Fraction | None = None) -> "Media":
        """By default at the video's own rate or, where timecode has no such rate, at one that suits it."""
        fps = video.picture.fps if video.picture and video.picture.fps else 30
        nearest = min(_RATES, key=lambda one: abs(one - fps))
        rate = rate or (nearest if abs(nearest - fps) < 0.03 * fps else Fraction(frame_rate(video.picture)))
        with open_container(video.path) as container:
            tags = [container.metadata, *(stream.metadata for stream in container.streams)]
        stated = (value for one in tags for name, value in one.items() if name.lower() == "timecode")
        timecode = next(filter(None, map(_TIMECODE.fullmatch, stated)), None)
        clock, mark, frames = timecode.groups() if timecode else ("00:00:00", ";", "0")
        drops = mark != ":" and rate.denominator > 1 and round(rate) % 30 == 0
        frame = min(int(frames) * round(rate) // max(round(fps), 1), round(rate) - 1)
        first = otio.opentime.from_timecode(f"{clock}{';' if drops else ':'}{frame:02}", float(rate))
        return cls(video, rate, drops, round(first.value))

    @property
    def frames(self) -> int:
        return max(1, round(self.video.duration * self.rate))

    def range(self, start: int, frames: int) -> TimeRange:
        return TimeRange(RationalTime(start, float(self.rate)), RationalTime(frames, float(self.rate)))

    def timecode(self, frame: int) -> str:
        return str(RationalTime(frame, float(self.rate)).to_timecode(float(self.rate), self.drops))


@dataclass(frozen=True)
class Cut:
    excerpt: Excerpt
    media: Media
    start: int
    frames: int

    @classmethod
    def of(cls, one: Excerpt, media: Media) -> "Cut":
        clip = one.clip()
        start = min(math.floor(clip.start * media.rate + _SLACK), media.frames - 1)
        end = min(math.ceil(clip.end * media.rate - _SLACK), media.frames)
        return cls(one, media, media.first + start, max(1, end - start))

    @property
    def note(self) -> str:
        return CONTROL.sub("\ufffd", self.excerpt.caption)


def edit_list(suffix: str, title: str, excerpts: list[Excerpt]) -> tuple[bytes, list[str]]:
    """With its warnings. The timeline has the highest rate among the videos."""
    videos = {one.video.path: one.video for one in excerpts if one.video}
    media = {path: Media.of(video) for path, video in videos.items()}
    main = max(media.values(), key=lambda one: (one.video.picture is not None, one.rate))
    others = [path for path, one in media.items() if one.rate != main.rate]
    warnings = [
        f"An EDL has one frame rate, so {path.name} is counted at {float(main.rate):.5g} a second. "
        "The other edit lists keep each video's own."
        for path in others
        if suffix == ".edl" and videos[path].picture
    ]
    media |= {
        path: Media.of(videos[path], main.rate)
        for path in others
        if suffix == ".edl" or not videos[path].picture
    }
    cuts = [Cut.of(one, media[one.clip().video.path]) for one in excerpts]
    title = CONTROL.sub("\ufffd", excerpt(one_line(title), 70))
    if suffix in (".otio", ".xml"):
        adapter = "otio_json" if suffix == ".otio" else "fcp_xml"
        text = otio.adapters.write_to_string(_timeline(title, cuts, main, suffix == ".xml"), adapter)
    else:
        text = render(f"edit{suffix}", title=title, cuts=cuts, main=main, media=list(media.values()))
    return text.encode(errors="replace"), warnings


def _timeline(title: str, cuts: list[Cut], main: Media, is_fcp: bool) -> otio.schema.Timeline:
    def stated(media: Media, /, **more: object) -> dict[str, object]:
        return {"fcp_xml": {"timecode": {"displayformat": "DF" if media.drops else "NDF"}, **more}}

    shape = main.video.picture and {"width": main.video.picture.width, "height": main.video.picture.height}
    size = {"video": {"format": {"samplecharacteristics": shape}}}
    timeline = otio.schema.Timeline(
        title, metadata=stated(main, media=size), global_start_time=main.range(0, 0).start_time
    )
    tracks = {kind: otio.schema.Track(kind=kind) for kind in ("Video", "Audio")}
    for cut in cuts:
        media, video = cut.media, cut.media.video
        name, span = CONTROL.sub("\ufffd", video.path.name), media.range(cut.start, cut.frames)
        # FCP7 counts a marker from the file's first frame, and its adapter does not.
        markers = (
            [otio.schema.Marker(cut.note, media.range(cut.start - media.first * is_fcp, 0))]
            if cut.note
            else []
        )
        for kind, is_present in (("Video", video.picture), ("Audio", video.audio)):
            file = otio.schema.ExternalReference(
                video.path.as_uri(), media.range(media.first, media.frames), stated(media)
            )
            # That adapter takes two clips that are alike for one.
            details = {"videoloop": {"moment": cut.excerpt.number, "kind": kind}}
            clip = otio.schema.Clip(name, file, span, details, markers=markers if is_present else [])
            tracks[kind].append(
                clip if is_present else otio.schema.Gap(source_range=media.range(0, cut.frames))
            )
            markers = [] if is_present else markers
    timeline.tracks.extend(track for track in tracks.values() if track.find_clips())
    return timeline
