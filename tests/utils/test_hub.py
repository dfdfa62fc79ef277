import hashlib

import pytest
from huggingface_hub import constants

from support.site import Site
from videoloop.errors import VideoLoopError
from videoloop.utils.hub import download, is_downloaded

FILES = {"config.json": b"c" * 10_000, "weights.bin": b"w" * 90_000}


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The real client, and a hub on loopback that holds FILES."""

    def page(content):
        headers = {"X-Repo-Commit": "0" * 40, "ETag": hashlib.sha256(content).hexdigest()}
        return lambda asked: asked.reply(
            content, headers=headers, cut_after=0 if asked.command == "HEAD" else None
        )

    with Site() as site:
        handler = site.RequestHandlerClass
        monkeypatch.setattr(handler, "do_HEAD", handler.do_GET, raising=False)
        site.pages = {f"/an/example/resolve/main/{name}": page(content) for name, content in FILES.items()}
        for name, value in {
            "ENDPOINT": site.url,
            "HUGGINGFACE_CO_URL_TEMPLATE": site.url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_TELEMETRY": True,
            "DOWNLOAD_CHUNK_SIZE": 30_000,
        }.items():
            monkeypatch.setattr(constants, name, value)
        yield site


def fetch(progress=lambda *step: None, files=FILES, **options):
    paths = download("an/example", list(files), "do without", progress, **options)
    return {path.name: path.read_bytes() for path in paths}


def test_progress_counts_the_bytes_of_all_files_and_the_hub_draws_no_bar(hub, capsys):
    shown = []
    assert fetch(lambda *step: shown.append(step)) == FILES
    assert shown == [("Downloading an/example", fraction) for fraction in (0, 0.1, 0.4, 0.7, 1)]
    assert "%" not in capsys.readouterr().err


def test_files_on_disk_need_no_network_unless_they_are_asked_for_again(hub):
    (path,) = download("an/example", ["weights.bin"], "do without")
    fetch()
    hub.requests.clear()
    path.write_bytes(b"damaged")
    assert fetch(lambda *step: pytest.fail("Nothing is downloaded."))["weights.bin"] == b"damaged"
    assert hub.requests == []
    assert fetch(again=True) == FILES


def test_only_the_hubs_failures_are_blamed_on_it(hub):
    def listener(activity, fraction):
        if fraction > 0.3:
            raise KeyError("the listener's own")

    with pytest.raises(KeyError, match="listener's own"):
        fetch(listener)
    with pytest.raises(VideoLoopError, match=r"Cannot download an/example.*or do without"):
        fetch(files=["absent.bin"])


def test_a_pinned_revision_is_fetched_and_then_found_on_disk(hub):
    pinned = "0" * 40
    hub.pages = {path.replace("/main/", f"/{pinned}/"): page for path, page in hub.pages.items()}
    assert not is_downloaded("an/example", list(FILES), pinned)
    assert fetch(revision=pinned) == FILES
    assert [is_downloaded("an/example", list(FILES), rev) for rev in (pinned, "1" * 40)] == [True, False]
