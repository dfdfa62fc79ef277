import contextvars
import hashlib
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from huggingface_hub import constants

from support.process import wait_until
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


def test_offline_mode_is_named_as_the_cause(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(VideoLoopError, match=r"an/example must be downloaded, and HF_HUB_OFFLINE"):
        fetch()
    assert hub.requests == []


PIECE, PIECES = b"x" * 50_000, 4


@pytest.fixture
def xet(hub, tmp_path, monkeypatch):
    """The hub serves `a.bin` and `b.bin` over Xet. All but the first piece of each wait for `hub.go_on`."""
    pytest.importorskip("hf_xet")
    from huggingface_hub.utils._xet import abort_xet_session

    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)
    monkeypatch.setenv("HF_XET_CACHE", str(tmp_path / "xet"))
    hub.go_on, size = threading.Event(), len(PIECE).to_bytes(3, "little")
    stored = b"\0" + size + b"\0" + size + PIECE  # A version, a size, no compression, and the size again.

    def piece(asked):
        if not asked.path.endswith("/0"):
            hub.go_on.wait(60)
        asked.reply(stored)

    def layout(asked):
        if not asked.headers.get("Range", "bytes=0-").startswith("bytes=0-"):
            return asked.send_error(416)
        del asked.headers["Range"]
        hashes, chunks = [f"{number + 1:064x}" for number in range(PIECES)], {"start": 0, "end": 1}
        place = {"range": chunks, "url_range": {"start": 0, "end": len(stored) - 1}}
        body = {
            "offset_into_first_range": 0,
            "terms": [{"hash": one, "unpacked_length": len(PIECE), "range": chunks} for one in hashes],
            "fetch_info": {one: [{**place, "url": f"{hub.url}/piece/{n}"}] for n, one in enumerate(hashes)},
        }
        return asked.reply(json.dumps(body))

    token = {
        "X-Xet-Cas-Url": hub.url,
        "X-Xet-Access-Token": "-",
        "X-Xet-Token-Expiration": int(time.time()) + 9999,
    }
    hub.pages = {f"/piece/{number}": piece for number in range(PIECES)}
    hub.pages["/token"] = lambda asked: asked.reply("", headers=token)
    for name in "ab":
        about = {
            "X-Repo-Commit": "0" * 40,
            "ETag": name * 64,
            "X-Xet-Hash": name * 64,
            "X-Xet-Refresh-Route": f"{hub.url}/token",
        }
        hub.pages[f"/an/example/resolve/main/{name}.bin"] = lambda asked, about=about: asked.reply(
            PIECE * PIECES, headers=about, cut_after=0
        )
        hub.pages[f"/v1/reconstructions/{name * 64}"] = layout
    yield hub
    hub.go_on.set()
    abort_xet_session()


def test_a_stop_ends_a_xet_download_at_once_and_no_other(xet, tmp_path, capfd):
    is_stopped, shown = contextvars.ContextVar("is_stopped", default=False), []

    def listener(activity, fraction):
        if fraction and is_stopped.get():
            raise KeyError("stopped")

    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(fetch, lambda _, fraction: shown.append(fraction), ["b.bin"])
        wait_until(lambda: any(shown) or other.done())
        is_stopped.set(True)
        with pytest.raises(KeyError, match="stopped"):
            fetch(listener, ["a.bin"])
        assert not is_downloaded("an/example", ["a.bin"])
        xet.go_on.set()
        assert other.result() == {"b.bin": PIECE * PIECES}
    assert "Traceback" not in capfd.readouterr().err and not list(tmp_path.rglob("*.incomplete"))
