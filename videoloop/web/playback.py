"""Whether a browser can be given the file itself. If it cannot play it, the page turns to `pieces`."""

from videoloop.media.languages import chosen_language
from videoloop.media.speech.tracks import audio_track
from videoloop.media.video.container import open_container
from videoloop.media.video.info import Track, Video
from videoloop.media.video.packets import format_of
from videoloop.settings import Settings

# Browsers seek in bare MP3 and AAC by estimate, and so land seconds away from the time that they show.
_MEDIA_TYPES = {"mov": "video/mp4", "matroska": "video/webm", "flac": "audio/flac", "wav": "audio/wav"}
_PICTURE_CODECS = ("h264", "hevc", "vp8", "vp9", "av1")
# With any other, a browser plays the picture in silence and reports nothing.
_SOUND_CODECS = ("aac", "mp3", "opus", "vorbis", "flac", "pcm_s16le")
_AT_ONCE = 0.1


def direct_type(video: Video) -> str | None:
    """The media type to send the file as. None where a browser's clock, picture or sound may not be ours."""
    picture = video.picture
    if video.origin or video.joined or video.missing or len(video.audio) > 1:
        return None
    if any(track.codec not in _SOUND_CODECS for track in video.audio):
        return None
    with open_container(video.path) as container:
        kind = format_of(container)
        if picture is None:
            return _MEDIA_TYPES.get(kind)
        codec = container.streams[picture.stream].codec_context.codec.canonical_name
        is_first = container.streams.video[0].index == picture.stream
    is_turned = picture.mirrored or (picture.rotation and kind != "mov")
    if codec not in _PICTURE_CODECS or not is_first or is_turned or picture.start > _AT_ONCE:
        return None
    return "video/x-matroska" if kind == "matroska" and codec in ("h264", "hevc") else _MEDIA_TYPES.get(kind)


def played_track(video: Video, settings: Settings) -> Track | None:
    """The one that is transcribed."""
    number = settings.audio_track if (settings.audio_track or 0) <= len(video.audio) else None
    return audio_track(video, chosen_language(settings.language), number)
