import base64
import logging
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor

import imageio_ffmpeg
import pytest

from support.site import Site
from support.videos import make_video, read_time
from videoloop.errors import InputError, VideoLoopError
from videoloop.media.download import client as url_client
from videoloop.media.download import streams as url_streams
from videoloop.media.download.client import _without_secrets
from videoloop.media.download.fetch import download, is_url, public_url
from videoloop.media.download.subtitles import ranked_tracks
from videoloop.media.frames.extract import frames_at
from videoloop.media.subtitles.find import find_subtitles
from videoloop.media.video.probe import open_video
from videoloop.utils.progress import silent


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return make_video(tmp_path_factory.mktemp("clip") / "clip.mp4", 6, gop=10, audio=6)


@pytest.fixture
def site(clip):
    with Site() as site:
        site.pages["/clip.mp4"] = clip.read_bytes()
        yield site


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def get(site, cache):
    return lambda path, language=None, progress=silent: download(
        site.url + path, cache, language=language, progress=progress
    )


def stored(cache):
    return sorted(path.name for path in cache.rglob("*") if path.is_file() and path.name != ".lock")


def vtt(words):
    return f"WEBVTT\n\n00:01.000 --> 00:03.000\n{words}\n"


def page(*tracks, source="clip.mp4", title="A talk"):
    tags = "".join(f'<track kind="captions" src="{tag}.vtt" srclang="{tag}">' for tag in tracks)
    return f'<!DOCTYPE html><html><title>{title}</title><video src="{source}">{tags}</video></html>'


def words(path, cache, language=None):
    found = find_subtitles(open_video(path, cache), None, language=language, track=None)
    return found and found.cues[0].text


def publish(site, clip, folder, options):
    """Cuts the clip into a stream of one-second pieces."""
    folder.mkdir()
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-i", clip, "-c", "copy", *options]
    subprocess.run(command, cwd=folder, check=True)
    site.pages |= {f"/{path.name}": path.read_bytes() for path in folder.iterdir()}


HLS = ["-hls_time", "1", "-hls_playlist_type", "vod", "index.m3u8"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("https://a.test/v", True),
        (" HTTP://a.test/v", True),
        ("ftp://a.test/v", True),
        ("https:/a.test/v", True),
        ("talk.mp4", False),
        ("C://videos/talk.mp4", False),
        ("http: a history.mp4", False),
    ],
)
def test_urls_are_told_from_paths(text, expected):
    assert is_url(text) is expected


@pytest.mark.parametrize(
    "url",
    [
        "https://ann:secret@a.test:8/v.mp4?sig=secret#secret",
        "https://secret@a.test:8/v.mp4;session=secret",
        "https://ann:se/cr?et@a.test:8/v.mp4",
        "https:/a.test:8/v.mp4?mail=ann@secret",
    ],
)
def test_the_public_form_of_a_url(url):
    assert public_url(url) == "https://a.test:8/v.mp4"


@pytest.mark.parametrize(
    ("path", "shown"),
    [
        ("", ""),
        ("/sesame/Harbour%20talk-2.MP4", "/.../Harbour%20talk-2.MP4"),
        ("/s/sesame", "/..."),
        ("/sesame/", "/..."),
        ("/Zk3xQ9aa.mp4", "/..."),
        ("/talk-3f2a9c1e.mp4", "/..."),
        ("/v.mp4/token=sesame", "/..."),
    ],
)
def test_a_path_may_be_a_token(path, shown):
    assert public_url(f"https://a.test{path}") == f"https://a.test{shown}"


def test_a_token_in_the_path_is_struck_from_a_sites_reason():
    said = _without_secrets("[generic] Zk3xQ9aa: This video is private", "https://a.test/video/Zk3xQ9aa.mp4")
    assert said == "[generic] [hidden]: This video is private"


def test_a_file_is_fetched_once_and_in_silence(get, site, clip, capfd):
    fractions = []
    path = get("/clip.mp4", progress=lambda activity, fraction: fractions.append(fraction))
    assert (path.name, path.read_bytes()) == ("video.mp4", clip.read_bytes())
    assert fractions == sorted(fractions) and any(0 < fraction < 1 for fraction in fractions)
    site.requests.clear()
    assert get("/clip.mp4") == path
    assert site.requests == []
    assert capfd.readouterr() == ("", "")


def test_callers_at_once_share_one_download(get, site, clip):
    site.pages["/talk"] = page()
    with ThreadPoolExecutor(4) as pool:
        [path] = set(pool.map(get, ["/talk"] * 4))
    assert path.read_bytes() == clip.read_bytes()
    assert site.paths == ["/talk", "/clip.mp4"]


def test_a_page_gives_its_video_and_one_language_at_a_time(get, site, cache):
    site.pages |= {"/talk": page("de", "en", "fr", title="../../out"), "/de.vtt": vtt("Hallo")}
    site.pages |= {"/en.vtt": vtt("Hello"), "/fr.vtt": vtt("Salut")}
    assert words(get("/talk", "deu"), cache, "deu") == "Hallo"
    assert words(get("/talk"), cache) == "Hello"
    assert words(get("/talk", "ja"), cache, "ja") is None
    assert site.paths.count("/clip.mp4") == 1 and "/fr.vtt" not in site.paths
    assert set(stored(cache / "downloads")) == {
        ".complete",
        ".video",
        "video.mp4",
        "video.de.vtt",
        "video.en.vtt",
    }


def test_a_track_needs_neither_language_nor_suffix(get, site, cache):
    site.pages["/talk"] = '<html><video src="clip.mp4"><track src="captions?id=3"></video></html>'
    site.pages["/captions"] = vtt("Hello")
    assert words(get("/talk"), cache) == "Hello"


@pytest.mark.parametrize("english", [404, "<html>Log in</html>"])
def test_unusable_subtitles_give_way_to_the_next(get, site, cache, english):
    site.pages |= {"/talk": page("en", "de"), "/en.vtt": english, "/de.vtt": vtt("Hallo")}
    assert words(get("/talk"), cache) == "Hallo"


@pytest.mark.parametrize("damaged", ["video.mp4", "video.en.vtt", ".video", ".complete"])
def test_a_damaged_download_is_fetched_again(get, site, cache, damaged):
    site.pages |= {"/talk": page("en"), "/en.vtt": vtt("Hello")}
    video = get("/talk")
    whole, path = video.read_bytes(), video.with_name(damaged)
    path.write_bytes(path.read_bytes()[:-3])

    assert get("/talk").read_bytes() == whole
    assert words(get("/talk"), cache) == "Hello"


def test_subtitles_that_were_down_are_tried_again(get, site, cache):
    site.pages |= {"/talk": page("en"), "/en.vtt": 429}
    assert words(get("/talk"), cache) is None
    site.pages["/en.vtt"] = vtt("Hello")
    assert words(get("/talk"), cache) == "Hello"
    assert site.paths.count("/clip.mp4") == 1


def test_peoples_captions_come_before_automatic_ones_and_translations_never():
    def offer(*names):
        return {name[1:]: [{"ext": "json3", "url": "-"}, {"ext": "vtt", "url": name}] for name in names}

    info = {
        "language": "fr",
        "subtitles": offer("+en", "+pt", "+pt-BR", "+fr") | {"live_chat": [{"ext": "json", "url": "-"}]},
        "automatic_captions": offer("~de", "~en", "~fr", "~fr-orig"),
    }

    def order(language):
        return [track["url"] for _, track in ranked_tracks(info, language)]

    assert order(None) == ["+fr", "+en", "+pt", "+pt-BR", "~fr-orig"]
    assert order("pt_br") == ["+pt-BR", "+pt"]
    assert order("de") == []


@pytest.mark.parametrize(
    "options", [HLS, ["-hls_segment_type", "fmp4", *HLS], ["-seg_duration", "1", "index.mpd"]]
)
def test_a_stream_is_joined_with_its_sound_and_times(get, site, clip, cache, tmp_path, options):
    publish(site, clip, tmp_path / "stream", options)
    video = open_video(get(f"/{options[-1]}"), cache)
    assert len(video.audio) == 1
    assert video.duration == pytest.approx(6, abs=0.3)
    assert read_time(frames_at(video, [4.05]).frames[0].jpeg) == pytest.approx(4, abs=0.21)
    assert open_video(get(f"/{options[-1]}?again"), cache).fingerprint == video.fingerprint


def test_hls_gives_its_subtitles_and_no_more_than_the_tallest_picture(get, site, clip, cache, tmp_path):
    publish(site, clip, tmp_path / "stream", HLS)
    variants = {"426x240": "small", "1920x1080": "index", "3840x2160": "huge"}
    site.pages["/main.m3u8"] = (
        '#EXTM3U\n#EXT-X-MEDIA:TYPE=SUBTITLES,GROUP-ID="s",NAME="English",LANGUAGE="en",URI="en.m3u8"\n'
    ) + "".join(
        f'#EXT-X-STREAM-INF:BANDWIDTH={size.replace("x", "")},RESOLUTION={size},SUBTITLES="s"\n{name}.m3u8\n'
        for size, name in variants.items()
    )
    site.pages |= {"/en.m3u8": "#EXTM3U\n#EXTINF:6,\nen.vtt\n#EXT-X-ENDLIST\n", "/en.vtt": vtt("Hello")}
    assert words(get("/main.m3u8"), cache) == "Hello"


def test_hls_with_an_open_key_is_read(get, site, clip, cache, tmp_path):
    site.pages["/key"] = key = bytes(range(16))
    (tmp_path / "key").write_bytes(key)
    (tmp_path / "key-info").write_text(f"key\n{tmp_path / 'key'}\n")
    publish(site, clip, tmp_path / "stream", ["-hls_key_info_file", tmp_path / "key-info", *HLS])
    assert open_video(get("/index.m3u8"), cache).duration == pytest.approx(6, abs=0.3)


def test_redirects_are_followed_within_http(get, site, clip):
    def redirect(target):
        def reply(handler):
            handler.send_response(302)
            handler.send_header("Location", target)
            handler.end_headers()

        return reply

    site.pages |= {
        "/short": redirect("/clip.mp4"),
        "/local": redirect(clip.as_uri()),
        "/loop": redirect("/loop"),
    }
    assert get("/short").read_bytes() == clip.read_bytes()
    with pytest.raises(InputError, match="cannot be downloaded"):
        get("/local")
    with pytest.raises(InputError, match="HTTP 302"):
        get("/loop")


def test_a_missing_piece_is_a_failure_and_no_gap(get, site, clip, cache, tmp_path):
    publish(site, clip, tmp_path / "stream", HLS)
    del site.pages["/index3.ts"]
    with pytest.raises(InputError, match=r"index\.m3u8"):
        get("/index.m3u8")
    assert stored(cache) == []


def test_a_cut_connection_is_picked_up_where_it_broke(get, site, clip):
    content = clip.read_bytes()
    site.pages["/clip.mp4"] = lambda handler: handler.reply(content, cut_after=len(content) // 2)
    assert get("/clip.mp4").read_bytes() == content
    assert any(headers["Range"] for _, headers in site.requests)


def test_a_connection_that_keeps_breaking_leaves_nothing(get, site, clip, cache):
    site.pages["/clip.mp4"] = lambda handler: handler.reply(clip.read_bytes(), cut_after=2000)
    with pytest.raises(InputError, match="broke off"):
        get("/clip.mp4")
    assert stored(cache) == []
    site.pages["/clip.mp4"] = clip.read_bytes()
    assert get("/clip.mp4").read_bytes() == clip.read_bytes()


def test_progress_can_stop_a_download(get, cache):
    def stop(activity, fraction):
        if fraction:
            raise VideoLoopError("Stopped.")

    with pytest.raises(VideoLoopError, match=r"^Stopped\.$"):
        get("/clip.mp4", progress=stop)
    assert stored(cache) == []


LIVE = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\npiece.ts\n"
PROTECTED = LIVE.replace("#EXTINF", '#EXT-X-KEY:METHOD=SAMPLE-AES,URI="key"\n#EXTINF') + "#EXT-X-ENDLIST\n"
FEED = "<?xml version='1.0'?><rss><channel>{}</channel></rss>"
HUGE = {"Content-Type": "video/mp4", "Content-Length": 30 * 10**9}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (404, r"was not found \(HTTP 404\)"),
        (403, "needs a login"),
        (503, r"was not served \(HTTP 503\)"),
        ("<html><p>Only words</p></html>", "shows no video"),
        ("Only words", "is not a video"),
        ('<html><video src="a.mp4"></video><video src="b.mp4"></video></html>', "is a playlist"),
        (LIVE, "is a live stream"),
        (page(source="live.m3u8"), "is a live stream"),
        (lambda handler: handler.reply("sound", headers={"icy-name": "Radio"}), "is a live stream"),
        ("#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:180000,\npiece.ts\n#EXT-X-ENDLIST\n", "lasts 50.0 hours"),
        (PROTECTED, "copy-protected"),
        (lambda handler: handler.reply(bytes(5000), headers=HUGE), "over the 20 GB limit"),
    ],
)
def test_what_cannot_be_used_is_refused_plainly_and_without_secrets(site, cache, content, message):
    site.pages |= {"/it": content, "/live.m3u8": LIVE}
    url = site.url.replace("//", "//ann:hunter2@") + "/it?signature=sesame"
    with pytest.raises(InputError, match=message) as refusal:
        download(url, cache, language=None, progress=silent)
    assert str(refusal.value).startswith(f"{site.url}/... ")
    printed = "".join(traceback.format_exception(refusal.value))
    assert "hunter2" not in printed and "sesame" not in printed
    assert stored(cache) == [] and "/piece.ts" not in site.paths


def test_a_feed_is_a_playlist_unless_it_holds_one_video(get, site, clip):
    item = f"<item><title>One</title><enclosure url='{site.url}/clip.mp4'/></item>"
    site.pages |= {"/many": FEED.format(item * 50), "/one": FEED.format(item)}
    with pytest.raises(InputError, match="is a playlist"):
        get("/many")
    assert site.paths == ["/many"]
    assert get("/one").read_bytes() == clip.read_bytes()


def test_limits_hold_when_the_server_states_no_length(get, site, monkeypatch):
    monkeypatch.setattr(url_streams, "MAX_VIDEO_BYTES", 10**6)
    monkeypatch.setattr(url_client, "MAX_PAGE_BYTES", 10**6)
    for path, start in {"/long.mp4": b"", "/long": b"<html>"}.items():
        content = start + bytes(2 * 10**6)
        site.pages[path] = lambda handler, body=content: handler.reply(body, headers={"Content-Length": None})
        with pytest.raises(InputError, match=r"over (the 0.001 GB|1 MB)"):
            get(path)


def test_a_silent_server_is_given_up(get, site, monkeypatch):
    monkeypatch.setattr(url_client, "SILENCE_SECONDS", 0.2)
    site.pages["/slow"] = lambda handler: site.closing.wait()
    with pytest.raises(InputError, match="sent nothing"):
        get("/slow")


def test_only_http_is_spoken(get, site, clip, cache):
    for url in (clip.as_uri(), site.url.replace("http", "ftp")):
        with pytest.raises(InputError, match="Only http and https"):
            download(url, cache, language=None, progress=silent)
    for url in ("http://", f"{site.url}x/clip.mp4", f"{site.url}/a\nb"):
        with pytest.raises(InputError, match="not a valid URL"):
            download(url, cache, language=None, progress=silent)
    assert site.requests == []
    site.pages["/it.m3u8"] = LIVE.replace("piece.ts", clip.as_uri()) + "#EXT-X-ENDLIST\n"
    with pytest.raises(InputError, match="not an http or https URL"):
        get("/it.m3u8")


def test_secrets_reach_the_server_and_nothing_else(site, cache, caplog):
    site.pages |= {"/talk": page("en"), "/en.vtt": vtt("Hello")}
    url = site.url.replace("//", "//ann:hunter2@") + "/talk?signature=sesame"
    with caplog.at_level(logging.DEBUG):
        download(url, cache, language=None, progress=silent)
    login = f"Basic {base64.b64encode(b'ann:hunter2').decode()}"
    assert [headers["Authorization"] for _, headers in site.requests] == [login] * 3
    kept = caplog.text + "".join(f"{p}{p.read_bytes() if p.is_file() else ''}" for p in cache.rglob("*"))
    assert "hunter2" not in kept and "sesame" not in kept


def test_the_users_own_yt_dlp_set_up_is_not_read(get, site, tmp_path, monkeypatch):
    user = tmp_path / "user"
    (user / "yt-dlp").mkdir(parents=True)
    (user / "yt-dlp" / "config").write_text("--netrc --add-headers X-Mine:1")
    (user / ".netrc").write_text("default login ann password hunter2")
    for name in ("HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(user))
    get("/clip.mp4")
    assert not any(headers["X-Mine"] or headers["Authorization"] for _, headers in site.requests)


def test_the_missing_extra_is_named(get, monkeypatch):
    monkeypatch.setitem(sys.modules, "yt_dlp", None)
    with pytest.raises(InputError, match=r'pip install "\.\[url\]"'):
        get("/clip.mp4")
