"""Whatever we can read plays and seeks in a real browser, on our clock."""

import base64
import io

import av
import numpy as np
import pytest

from support.videos import make_video, read_time
from videoloop.media.video.probe import open_video
from videoloop.web.playback import UNIT_SECONDS, piece

SECONDS, FPS = 20, 5
SEEK = """async (time) => {
    const media = document.querySelector("video"), slider = document.querySelector(".track input");
    const sought = new Promise((resolve) => media.addEventListener("seeked", resolve, { once: true }));
    slider.value = time;
    slider.dispatchEvent(new Event("input"));
    await sought;
}"""
ON_SCREEN = """() => {
    const media = document.querySelector("video");
    const drawn = document.createElement("canvas");
    [drawn.width, drawn.height] = [media.videoWidth, media.videoHeight];
    drawn.getContext("2d").drawImage(media, 0, 0);
    return drawn.toDataURL().split(",")[1];
}"""


def joined(path):
    halves = [make_video(path, SECONDS / 2, fps=FPS, start=start).read_bytes() for start in (50, 3)]
    path.write_bytes(b"".join(halves))
    return path


def filmed(**options):
    return lambda path: make_video(path, SECONDS, **{"fps": FPS, **options})


# How it is made, and whether the browser is given the file itself.
KINDS = {
    "plain.mkv": (filmed(audio=SECONDS), True),
    "rotated.mp4": (filmed(rotation=90), True),
    "late.ts": (filmed(start=1000, audio=SECONDS, codec_options={"colorspace": "bt709"}), False),
    "turned-hevc.mov": (filmed(codec="libx265", rotation=270, mirrored=True, audio=SECONDS), False),
    "joined.ts": (joined, False),
    # Some machines can decode this, and on the others the page must find out that they cannot.
    "hevc.mp4": (filmed(codec="libx265", audio=SECONDS), None),
}


def wait_for(tab, condition):
    tab.wait_for_function(f"() => {{ const media = document.querySelector('video'); return {condition} }}")


def shown_at(tab, time):
    tab.evaluate(SEEK, time)
    return read_time(base64.b64decode(tab.evaluate(ON_SCREEN)))


@pytest.mark.parametrize("name", KINDS)
def test_it_seeks_to_the_right_frame_and_plays_to_the_end(name, folder, site, tab):
    make, is_direct = KINDS[name]
    tab.goto(site.watching(make(folder / name)))
    wait_for(tab, "media?.readyState >= 2 && media.videoWidth")

    restart = 10 if name == "joined.ts" else SECONDS
    for time in (13.3, 0.5, 17.05):
        assert shown_at(tab, time) == pytest.approx(time % restart // 0.2 * 0.2)
    assert is_direct in (None, not tab.evaluate("document.querySelector('video').src").startswith("blob:"))
    tab.get_by_label("Speed").select_option("2")
    tab.get_by_role("button", name="Play", exact=True).click()
    wait_for(tab, "media.ended")
    assert tab.locator(".now").inner_text() == "0:20 / 0:20"


def test_hours_of_video_are_converted_only_around_the_playhead(folder, site, tab):
    times = [60.0 * minute for minute in range(181)]
    video = make_video(folder / "long.mkv", 3 * 3600 + 1, times=times, start=5, codec="mpeg4", gop=1)
    asked = []
    tab.on("request", lambda request: "/piece" in request.url and asked.append(request.url))
    tab.goto(site.watching(video) + "?t=9000.5")
    wait_for(tab, "media?.readyState >= 2 && media.currentTime == 9000.5")

    assert [shown_at(tab, time) for time in (9001, 130, 9002)] == [9000, 120, 9000]
    assert len(asked) < 30
    wait_for(tab, "media.buffered.length == 1")


def test_what_the_browser_refuses_or_evicts_is_fetched_again(folder, site, tab):
    tab.add_init_script("""{
        const add = MediaSource.prototype.addSourceBuffer;
        MediaSource.prototype.addSourceBuffer = function (type) { return (held = add.call(this, type)); };
        const append = SourceBuffer.prototype.appendBuffer;
        let count = 0;
        SourceBuffer.prototype.appendBuffer = function (content) {
            if (++count == 3) throw new DOMException("Full", "QuotaExceededError");
            append.call(this, content);
        };
    }""")
    tab.goto(site.watching(make_video(folder / "late.ts", SECONDS, fps=FPS, start=1000)))
    wait_for(tab, "media?.buffered.length && media.buffered.end(0) > 4")
    assert [shown_at(tab, time) for time in (5.1, 17.05)] == pytest.approx([5, 17])
    wait_for(tab, "!held.updating && (held.remove(0, 10), true)")
    wait_for(tab, "media.buffered.start(0) > 9")

    assert shown_at(tab, 3.1) == pytest.approx(3)


def test_noise_is_converted_at_a_rate_that_a_browser_can_hold(folder, home):
    noise = np.random.default_rng(0)
    with av.open(folder / "noise.avi", "w") as container:
        stream = container.add_stream("rawvideo", rate=30, width=480, height=480, pix_fmt="gray")
        for _ in range(48):
            frame = av.VideoFrame.from_ndarray(noise.integers(0, 256, (480, 480), np.uint8), format="gray")
            container.mux(stream.encode(frame))
    converted = piece(open_video(folder / "noise.avi", home / "cache"), None, 0, 1)

    assert 8 * len(converted) / UNIT_SECONDS < 14e6


def test_sound_alone_plays(folder, site, tab):
    tab.goto(site.watching(beeping(folder / "talk.mp3")) + "?t=5")
    wait_for(tab, "media?.readyState >= 2")
    tab.keyboard.press("k")
    wait_for(tab, "media.ended && media.webkitAudioDecodedByteCount")


def beeping(path, rate=48_000):
    """Seven seconds, with a high tone from 2 to 4."""
    time = np.arange(7 * rate) / rate
    samples = (0.5 * np.sin(2 * np.pi * 9000 * time) * ((time >= 2) & (time < 4))).astype(np.float32)
    with av.open(path, "w") as container:
        stream = container.add_stream("mp3", rate=rate, layout="mono", options={"b": "128k"})
        frame = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode()])
    return path


def test_sound_keeps_its_time_and_has_no_seam(folder, home):
    video = open_video(beeping(folder / "talk.mp3"), home / "cache")
    decoder, heard = None, []
    for unit in range(3):  # One decoder takes them all, as in a browser.
        container = av.open(io.BytesIO(piece(video, video.audio[0], unit, 1)))
        decoder = decoder or container.streams.audio[0].codec_context
        heard += [
            frame.to_ndarray()[0] for one in container.demux() if one.size for frame in decoder.decode(one)
        ]
    samples = np.concatenate(heard)

    assert len(samples) == round(3 * UNIT_SECONDS * 48_000)
    loud = np.flatnonzero(np.abs(samples) > 0.2) / 48_000
    assert (loud[0], loud[-1]) == pytest.approx((2, 4), abs=0.03)
    levels = np.sqrt(np.mean(samples[int(2.1 * 48_000) : int(3.9 * 48_000)].reshape(-1, 96) ** 2, axis=1))
    assert levels.min() > 0.9 * levels.max()


def test_a_file_is_sent_by_ranges(video, site):
    [listed] = site.get("library")["folders"][0]["videos"]
    reply = site.send("GET", f"videos/{listed['id']}/file", headers={"Range": "bytes=100-199"})
    assert (reply.status_code, reply.content) == (206, video.read_bytes()[100:200])
