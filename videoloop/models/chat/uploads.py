"""Gemini's Files API: a video is uploaded once, reused while it lasts, and deleted when it is not needed.

The video's cache holds a record of each upload, until the file is known to be gone. Under another project's
key the file is not found, so the video is uploaded again and the first record stays.
"""

import contextlib
import hashlib
import io
import itertools
import time
import uuid
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout
from langchain_core.language_models import BaseChatModel
from pydantic import BaseModel

from videoloop.control import POLL_SECONDS
from videoloop.errors import VideoLoopError, explain
from videoloop.media.download.fetch import without_login
from videoloop.media.video.cache import Cache
from videoloop.models.chat.connections import connect
from videoloop.models.chat.faults import ErrorBody
from videoloop.models.chat.waiting import Waiter
from videoloop.models.providers import GEMINI, PROVIDERS
from videoloop.tools.base import Footage
from videoloop.utils.files import write_atomically
from videoloop.utils.progress import Progress
from videoloop.utils.redaction import redact
from videoloop.utils.threads import in_background

if TYPE_CHECKING:
    from google.genai.types import File

MOST_BYTES_KEPT = 10_000_000_000
"""Half of what Gemini stores for a project."""
LONGEST_PROCESSING_SECONDS = 1800
FIRST_POLL_SECONDS, LONGEST_POLL_SECONDS = 0.25, 5.0
KEPT_FOR = timedelta(hours=48)
_NEEDED_FOR = timedelta(hours=1)
_FOLDER = "uploads-v1"
_ALL_RECORDS = f"*/{_FOLDER}/*.json"
_DELETE_TIMEOUT = 30
_CHECKS = 3
_OTHER_KEY = "To delete it sooner, set the key that uploaded it and run: videoloop remove --uploads"


class _Record(BaseModel):
    name: str
    server: str | None
    size: int
    expires: datetime
    owner: str | None = None
    """A hash of the key that uploaded it and of the server. Nobody without the key can make one."""
    is_usable: bool = True
    """False until the upload has ended, and again once it is given up."""

    def save(self, path: Path, **changes: object) -> None:
        write_atomically(path, self.model_copy(update=changes).model_dump_json())


@dataclass
class Uploads:
    cache: Cache
    timeout: float
    progress: Progress
    notify: Callable[[str], None]
    _failed_checks: int = field(default=0, init=False)

    def uri_of(self, footage: Footage, model: BaseChatModel, waiter: Waiter) -> str:
        """Returns once the model can be shown the file."""
        files = _Files(model, self.timeout, waiter)
        stem = self.cache.folder / _FOLDER / f"{footage.upload_as}-{_hash(str(files.server))}"
        stem.parent.mkdir(parents=True, exist_ok=True)
        with _turn(FileLock(f"{stem}.lock"), waiter):
            path, file = self._reused(files, stem) or self._uploaded(files, footage, stem)
        file = self._processed(files, path, file)
        if file.state != "ACTIVE":
            files.give_up(path)
            reason = file.error and file.error.message
            raise VideoLoopError(
                f"it could not process the uploaded video ({reason or 'no reason given'}). "
                "Resume to upload it again, or convert it to H.264 in an MP4 file."
            )
        return str(file.uri)

    def _reused(self, files: "_Files", stem: Path) -> "tuple[Path, File] | None":
        for path, record in _records(stem.parent, f"{stem.name}*.json"):
            if not record.is_usable:
                continue
            if record.expires < datetime.now(UTC) + _NEEDED_FOR:
                files.give_up(path)
            elif file := self._status(files, path, record.name):
                path.touch()
                return path, file
            elif record.owner == files.owner:
                path.unlink(missing_ok=True)
        return None

    def _status(self, files: "_Files", path: Path, name: str) -> "File | None":
        """Gemini can fail on one file for as long as it keeps it. The next attempt then uploads another."""
        try:
            return files.get(name)
        except Exception as error:
            if (ErrorBody.of(error).status or 0) >= 500:
                self._failed_checks += 1
                if self._failed_checks == _CHECKS:  # Only once, since the whole service may be down.
                    files.give_up(path)
            raise

    def _uploaded(self, files: "_Files", footage: Footage, stem: Path) -> "tuple[Path, File]":
        """The file is named and recorded before any of it is sent, so that a kill cannot orphan it."""
        size, name = footage.file.stat().st_size, uuid.uuid4().hex
        self._make_room(files, size)
        path, expires = stem.with_name(f"{stem.name}-{name}.json"), datetime.now(UTC) + KEPT_FOR
        record = _Record(
            name=f"files/{name}", server=files.server, size=size, expires=expires, owner=files.owner
        )
        with _Watched(footage.file, lambda: record.save(path, is_usable=False)) as content:
            upload = in_background(lambda: files.upload(content, footage.mime_type, record.name))
            while not upload.done():
                sent = content.sent
                self.progress("Uploading the video", sent / size)
                any(content.sent != sent for _ in files.waiter.ticks("Gemini to take the video", [upload]))
        file = upload.result()
        record.save(path, name=file.name, expires=file.expiration_time or expires)
        self.progress("Uploading the video", 1)
        self.notify("Gemini keeps the video for 48 hours. To delete it sooner: videoloop remove --uploads")
        return path, file

    def _processed(self, files: "_Files", path: Path, file: "File") -> "File":
        waited = 0.0
        for poll in itertools.count():
            if file.state in ("ACTIVE", "FAILED"):
                break
            if waited > LONGEST_PROCESSING_SECONDS:
                raise VideoLoopError(f"it is still processing the video after {waited:.0f} s. Resume later.")
            # The provider does not say how far it is.
            self.progress("Waiting for the provider to process the video", waited / (waited + 60))
            files.waiter.sleep(wait := min(FIRST_POLL_SECONDS * 1.5**poll, LONGEST_POLL_SECONDS))
            waited += wait
            if (latest := self._status(files, path, str(file.name))) is None:
                raise VideoLoopError("the uploaded video was deleted. Resume to upload it again.")
            file = latest
        if waited:
            self.progress("Waiting for the provider to process the video", 1)
        return file

    def _make_room(self, files: "_Files", size: int) -> None:
        """Deletes the uploads that were used longest ago, so that a benchmark stays within the quota."""
        for path, record in _records(self.cache.folder.parent, _ALL_RECORDS):
            is_ours = record.server == files.server and record.owner in (files.owner, None)
            if is_ours and (size := size + record.size) > MOST_BYTES_KEPT:
                files.give_up(path)


def delete_uploads(cache_root: Path, fingerprints: Collection[str] | None = None) -> tuple[int, list[str]]:
    """Those of all videos, or of these. Returns how many were deleted, and why any others were not."""
    deleted, problems = 0, []
    for path, record in _records(cache_root / "videos", _ALL_RECORDS):
        if fingerprints is not None and path.parents[1].name not in fingerprints:
            continue
        servers = {GEMINI: record.server} if record.server else {}
        try:
            model = connect(f"{GEMINI}:{PROVIDERS[GEMINI].default_model}", servers, _DELETE_TIMEOUT, None)
            deleted += _Files(model, _DELETE_TIMEOUT, Waiter()).delete(path, record)
        except Exception as error:  # The client raises many kinds.
            until = f"{record.expires:%Y-%m-%d %H:%M} UTC"
            why = explain(error) if PROVIDERS[GEMINI].key() else _OTHER_KEY
            problems.append(redact(f"Gemini keeps the upload {record.name} until {until}. {why}"))
    return deleted, problems


def _records(folder: Path, pattern: str) -> list[tuple[Path, _Record]]:
    """The latest used first. Those of uploads that have expired are dropped."""
    found = []
    for path in folder.glob(pattern):
        with contextlib.suppress(FileNotFoundError):
            if (record := _read(path)) and record.expires.timestamp() > time.time():
                found.append((path.stat().st_mtime, path, record))
            else:
                path.unlink()
    return [(path, record) for _, path, record in sorted(found, key=lambda one: -one[0])]


def _read(path: Path) -> _Record | None:
    with contextlib.suppress(FileNotFoundError, ValueError):
        return _Record.model_validate_json(path.read_bytes())
    return None


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _turn(lock: FileLock, waiter: Waiter) -> contextlib.AbstractContextManager[object]:
    """Another run may be uploading the same video."""
    while True:
        with contextlib.suppress(Timeout):
            return lock.acquire(blocking=False)
        waiter.sleep(POLL_SECONDS)


class _Files:
    """The client's calls, with a timeout. Gemini answers 403 for a file that is gone or is not this key's."""

    def __init__(self, model: Any, timeout: float, waiter: Waiter) -> None:
        self.server = without_login(model.base_url) if isinstance(model.base_url, str) else None
        key = model.google_api_key and model.google_api_key.get_secret_value()
        self.owner = _hash(f"{key} {self.server}")
        self.waiter = waiter
        self._api, self._config = model.client.files, {"http_options": {"timeout": round(timeout * 1000)}}

    def upload(self, content: io.IOBase, mime_type: str, name: str) -> "File":
        config = {"mime_type": mime_type, "name": name, **self._config}
        file: File = self._api.upload(file=content, config=config)
        return file

    def get(self, name: str) -> "File | None":
        file: File | None = self._if_found(self._api.get, name, "Gemini to report on the uploaded video")
        return file

    def delete(self, path: Path, record: _Record) -> bool:
        """False if it had gone already. Either way its record goes too."""
        # A record can come from someone else's cache, so its server gets no key that it has not had before.
        if record.server and record.owner != self.owner:
            raise VideoLoopError(_OTHER_KEY)
        was_there = self._if_found(self._api.delete, record.name, "Gemini to delete an upload") is not None
        if not was_there and record.owner != self.owner:
            raise VideoLoopError(_OTHER_KEY)
        path.unlink(missing_ok=True)
        return was_there

    def give_up(self, path: Path) -> None:
        """A file that cannot be deleted keeps its record, for `remove --uploads`."""
        if record := _read(path):
            record.save(path, is_usable=False)
            try:
                self.delete(path, record)
            except Exception:  # The client raises many kinds.
                self.waiter.control.check()

    def _if_found(self, call: Callable[..., Any], name: str, awaited: str) -> Any:
        try:
            return self.waiter.result(awaited, lambda: call(name=name, config=self._config))
        except Exception as error:
            if ErrorBody.of(error).status not in (403, 404):
                raise
        return None


class _Watched(io.BufferedReader):
    """Knows how much has been sent. Unlike a path, it does not give the provider the file's name.

    Closing it ends an upload that a stop has left behind.
    """

    def __init__(self, path: Path, before_first: Callable[[], None]) -> None:
        super().__init__(io.FileIO(path))
        self.sent, self._before_first = 0, before_first

    def read(self, size: int | None = -1, /) -> bytes:
        self.sent = self.tell()
        if not self.sent:
            self._before_first()
        return super().read(size)
