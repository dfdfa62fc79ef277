"""The cited moments as one short captioned MP4.

moviepy composes and encodes it. Frames and sound come from `media`, because moviepy's own reader returns
the wrong ones from variable-rate and rotated video.
"""

import shutil
import tempfile
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path

import av
from av.subtitles.codeccontext import SubtitleCodecContext
from moviepy import VideoClip, concatenate_videoclips

from videoloop.errors import InputError, VideoLoopError
from videoloop.media.speech.audio import RATE
from videoloop.report.markdown import render_markdown
from videoloop.report.moments import CitedMoment, moments
from videoloop.report.scenes import Scenes
from videoloop.report.source import ReportSource
from videoloop.runs.destination import Destination, Kind
from videoloop.utils.progress import Progress, silent
from videoloop.utils.text import clock, clock_span, excerpt, one_line, plural
from videoloop.wording import not_found, remark

MAX_MOMENTS = 10
MOMENT_SECONDS = 15
CARD_SECONDS = 3
CAPTION_CHARACTERS = 500
# Players assume BT.709 for large pictures, while FFmpeg's default conversion is BT.601.
_BT709 = "scale=out_color_matrix=bt709,format=yuv420p,setparams=colorspace=bt709"
_CUTTING = "Cutting the reel"
_MARK = "Evidence cut by VideoLoop"
REEL = Kind.marked("a VideoLoop reel", _MARK)

Captioned = tuple[VideoClip, str]


def write_reel(source: ReportSource, destination: Destination, progress: Progress = silent) -> list[str]:
    """Returns notes on what the reel lacks."""
    cited = _cited(source)
    inside = [moment for moment in cited if moment.in_video]
    if not inside:
        raise InputError(f"Every moment that run {source.run.id} cites is past the end of the video.")
    assert source.video is not None
    progress(_CUTTING, 0)
    scenes, shown = Scenes(source.video.picture), inside[:MAX_MOMENTS]
    parts = [_opening(source, scenes), *(_moment(moment, len(cited), scenes) for moment in shown)]
    with tempfile.TemporaryDirectory() as scratch:
        composed, captioned = Path(scratch, "composed.mp4"), Path(scratch, "captioned.mp4")
        _with_progress(concatenate_videoclips([scene for scene, _ in parts]), progress).write_videofile(
            str(composed),
            fps=scenes.rate,
            preset="veryfast",
            ffmpeg_params=["-vf", _BT709],
            audio_codec="aac",
            audio_fps=RATE,
            temp_audiofile=str(Path(scratch, "sound.m4a")),
            logger=None,
        )
        _add_text_track(composed, captioned, parts, scenes.rate)
        with captioned.open("rb") as content, destination.writing() as file:
            shutil.copyfileobj(content, file)

    long = sum(moment.cited.end - moment.cited.start > MOMENT_SECONDS for moment in shown)
    notes = {
        f"Left out {plural(len(cited) - len(inside), 'moment')} past the end of the video.": cited != inside,
        f"Only the first {MAX_MOMENTS} of {len(inside)} moments are in the reel.": inside != shown,
        f"Cut {plural(long, 'long moment')} to {MOMENT_SECONDS} s.": long,
        "No font here can draw some of the text. Turn on the reel's subtitles to read it.": scenes.illegible,
    }
    return [note for note, applies in notes.items() if applies]


def _with_progress(clip: VideoClip, progress: Progress) -> VideoClip:
    def frame(frame_at: Callable[[float], object], time: float) -> object:
        progress(_CUTTING, time / clip.duration)
        return frame_at(time)

    return clip.transform(frame)


def _cited(source: ReportSource) -> list[CitedMoment]:
    run_id = source.run.id
    if source.status.result is None:
        raise InputError(
            f"Run {run_id} has no answer yet, so it cites nothing. "
            f"`videoloop report {run_id}` shows how far it has got."
        )
    if not (cited := source.status.result.evidence or source.status.result.leads):
        raise InputError(f"The answer of run {run_id} cites no moment, so there is nothing to cut.")
    if source.video is None:
        raise InputError(f"{source.no_video} Give the original with --video.")
    return moments(source, cited)


def _opening(source: ReportSource, scenes: Scenes) -> Captioned:
    record, result = source.record, source.status.result
    assert result is not None
    answer = result.answer if result.choice else render_markdown(result.answer).striptags()
    answer = answer if result.found else f"{not_found(result.leads)} These are leads."
    card = scenes.card(record.title, record.question, answer, CARD_SECONDS)
    return card, f"{_caption(record.question)}\n{_caption(answer)}"


def _moment(moment: CitedMoment, count: int, scenes: Scenes) -> Captioned:
    cited, clip = moment.cited, moment.clip(MOMENT_SECONDS)
    result, said = moment.source.status.result, remark(cited, has_picture=scenes.picture is not None)
    kind = "cited" if result and result.evidence else "a lead"
    heading = f"{moment.number} of {count}, {kind} at {clock_span(cited.start, cited.end)}{said}"
    words = " ".join(cue.text for cue in moment.source.words(clip.start, clip.end))
    scene = scenes.moment(clip, heading, cited.note or words, words)
    return scene, f"{clock(cited.start)} {_caption(cited.note or words)}{said if cited.support else ''}"


def _caption(text: str) -> str:
    return excerpt(one_line(text), CAPTION_CHARACTERS)


def _add_text_track(composed: Path, captioned: Path, parts: list[Captioned], rate: int) -> None:
    """A player draws these captions in any script. They go in as raw samples, so no markup is interpreted."""
    with (
        av.open(str(composed)) as source,
        av.open(str(captioned), "w", container_options={"movflags": "+faststart"}) as output,
    ):
        # moviepy does not check how its encoder ended.
        if source.streams.video[0].frames != sum(scene.duration for scene, _ in parts) * rate:
            raise VideoLoopError(
                f"The reel was not encoded whole. Check that {composed.parent.parent} has room."
            )
        output.metadata["comment"] = _MARK
        copies = {stream.index: output.add_stream_from_template(stream) for stream in source.streams}
        track, start = output.add_stream("mov_text"), 0
        assert isinstance(track.codec_context, SubtitleCodecContext)
        track.codec_context.subtitle_header = b"[Script Info]\n"  # The encoder then states its default style.
        track.time_base = Fraction(1, 1000)
        for scene, caption in parts:
            text = caption.encode(errors="replace")
            sample = av.Packet(len(text).to_bytes(2) + text)
            sample.stream, sample.time_base, sample.duration = track, Fraction(1), scene.duration
            sample.pts = sample.dts = start
            output.mux(sample)
            start += scene.duration
        for packet in source.demux():
            if packet.size:
                packet.stream = copies[packet.stream_index]
                output.mux(packet)
