import shutil

import pytest

from support.site import Site


@pytest.fixture
def videos(tmp_path, minute):
    """An allowed folder, beside a private one whose name starts alike and into which links lead."""
    allowed, private = tmp_path / "videos", tmp_path / "videos-private"
    for folder in (allowed / "trips", private):
        folder.mkdir(parents=True)
    for path in (allowed / "talk.mp4", allowed / "trips" / "Harbour.MOV", private / "secret.mp4"):
        shutil.copy(minute, path)
    (allowed / "notes.txt").write_text("Not a video.")
    (allowed / "link.mp4").symlink_to(private / "secret.mp4")
    (allowed / "door").symlink_to(private)
    return allowed


@pytest.fixture
def site(minute):
    with Site() as site:
        site.pages = {
            "/talk": '<html><video src="talk.mp4"><track src="en.vtt" srclang="en"></video></html>',
            "/talk.mp4": minute.read_bytes(),
            "/en.vtt": "WEBVTT\n\n00:50.000 --> 00:54.000\nThe ferry leaves at nine.\n",
        }
        yield site
