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
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver

CHECKPOINTS = "checkpoints.sqlite"
SHARED_FROM_BYTES = 512
_SHARED = "videoloop-shared"
_SPLIT = "videoloop-split"


@contextmanager
def open_checkpoints(run_path: Path) -> Iterator[SqliteSaver]:
    with closing(sqlite3.connect(run_path / CHECKPOINTS, check_same_thread=False)) as connection:
        connection.set_authorizer(_keep_rollback_journal)
        connection.execute(
            "CREATE TABLE IF NOT EXISTS shared_values (digest BLOB PRIMARY KEY, type TEXT, value BLOB)"
        )
        saver = _Saver(connection)
        saver.setup()
        # A Python callback wants the GIL while SQLite holds its own lock, which deadlocks two threads.
        connection.set_authorizer(None)
        yield saver


class _Saver(SqliteSaver):
    """LangGraph writes from several threads, and a row must share a transaction with its values."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        super().__init__(connection, serde=_SharingSerializer(connection))
        self._writing = threading.Lock()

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
            kind, compressed = found.fetchone()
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
