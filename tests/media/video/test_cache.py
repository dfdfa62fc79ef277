import hashlib

import pytest

from support.videos import make_video
from videoloop.media.frames.shots import shot_index
from videoloop.media.video.cache import Cache, fingerprint
from videoloop.media.video.probe import open_video

DAMAGE = {
    "cut": lambda content: content[: len(content) // 2],
    "empty": lambda content: b"",
    "zeros": lambda content: bytes(len(content)),
    "one bit": lambda content: content[:-1] + bytes([content[-1] ^ 1]),
    "longer": lambda content: content + b"0",
}


@pytest.fixture(params=DAMAGE)
def damage(request):
    return lambda path: path.write_bytes(DAMAGE[request.param](path.read_bytes()))


def test_a_damaged_value_is_computed_again_once(tmp_path, damage):
    cache = Cache(tmp_path)
    cache.remember("a/b", lambda: b"12.5")
    damage(tmp_path / "a/b")

    assert cache.get("a/b") is None
    assert cache.remember("a/b", lambda: b"new") == cache.remember("a/b", pytest.fail) == b"new"


def test_an_empty_value_is_a_value(tmp_path):
    assert Cache(tmp_path).remember("a", bytes) == Cache(tmp_path).get("a") == b""


def test_one_entry_is_not_taken_for_another(tmp_path):
    Cache(tmp_path).put("a", b"1")
    (tmp_path / "a").rename(tmp_path / "b")

    assert Cache(tmp_path).get("b") is None


def test_a_folder_with_a_damaged_or_lost_file_is_filled_again(tmp_path, damage):
    def fill(folder):
        fills.append(list(folder.iterdir()))
        (folder / "weights").write_bytes(b"0123456789")

    cache, fills = Cache(tmp_path), []
    weights = cache.remember_folder("model", fill) / "weights"
    for harm in damage, lambda path: path.unlink(), lambda path: None:
        harm(weights)
        assert (cache.remember_folder("model", fill) / "weights").read_bytes() == b"0123456789"
    assert fills == [[], [], []]


def test_a_video_is_the_same_after_all_its_cache_is_damaged(tmp_path, home, damage):
    video = open_video(make_video(tmp_path / "a.mp4", 12), home)
    times = shot_index(video).times.tolist()
    stored = [path for path in home.rglob("*") if path.is_file() and path.stat().st_size]
    for path in stored:
        damage(path)

    assert len(stored) == 4
    assert open_video(video.path, home) == video
    assert shot_index(video).times.tolist() == times
    assert fingerprint(video.path, home) == hashlib.sha256(video.path.read_bytes()).hexdigest()[:32]
