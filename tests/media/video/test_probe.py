import os
import socket
from fractions import Fraction

import av
import numpy as np
import pytest
from av.stream import Disposition
from PIL import Image

from support.videos import make_video, read_time
from videoloop.errors import InputError
from videoloop.media.frames.extract import frames_at
from videoloop.media.frames.sampling import frames_distinct, frames_spread
from videoloop.media.video.cache import fingerprint
from videoloop.media.video.probe import open_video

ENCRYPTED = {"encryption_scheme": "cenc-aes-ctr", "encryption_key": "1" * 32, "encryption_kid": "2" * 32}


def refusal(path, home):
    with pytest.raises(InputError) as error:
        open_video(path, home)
    return str(error.value)


def shown_at(video, time):
    (frame,) = frames_at(video, [time]).frames
    return read_time(frame.jpeg)


def add_cover(container):
    cover = container.add_stream("mjpeg", rate=1, width=640, height=640, pix_fmt="yuvj420p")
    return cover, cover.encode(av.VideoFrame.from_ndarray(np.zeros((640, 640, 3), np.uint8))) + cover.encode()


def remux(source, target, kind, cover=None):
    with av.open(source) as old, av.open(target, "w") as new:
        art, packets = add_cover(new) if cover is not None else (None, [])
        if cover:
            art.disposition = cover
        stream = new.add_stream_from_template(old.streams.get({kind: 0})[0])
        new.mux(packets)
        for packet in old.demux({kind: 0}):
            if packet.size:
                packet.stream = stream
                new.mux(packet)
    return target


def test_describes_the_picture_and_the_sound(tmp_path, home):
    video = open_video(make_video(tmp_path / "a.mp4", 4, fps=25, audio=4), home)

    assert (video.duration, video.origin, video.missing) == (4, 0, ())
    assert (video.picture.width, video.picture.height, video.picture.fps) == (192, 108, 25)
    assert [(track.stream, track.codec, track.language) for track in video.audio] == [(1, "aac", None)]


def test_a_moved_file_shares_its_cache_and_a_changed_one_does_not(tmp_path, home):
    first = open_video(make_video(tmp_path / "a.mp4", 2), home)
    moved = open_video(first.path.rename(tmp_path / "b.mp4"), home)
    changed = open_video(make_video(moved.path, 3), home)

    assert first.cache.folder == moved.cache.folder == home / "videos" / first.fingerprint
    assert (moved.path.name, moved.picture) == ("b.mp4", first.picture)
    assert changed.fingerprint != first.fingerprint
    assert changed.duration == 3


@pytest.mark.parametrize(
    "name",
    [
        "my talk.mp4",
        "12:30.mp4",
        "concat:a|b.mp4",
        "100%d %20.mp4",
        "-y.mp4",
        "講演 عرض.mp4",
        "a?b#c",
        "x.jpg",
        os.fsdecode(b"caf\xe9.mp4"),
    ],
)
def test_any_file_name(tmp_path, home, monkeypatch, name):
    path = make_video(tmp_path / "a.mp4", 2).rename(tmp_path / name)
    monkeypatch.chdir(tmp_path)

    assert shown_at(open_video(path.relative_to(tmp_path), home), 1.5) == 1.5


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("live.mkv", {"format_options": {"live": "1"}}),
        ("live-pcm.mkv", {"format_options": {"live": "1"}, "audio": 6, "audio_codec": "pcm_s16le"}),
        ("live.webm", {"format_options": {"live": "1"}, "codec": "libvpx-vp9", "audio": 6}),
        ("fragments.mp4", {"format_options": {"movflags": "frag_keyframe+empty_moov+delay_moov"}}),
    ],
)
def test_no_duration_in_the_header(tmp_path, home, name, options):
    video = open_video(make_video(tmp_path / name, 6, **options), home)

    assert video.duration == pytest.approx(6, abs=0.03)
    assert video.missing == ()
    assert [shown_at(video, time) for time in (5.9, 0.5)] == [5.9, 0.5]


@pytest.mark.parametrize(("name", "cover"), [("a.mp4", Disposition.attached_pic), ("a.mkv", 0)])
def test_cover_art_is_not_the_picture(tmp_path, home, name, cover):
    video = open_video(remux(make_video(tmp_path / "in.mp4", 4), tmp_path / name, "video", cover), home)

    assert video.picture.width == 192
    assert shown_at(video, 2.5) == 2.5


@pytest.mark.parametrize(
    ("name", "cover"), [("a.m4a", None), ("a.aac", None), ("a.mp4", Disposition.attached_pic)]
)
def test_sound_only(tmp_path, home, name, cover):
    source = make_video(tmp_path / "in.mp4", 1, audio=5)
    video = open_video(remux(source, tmp_path / name, "audio", cover), home)

    assert (video.picture, len(video.audio), video.missing) == (None, 1, ())
    assert video.duration == pytest.approx(5, abs=0.15)
    for result in frames_at(video, [1]), frames_spread(video, 0, 5, 2), frames_distinct(video, 0, 5, 2):
        assert (result.frames, result.problems) == ([], ["This file has sound only, so there are no frames."])


def test_tags_that_are_not_utf_8(tmp_path, home):
    path = tmp_path / "a.mkv"
    with av.open(make_video(tmp_path / "in.mp4", 1, audio=1)) as old, av.open(path, "w") as new:
        new.metadata["title"] = "Caf#"
        stream = new.add_stream_from_template(old.streams.audio[0])
        stream.metadata.update(title="Caf# é", language="Caf#")
        for packet in old.demux(audio=0):
            if packet.size:
                packet.stream = stream
                new.mux(packet)
    path.write_bytes(path.read_bytes().replace(b"Caf#", "Café".encode("latin-1")))

    (track,) = open_video(path, home).audio
    assert (track.title, track.language) == ("Caf\ufffd é", "Caf\ufffd")


def test_lists_text_subtitles_only(tmp_path, home):
    path = tmp_path / "a.mkv"
    with av.open(make_video(tmp_path / "in.mp4", 2)) as old, av.open(path, "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        new.add_mux_stream("dvd_subtitle")
        text = new.add_mux_stream("subrip")
        text.metadata.update(language="deu", title="Signs")
        text.disposition = Disposition.forced
        for packet in old.demux():
            if packet.size:
                packet.stream = stream
                new.mux(packet)

    (track,) = open_video(path, home).subtitles
    assert (track.stream, track.codec, track.language, track.title, track.forced) == (
        2,
        "subrip",
        "deu",
        "Signs",
        True,
    )


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "does not exist"),
        (lambda path: path.touch(), "is empty"),
        (lambda path: path.mkdir(), "is a folder"),
        (os.mkfifo, "pipe"),
        (lambda path: path.symlink_to(path), "cannot be read"),
        (lambda path: path.write_text("<html>Access denied</html>"), "is not a video"),
        (lambda path: path.write_bytes(np.random.default_rng(0).bytes(50_000)), "is not a video"),
        (lambda path: path.write_bytes(make_video(path, 4).read_bytes()[:3000]), "unfinished"),
        (lambda path: make_video(path, 1, format_options=ENCRYPTED), "is encrypted"),
        (lambda path: make_video(path, 0.1), "still image"),
        (lambda path: Image.new("RGB", (64, 64)).save(path, "GIF"), "still image"),
    ],
)
def test_refuses_what_is_no_video(tmp_path, home, make, cause):
    make(tmp_path / "a.mp4")

    assert cause in refusal(tmp_path / "a.mp4", home)


def test_refuses_files_that_ffmpeg_would_play(tmp_path, home):
    Image.new("RGB", (64, 64)).save(tmp_path / "a.png")
    (tmp_path / "a.txt").write_text("Notes on the talk.\n" * 500)
    (tmp_path / "a.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nHello\n")

    assert "still image" in refusal(tmp_path / "a.png", home)
    assert "is not a video" in refusal(tmp_path / "a.txt", home)
    assert "is not a video" in refusal(tmp_path / "a.srt", home)


@pytest.mark.parametrize("name", ["list.mp4", "list.m3u8"])
@pytest.mark.parametrize(
    "template",
    ["ffconcat version 1.0\nfile {}\n", "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n"],
)
def test_a_playlist_opens_no_other_file_or_address(tmp_path, home, name, template):
    make_video(tmp_path / "other.ts", 2)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for target in "other.ts", f"http://127.0.0.1:{listener.getsockname()[1]}/other.ts":
            (tmp_path / name).write_text(template.format(target))
            assert "is a playlist" in refusal(tmp_path / name, home)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_refuses_a_long_video_before_hashing_it(tmp_path, home):
    path = make_video(tmp_path / "a.mkv", 50 * 3600, fps=Fraction(1, 18_000), b_frames=0)

    assert "50.0 hours, past the limit of 48" in refusal(path, home)
    assert not home.exists()


def test_refuses_a_huge_picture_before_hashing_it(tmp_path, home):
    path = tmp_path / "a.y4m"
    path.write_bytes(b"YUV4MPEG2 W12000 H9000 F25:1 C420\n")

    assert "12000×9000, past the limit" in refusal(path, home)
    assert not home.exists()


def test_refuses_a_huge_picture_that_was_hashed_before(tmp_path, home):
    path = tmp_path / "a.y4m"
    path.write_bytes(b"YUV4MPEG2 W12000 H9000 F25:1 C420\n")
    fingerprint(path, home)

    assert "12000×9000, past the limit" in refusal(path, home)
