"""The default checkpointer: one SQLite file a run, storing each distinct large value once."""

import hashlib
import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver

from videoloop.errors import explain
from videoloop.utils.files import DamagedFile
from videoloop.utils.text import excerpt, one_line

CHECKPOINTS = "checkpoints.sqlite"
SHARED_FROM_BYTES = 512
_SHARED = "videoloop-shared"
_SPLIT = "videoloop-split"
# A full disk or a lock has a code of its own. Text that is not UTF-8 has none.
_DAMAGE_CODES = (None, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


@contextmanager
def open_checkpoints(run_path: Path) -> Iterator[SqliteSaver]:
    path = run_path / CHECKPOINTS
    with closing(sqlite3.connect(path, check_same_thread=False)) as connection:
        # Now, and not when the result of a paid call is to be written to a damaged page.
        with _reading(path):
            if connection.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise ValueError("it fails SQLite's integrity check")
        connection.set_authorizer(_keep_rollback_journal)
        connection.execute(
            "CREATE TABLE IF NOT EXISTS shared_values (digest BLOB PRIMARY KEY, type TEXT, value BLOB)"
        )
        saver = _Saver(connection, path)
        saver.setup()
        # A Python callback wants the GIL while SQLite holds its own lock, which deadlocks two threads.
        connection.set_authorizer(None)
        yield saver


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, zlib.error, ValueError, TypeError, NotImplementedError) as error:
        if getattr(error, "sqlite_errorcode", None) not in _DAMAGE_CODES:
            raise
        raise DamagedFile.at(path, excerpt(one_line(explain(error)), 80)) from None


class _Saver(SqliteSaver):
    """LangGraph writes from several threads, and a row must share a transaction with its values."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        super().__init__(connection, serde=_SharingSerializer(connection))
        self._path = path
        self._writing = threading.Lock()

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        with _reading(self._path):
            return super().get_tuple(config)

    def list(self, *arguments: Any, **options: Any) -> Iterator[CheckpointTuple]:
        with _reading(self._path):
            yield from super().list(*arguments, **options)

    def put(self, *arguments: Any, **options: Any) -> RunnableConfig:
        with self._writing:
            return super().put(*arguments, **options)

    def put_writes(self, *arguments: Any, **options: Any) -> None:
        with self._writing:
            super().put_writes(*arguments, **options)


def _keep_rollback_journal(action: int, name: str | None, *_: str | None) -> int:
    """SqliteSaver asks for a write-ahead log, which network folders cannot hold and a copy can miss."""
    return (
        sqlite3.SQLITE_IGNORE
        if (action, name) == (sqlite3.SQLITE_PRAGMA, "journal_mode")
        else sqlite3.SQLITE_OK
    )


class _SharingSerializer:
    """A checkpoint holds every channel, four times a step, though memory and the window change only once."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._plain = JsonPlusSerializer(allowed_msgpack_modules=None)

    def dumps_typed(self, value: Any) -> tuple[str, bytes]:
        if isinstance(value, dict) and "channel_values" in value:
            channels = {name: list(self._share(held)) for name, held in value["channel_values"].items()}
            _, packed = self._plain.dumps_typed({**value, "channel_values": channels})
            return _SPLIT, zlib.compress(packed)
        return self._share(value)

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        kind, packed = data
        if kind == _SPLIT:
            checkpoint = self._plain.loads_typed(("msgpack", zlib.decompress(packed)))
            channels = {name: self.loads_typed(held) for name, held in checkpoint["channel_values"].items()}
            return {**checkpoint, "channel_values": channels}
        if kind == _SHARED:
            found = self._connection.execute(
                "SELECT type, value FROM shared_values WHERE digest = ?", (packed,)
            )
            if (row := found.fetchone()) is None:
                raise ValueError("a value is missing")
            kind, compressed = row
            packed = zlib.decompress(compressed)
        return self._plain.loads_typed((kind, packed))

    def _share(self, value: Any) -> tuple[str, bytes]:
        kind, packed = self._plain.dumps_typed(value)
        if len(packed) < SHARED_FROM_BYTES:
            return kind, packed
        digest = hashlib.sha256(packed).digest()
        if not self._connection.execute("SELECT 1 FROM shared_values WHERE digest = ?", (digest,)).fetchone():
            row = (digest, kind, zlib.compress(packed, level=3))
            self._connection.execute("INSERT OR IGNORE INTO shared_values VALUES (?, ?, ?)", row)
        return _SHARED, digest
