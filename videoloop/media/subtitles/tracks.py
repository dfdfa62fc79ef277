"""Reads a text subtitle track from inside a video."""

from collections.abc import Iterator

import av
from av.subtitles.stream import SubtitleStream
from av.subtitles.subtitle import AssSubtitle
from pydantic import TypeAdapter

from videoloop.errors import InputError
from videoloop.media.cues import Cue
from videoloop.media.subtitles.captions import Caption
from videoloop.media.subtitles.formats import ass_caption
from videoloop.media.subtitles.spoken import spoken_cues
from videoloop.media.video.container import open_container
from videoloop.media.video.info import Track, Video

_CUES = TypeAdapter(tuple[Cue, ...])


def read_track(video: Video, track: Track) -> tuple[Cue, ...]:
    """Cached, because a track's captions lie scattered through the whole file."""

    def extract() -> bytes:
        number = video.subtitles.index(track)
        parts = [part for part in video.parts if number < len(part.subtitles)]
        captions = (caption for part in parts for caption in _captions(part, part.subtitles[number]))
        try:
            return _CUES.dump_json(spoken_cues(captions))
        except av.FFmpegError as error:
            raise InputError(
                f"Subtitle track {number + 1} of {video.path.name} is damaged. "
                "Choose another track, or give a subtitle file."
            ) from error

    return _CUES.validate_json(video.cache.remember(f"subtitles-{track.stream}-v5.json", extract))


def _captions(video: Video, track: Track) -> Iterator[Caption]:
    with open_container(video.path, video.span) as container:
        stream = container.streams[track.stream]
        assert isinstance(stream, SubtitleStream)
        for packet in container.demux(stream):
            if packet.pts is None or not packet.size:
                continue
            start = float(packet.pts * packet.time_base) - video.origin
            end = start + float((packet.duration or 0) * packet.time_base)
            if track.codec == "webvtt":  # FFmpeg's decoder drops the speakers.
                yield Caption.of(start, end, bytes(packet).decode(errors="replace"))
                continue
            # FFmpeg turns every format into ASS events, whose fourth field is a name and ninth the text.
            parts = [part.ass for part in stream.decode(packet) if isinstance(part, AssSubtitle)]
            events = [part.decode(errors="replace").split(",", 8) for part in parts]
            speaker = events[0][3] if events and len(events[0]) == 9 else ""
            yield ass_caption(start, end, r"\N".join(event[-1] for event in events), speaker)
