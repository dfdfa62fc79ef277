"""The parts of this machine that its Python, packages and ffmpeg need, and no more.

A prefix may be `/usr`, a home or a project, and an editable install puts a whole project on `sys.path`.
So neither is ever shown whole: only the interpreter, its libraries and the packages themselves.
"""

import importlib.metadata
import importlib.util
import json
import os
import shutil
import site
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

# Not all of /usr: containers keep projects in /usr/src, and servers keep them in /usr/share.
_SYSTEM = (
    *(f"{root}/{name}" for root in ("", "/usr", "/usr/local") for name in ("bin", "lib", "lib64", "libexec")),
    *(f"/usr/share/{name}" for name in ("fonts", "fontconfig", "zoneinfo")),
    *(f"/etc/{name}" for name in ("alternatives", "fonts", "ld.so.cache", "localtime", "mime.types")),
    "/nix/store",
    "/sys/devices/system/cpu",
)


@dataclass(frozen=True)
class Runtime:
    """`paths` are shown as they are. `packages` live in projects, and are shown one by one, by name."""

    paths: tuple[Path, ...]
    packages: dict[str, Path]
    search_path: tuple[Path, ...]
    env: dict[str, str]
    ffmpeg: Path


@cache
def host_runtime() -> Runtime:
    import imageio_ffmpeg

    ffmpeg = imageio_ffmpeg.get_ffmpeg_exe()
    ffmpeg = Path(shutil.which(ffmpeg) or ffmpeg).absolute()
    search_path = [Path(entry).absolute() for entry in sys.path if Path(entry).is_dir()]
    sites = [folder for folder in search_path if folder.name in ("site-packages", "dist-packages")]
    found_unaided = {*map(Path, site.getsitepackages()), Path(site.getusersitepackages())}
    paths = (*map(Path, _SYSTEM), *_interpreter(), *sites, ffmpeg)
    packages = _packages_outside(sites, [folder for folder in search_path if folder not in sites])
    user_site = {"PYTHONUSERBASE": site.getuserbase()} if site.ENABLE_USER_SITE else {"PYTHONNOUSERSITE": "1"}
    return Runtime(
        paths=tuple(path for path in paths if path.exists()),
        packages={path.name: path for path in packages if path.exists() and not is_private(path.name)},
        search_path=tuple(folder for folder in sites if folder not in found_unaided),
        env=user_site | loader_environment(),
        ffmpeg=ffmpeg,
    )


def loader_environment() -> dict[str, str]:
    """Some Pythons, such as a cluster's modules, start only with this variable."""
    folders = _folders_in("LD_LIBRARY_PATH")
    return {"LD_LIBRARY_PATH": os.pathsep.join(map(str, folders))} if folders else {}


def is_private(name: str) -> bool:
    return name.startswith(".env") or name.endswith(".env") or name == ".git"


def _interpreter() -> Iterator[Path]:
    yield Path(sys.executable)
    yield Path(sys.prefix, "pyvenv.cfg")
    yield Path(sysconfig.get_path("stdlib"))
    for prefix in {Path(sys.base_prefix), Path(sys.base_exec_prefix)}:
        for libraries in {prefix / "lib", prefix / sys.platlibdir}:
            if _is_personal(prefix) or _is_personal(libraries):
                yield libraries / Path(sysconfig.get_path("stdlib")).name
                yield from _shared_libraries(libraries)
            else:
                yield libraries
    for folder in _folders_in("LD_LIBRARY_PATH"):
        yield from _shared_libraries(folder)


def _is_personal(folder: Path) -> bool:
    is_home = folder.resolve() == Path(os.environ.get("HOME", "/")).resolve()
    return is_home or any(is_private(path.name) for path in folder.glob("*"))


def _shared_libraries(folder: Path) -> list[Path]:
    return [path for pattern in ("*.so", "*.so.*", "*.dylib") for path in folder.glob(pattern)]


def _packages_outside(sites: list[Path], other_folders: list[Path]) -> Iterator[Path]:
    """What is importable from elsewhere than a site folder. A project's loose scripts are left out."""
    for folder in other_folders:
        yield from _installed_in(folder)
    for folder in _folders_in("PYTHONPATH"):
        yield from _packages_in(folder)
    for folder in sites:
        yield from (path for path in folder.iterdir() if path.is_symlink())
        for listing in folder.glob("*.pth"):
            for line in os.fsdecode(listing.read_bytes()).splitlines():
                if line and folder / line in other_folders:
                    yield from _packages_in(folder / line)
        for origin in folder.glob("*.dist-info/direct_url.json"):
            if json.loads(origin.read_bytes()).get("dir_info", {}).get("editable"):
                yield from _editable_sources(importlib.metadata.Distribution.at(origin.parent))


def _packages_in(folder: Path) -> list[Path]:
    return [marker.parent for marker in folder.glob("*/__init__.py")]


def _installed_in(folder: Path) -> set[Path]:
    """What `pip install --target` put there."""
    distributions = map(importlib.metadata.Distribution.at, folder.glob("*.dist-info"))
    return {
        folder / file.parts[0] for each in distributions for file in each.files or () if file.parts[0] != ".."
    }


def _editable_sources(distribution: importlib.metadata.Distribution) -> Iterator[Path]:
    names = distribution.read_text("top_level.txt") or distribution.name.lower().replace("-", "_")
    for name in filter(str.isidentifier, names.split()):
        if spec := importlib.util.find_spec(name):
            yield from map(Path, spec.submodule_search_locations or filter(None, [spec.origin]))


def _folders_in(variable: str) -> list[Path]:
    return [Path(entry).absolute() for entry in os.environ.get(variable, "").split(os.pathsep) if entry]
