"""The manual's yt-dlp command, as it is printed, against a site with a login."""

import re
import shlex

import pytest
import yt_dlp

from support.process import ROOT
from support.site import Site
from support.videos import make_video
from videoloop import search

WORDS = {"Heat: part 1/2": "Entropy always grows.", "熱力学": "The ferry leaves at nine."}


def members_only(content):
    return lambda page: (
        page.reply(content) if "member=1" in page.headers.get("Cookie", "") else page.send_error(403)
    )


def test_it_fills_a_folder_that_is_read_with_its_subtitles(tmp_path, monkeypatch, stand_ins):
    monkeypatch.chdir(tmp_path)
    recipe = re.search(r"```sh\nyt-dlp (.*?)```", (ROOT / "docs/guides/urls.md").read_text(), re.DOTALL)[1]
    (tmp_path / "cookies.txt").write_text(
        "# Netscape HTTP Cookie File\n127.0.0.1\tFALSE\t/\tFALSE\t0\tmember\t1\n"
    )
    with Site() as site:
        pages, items = {}, ""
        for n, (title, words) in enumerate(WORDS.items()):
            items += f"<item><title>{title}</title><link>{site.url}/lecture{n}</link></item>"
            pages[f"/lecture{n}"] = (
                f'<video src="/{n}.mp4"><track kind="subtitles" srclang="en" src="/{n}.vtt"></video>'
            )
            pages[f"/{n}.mp4"] = make_video(tmp_path / f"{n}.mp4", 3 + n).read_bytes()
            pages[f"/{n}.vtt"] = f"WEBVTT\n\n00:00:01.000 --> 00:00:02.000\n{words}\n"
        pages["/playlist"] = (
            f'<?xml version="1.0"?><rss><channel><title>Course</title>{items}</channel></rss>'
        )
        site.pages = {path: members_only(content) for path, content in pages.items()}
        arguments = shlex.split(recipe.replace("\\\n", "").replace("https://example.com", site.url))

        def download(*more):
            options = yt_dlp.parse_options(
                ["--ignore-config", "--no-cache-dir", "--proxy", "", *arguments, *more]
            )
            with yt_dlp.YoutubeDL(options.ydl_opts) as client:
                return client.download(options.urls)

        assert download() == 1
        assert download("--cookies", "cookies.txt") == download("--cookies", "cookies.txt") == 0
        assert site.paths.count("/0.mp4") == 1
        with pytest.raises(ValueError, match=r"is a playlist.*docs/guides/urls\.md"):
            site.pages = pages
            search(f"{site.url}/playlist", "ferry")

    found = search("course", "ferry", sources=["speech"])
    assert [(one.video.name, one.text) for one in found] == [("002 熱力学.mp4", WORDS["熱力学"])]
    assert found.warnings == []
