"""Gemini's Files API: a video is uploaded once, reused while it lasts, and deleted when it is not needed.

The video's cache holds a record of each upload. It names the file and the server, and never the key. Under
another project's key the file is simply not found, and is uploaded again.
"""

import contextlib
import hashlib
import io
import itertools
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock
from langchain_core.language_models import BaseChatModel
from pydantic import BaseModel

from videoloop.errors import VideoLoopError, explain
from videoloop.media.download.fetch import public_url
from videoloop.media.video.cache import Cache
from videoloop.models.chat.clients import connect
from videoloop.models.chat.error_bodies import ErrorBody
from videoloop.models.providers import GEMINI, PROVIDERS
from videoloop.tools.question import Footage
from videoloop.utils.files import write_atomically
from videoloop.utils.progress import Progress
from videoloop.utils.redaction import redact

if TYPE_CHECKING:
    from google.genai.types import File

MOST_BYTES_KEPT = 10_000_000_000
"""Half of what Gemini stores for a project."""
LONGEST_PROCESSING_SECONDS = 1800
FIRST_POLL_SECONDS, LONGEST_POLL_SECONDS = 0.25, 5.0
KEPT_FOR = timedelta(hours=48)
_NEEDED_FOR = timedelta(hours=1)
_FOLDER = "uploads-v1"
_DELETE_TIMEOUT = 60


class _Record(BaseModel):
    name: str
    server: str | None
    size: int
    expires: datetime


@dataclass(frozen=True)
class Uploads:
    cache: Cache
    timeout: float
    progress: Progress
    notify: Callable[[str], None]

    def uri_of(self, footage: Footage, model: BaseChatModel, sleep: Callable[[float], None]) -> str:
        """Returns once the model can be shown the file."""
        files = _Files(model, self.timeout)
        server = hashlib.sha256(str(files.server).encode()).hexdigest()[:12]
        path = self.cache.folder / _FOLDER / f"{footage.upload_as}-{server}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            file = self._reused(files, path) or self._uploaded(files, footage, path)
        file = self._processed(files, file, sleep)
        if file.state != "ACTIVE":
            files.delete(str(file.name))
            path.unlink(missing_ok=True)
            reason = file.error and file.error.message
            raise VideoLoopError(
                f"it could not process the uploaded video ({reason or 'no reason given'}). "
                "Resume to upload it again, or convert it to H.264 in an MP4 file."
            )
        return str(file.uri)

    def _reused(self, files: "_Files", path: Path) -> "File | None":
        if (record := _read(path)) is None:
            return None
        if record.expires < datetime.now(UTC) + _NEEDED_FOR:
            files.delete(record.name)
            return None
        path.touch()
        return files.get(record.name)

    def _uploaded(self, files: "_Files", footage: Footage, path: Path) -> "File":
        size = footage.file.stat().st_size
        self._make_room(files, size)
        with _Watched(
            footage.file, lambda done: self.progress("Uploading the video", done / size)
        ) as content:
            file = files.upload(content, footage.mime_type)
        self.progress("Uploading the video", 1)
        expires = file.expiration_time or datetime.now(UTC) + KEPT_FOR
        record = _Record(name=str(file.name), server=files.server, size=size, expires=expires)
        write_atomically(path, record.model_dump_json())
        self.notify("Gemini keeps the video for 48 hours. To delete it sooner: videoloop remove --uploads")
        return file

    def _processed(self, files: "_Files", file: "File", sleep: Callable[[float], None]) -> "File":
        waited = 0.0
        for poll in itertools.count():
            if file.state in ("ACTIVE", "FAILED"):
                break
            if waited > LONGEST_PROCESSING_SECONDS:
                raise VideoLoopError(f"it is still processing the video after {waited:.0f} s. Resume later.")
            # The provider does not say how far it is.
            self.progress("Waiting for the provider to process the video", waited / (waited + 60))
            sleep(wait := min(FIRST_POLL_SECONDS * 1.5**poll, LONGEST_POLL_SECONDS))
            waited += wait
            if (latest := files.get(str(file.name))) is None:
                raise VideoLoopError("the uploaded video was deleted. Resume to upload it again.")
            file = latest
        if waited:
            self.progress("Waiting for the provider to process the video", 1)
        return file

    def _make_room(self, files: "_Files", size: int) -> None:
        """Deletes the uploads that were used longest ago, so that a benchmark stays within the quota."""
        for path, record in _records(self.cache.folder.parent):
            size += record.size if record.server == files.server else 0
            if size > MOST_BYTES_KEPT and record.server == files.server:
                files.delete(record.name)
                path.unlink(missing_ok=True)


def delete_uploads(cache_root: Path, fingerprints: Collection[str] | None = None) -> tuple[int, list[str]]:
    """Those of all videos, or of these. Returns how many were deleted, and why any others were not."""
    deleted, problems = 0, []
    for path, record in _records(cache_root / "videos"):
        if fingerprints is not None and path.parents[1].name not in fingerprints:
            continue
        servers = {GEMINI: record.server} if record.server else {}
        try:
            model = connect(f"{GEMINI}:{PROVIDERS[GEMINI].default_model}", servers, _DELETE_TIMEOUT, None)
            deleted += _Files(model, _DELETE_TIMEOUT).delete(record.name)
            path.unlink(missing_ok=True)
        except Exception as error:  # The client raises many kinds.
            until = f"{record.expires:%Y-%m-%d %H:%M} UTC"
            problems.append(redact(f"Gemini keeps the upload {record.name} until {until}. {explain(error)}"))
    return deleted, problems


def _records(videos: Path) -> Iterator[tuple[Path, _Record]]:
    """Of uploads that have not expired, the latest used first."""
    found = []
    for path in videos.glob(f"*/{_FOLDER}/*.json"):
        with contextlib.suppress(FileNotFoundError):
            if (record := _read(path)) and record.expires.timestamp() > time.time():
                found.append((path.stat().st_mtime, path, record))
    return ((path, record) for _, path, record in sorted(found, key=lambda one: -one[0]))


def _read(path: Path) -> _Record | None:
    with contextlib.suppress(FileNotFoundError, ValueError):
        return _Record.model_validate_json(path.read_bytes())
    return None


class _Files:
    """The client's calls, with a timeout. For a file that is gone, Gemini answers 403."""

    def __init__(self, model: Any, timeout: float) -> None:
        self.server = public_url(model.base_url) if isinstance(model.base_url, str) else None
        self._api, self._config = model.client.files, {"http_options": {"timeout": round(timeout * 1000)}}

    def upload(self, content: io.IOBase, mime_type: str) -> "File":
        file: File = self._api.upload(file=content, config={"mime_type": mime_type, **self._config})
        return file

    def get(self, name: str) -> "File | None":
        file: File | None = self._unless_gone(self._api.get, name)
        return file

    def delete(self, name: str) -> bool:
        return self._unless_gone(self._api.delete, name) is not None

    def _unless_gone(self, call: Callable[..., Any], name: str) -> Any:
        try:
            return call(name=name, config=self._config)
        except Exception as error:
            if ErrorBody.of(error).status not in (403, 404):
                raise
        return None


class _Watched(io.BufferedReader):
    """Tells how much has been read. Unlike a path, it does not give the provider the file's name."""

    def __init__(self, path: Path, tell: Callable[[int], None]) -> None:
        super().__init__(io.FileIO(path))
        self._tell = tell

    def read(self, size: int | None = -1, /) -> bytes:
        self._tell(self.tell())
        return super().read(size)
