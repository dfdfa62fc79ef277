"""Collects a job's output in bounded memory."""

import os
import threading


class CappedOutput:
    """Drains a pipe in the background, and keeps the start and the end of what came through."""

    def __init__(self, pipe: int, limit: int) -> None:
        self.size = 0
        self._limit = limit
        self._head = self._tail = b""
        self._reader = threading.Thread(target=self._drain, args=(pipe,), daemon=True)
        self._reader.start()

    def text(self) -> str:
        # Only a process that got away from an unsandboxed job can still hold the pipe open.
        self._reader.join(timeout=5)
        left_out = self.size - len(self._head) - len(self._tail)
        gap = f"\n[... {left_out:,} bytes left out ...]\n" if left_out else ""
        return (self._head + gap.encode() + self._tail).decode(errors="replace")

    def _drain(self, pipe: int) -> None:
        head_size = self._limit // 2
        while chunk := os.read(pipe, 65536):
            self.size += len(chunk)
            room = head_size - len(self._head)
            self._head += chunk[:room]
            tail = self._tail + chunk[room:]
            self._tail = tail[max(0, len(tail) - (self._limit - head_size)) :]
