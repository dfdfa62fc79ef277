import io
from fractions import Fraction

import av
import pytest
from PIL import Image

from support.videos import make_video, read_time, remuxed
from videoloop.media.frames.extract import frames_at
from videoloop.media.frames.shots import shot_index
from videoloop.media.video.probe import open_video

TIMES = [0, 3.9, 4, 6.5, 7.9, 8, 11]


def spliced(folder, *parts):
    """Four seconds of each kind of picture, on one unbroken clock."""
    contents = [
        make_video(folder / "part.ts", 4, start=10 + 4 * number, **options).read_bytes()
        for number, options in enumerate(parts)
    ]
    (folder / "spliced.ts").write_bytes(b"".join(contents))
    return folder / "spliced.ts"


def assert_sizes(video, first, second):
    for times in TIMES, *([time] for time in TIMES):
        frames = frames_at(video, times).frames
        assert [read_time(frame.jpeg) for frame in frames] == pytest.approx([time % 4 for time in times])
        sizes = [Image.open(io.BytesIO(frame.jpeg)).size for frame in frames]
        assert sizes == [second if 4 <= time < 8 else first for time in times]
    assert not shot_index(video).damaged.any()


@pytest.mark.parametrize("container", ["ts", "mkv", "mp4"])
@pytest.mark.parametrize("codec", ["mpeg2video", "libx264", "libx265"])
def test_a_broadcast_that_turns_wide_and_back(tmp_path, home, codec, container):
    narrow = {"codec": codec, "size": (192, 144)}
    wide = {"codec": codec, "size": (256, 144), "pixel_aspect": Fraction(4, 3)}
    path = remuxed(spliced(tmp_path, narrow, wide, narrow), tmp_path / f"a.{container}")

    assert_sizes(open_video(path, home), (192, 144), (256, 144))


@pytest.mark.parametrize("container", ["ts", "mkv", "mp4"])
def test_size_and_pixel_shape_change_together(tmp_path, home, container):
    wide, tall = {"size": (256, 144), "pixel_aspect": Fraction(4, 3)}, {"size": (128, 256)}
    path = remuxed(spliced(tmp_path, wide, tall, wide), tmp_path / f"a.{container}")

    assert_sizes(open_video(path, home), (256, 144), (128, 256))


def test_a_camera_that_is_turned_midway(tmp_path, home):
    turn = "h264_metadata=display_orientation=insert:rotate=90"
    level = make_video(tmp_path / "level.ts", 4, start=10).read_bytes()
    sideways = make_video(tmp_path / "in.ts", 4, start=14, size=(108, 192), rotation=90)
    (tmp_path / "a.ts").write_bytes(level + remuxed(sideways, tmp_path / "turned.ts", turn).read_bytes())
    frames = frames_at(open_video(tmp_path / "a.ts", home), [1, 5]).frames

    assert [Image.open(io.BytesIO(frame.jpeg)).size for frame in frames] == [(192, 108), (108, 192)]
    assert [read_time(frame.jpeg) for frame in frames] == [1, 1]


@pytest.mark.parametrize("container", ["mp4", "flv"])
def test_a_new_size_that_only_the_container_announces(tmp_path, home, container):
    with av.open(tmp_path / f"a.{container}", "w") as new:
        for number, size in enumerate([(192, 108), (128, 256), (192, 108)]):
            with av.open(make_video(tmp_path / "part.mp4", 4, size=size, b_frames=0, gop=5)) as old:
                source = old.streams.video[0]
                stream = new.streams[0] if number else new.add_stream_from_template(source)
                for packet in [packet for packet in old.demux() if packet.size]:
                    if number and packet.pts == 0:
                        announce(packet, source.codec_context.extradata)
                    packet.pts = packet.dts = packet.pts + round(4 * number / source.time_base)
                    packet.stream = stream
                    new.mux(packet)

    assert_sizes(open_video(tmp_path / f"a.{container}", home), (192, 108), (128, 256))


def announce(packet, header):
    data = av.packet.PacketSideData(av.packet.packet_sidedata_type_from_literal("new_extradata"), len(header))
    data.update(header)
    packet.set_sidedata(data)
