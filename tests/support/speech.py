"""A spoken sentence to put into test videos."""

import subprocess
from pathlib import Path

import av
from imageio_ffmpeg import get_ffmpeg_exe

RECORDING = Path(__file__).parents[1] / "data" / "sentence.opus"
SENTENCE = "The key to the garden is hidden under the yellow basket."
SENTENCE_SECONDS = 3.3


def ffmpeg(*arguments):
    subprocess.run([get_ffmpeg_exe(), "-v", "error", "-nostdin", "-y", *map(str, arguments)], check=True)


def add_speech(video_in, video_out, at_seconds):
    """Copies a video, with an audio track that is silent except for SENTENCE. Returns `video_out`."""
    with av.open(str(video_in)) as container:
        seconds = container.duration / av.time_base
    sound = f"aresample=16000,adelay={round(at_seconds * 1000)},apad=whole_dur={seconds},asetpts=N/SR/TB"
    streams = ["-map", "0:v", "-map", "1:a", "-c:v", "copy"]
    ffmpeg("-i", video_in, "-i", RECORDING, *streams, "-af", sound, video_out)
    return video_out
