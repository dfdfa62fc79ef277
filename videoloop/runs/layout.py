"""Tells our files in a home from a user's own. The home may be a project's folder, with its own `cache/`.

Whatever is stored in a new place under the home needs a row in `_OURS`, or it is never removed.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from videoloop.utils.files import make_private

_HASH = "[0-9a-f]{32}"
_Test = Callable[[Path], object]


def _named(pattern: str, holding: str | None = None) -> _Test:
    return lambda path: re.fullmatch(pattern, path.name) and (not holding or any(path.glob(holding)))


def _has_a_lock(path: Path) -> bool:
    """As a `Cache`'s folder of files has, with its listing."""
    name = path.name.removeprefix(".").removesuffix(".lock").removesuffix(".files")
    return bool(re.search(r"-v\d+$", name)) and path.with_name(f".{name}.lock").exists()


def is_a_run(folder: Path) -> bool:
    """However damaged, or half made. Trackers of experiments write runs/NAME/run.json too."""
    signs = [["inputs/subtitles.json"], ["attempt.json"], ["status.json", "checkpoints.sqlite"]]
    if any(all((folder / name).exists() for name in names) for names in signs):
        return True
    if (folder / "run.json").is_file():
        return b'"app_objects"' in (folder / "run.json").read_bytes()
    return (folder / ".lock").exists()


_FINGERPRINT = _named(r"\.?\d+(-+\d+){4}(\.lock)?")
_PARTIAL = _named(rf"\.{_HASH}\.partial")
_OURS: dict[str, _Test] = {
    "runs": is_a_run,
    "cache": _named(r"library-v\d+\.sqlite(-journal)?"),
    "cache/videos": _named(_HASH, holding="*-v[0-9]*"),
    "cache/downloads": _named(_HASH, holding=".lock"),
    "cache/fingerprints": _FINGERPRINT,
    "cache/models": _has_a_lock,
    "cache/models/fingerprints": _FINGERPRINT,
    "cache/blind": _named(r".+-v\d+"),
    "cache/questions": _named(r"[0-9a-f]{16}\.lock"),
    "cache/ledgers": _named(_HASH),
    "cache/written": _named(_HASH),
    "cache/in-use": _named(rf"{_HASH}-.+\.lock"),
    "web": _named(r"token|\.token\.lock|uploads"),
    "web/queues": _named(rf"{_HASH}\.(json|lock)"),
}


def own_entries(home: Path, name: str) -> list[Path]:
    """The files and folders under `home / name` that are ours, with all that they hold."""
    return [path for path, is_ours in _entries(home, name) if is_ours]


def remove_empty_folders(home: Path, name: str) -> None:
    for folder in sorted((one for one in _OURS if one.startswith(name)), reverse=True):
        with suppress(OSError):
            (home / folder).rmdir()


def uploads_folder(home: Path) -> Path:
    """A project's own `uploads/` is not ours to show, fill or delete from."""
    usual, aside = home / "uploads", home / "web" / "uploads"
    if aside.is_dir():
        return aside
    if not usual.exists() or (home / "web" / "queues").is_dir():  # The page has been served from it.
        return usual
    return usual if list(usual.glob("*")) == [usual / "demo.mp4"] or _is_all_ours(home) else aside


def close_to_others(home: Path) -> None:
    """For what was stored under the user's umask. A folder that also holds their files keeps its mode."""
    with suppress(OSError):
        was_open = [name for name in ("runs", "cache", "web") if _is_open(home / name)]
        for name in was_open:
            _close(home, name)
        if was_open and _is_all_ours(home):
            make_private(home)
        if _is_open(home / "uploads"):
            make_private(uploads_folder(home))


def _close(home: Path, name: str) -> None:
    entries = dict(_entries(home, name))
    for path in [home / name] if entries and all(entries.values()) else filter(entries.get, entries):
        make_private(path)


def _is_open(path: Path) -> bool:
    return path.exists() and bool(path.stat().st_mode & 0o077)


def _is_all_ours(home: Path) -> bool:
    names = {path.name for path in home.iterdir()} - {"uploads", ".DS_Store"}
    return all(name in _OURS and all(is_ours for _, is_ours in _entries(home, name)) for name in names)


def _entries(home: Path, name: str) -> Iterator[tuple[Path, bool]]:
    if (home / name).is_file():
        yield home / name, False
    for path in (home / name).glob("*"):
        if (inner := f"{name}/{path.name}") in _OURS:
            yield from _entries(home, inner)
            continue
        try:
            yield path, bool(_OURS[name](path) or _PARTIAL(path))
        except OSError:  # Another user's.
            yield path, False
