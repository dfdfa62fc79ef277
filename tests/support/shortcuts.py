"""Work that nearly every test would pay for, and none is about."""

import contextlib
import dataclasses
import os
import sqlite3

import numpy as np

from videoloop import Settings
from videoloop.index import encoders
from videoloop.media.speech import recognisers

_converters = recognisers.CONVERTERS
_connect, _real_ocr = sqlite3.connect, encoders.OCR


def install_parakeet(really):
    """Its first use downloads 2.5 GB and converts it, so the default in other tests is Whisper."""
    recognisers.CONVERTERS = _converters if really else ("not_installed",)


def skip_flushes():
    """Only a power cut would show the difference: the system keeps what a killed process wrote."""
    os.fsync = lambda descriptor: None
    sqlite3.connect = _connect_without_flushes


def _connect_without_flushes(*arguments, **options):
    connection = _connect(*arguments, **options)
    with contextlib.suppress(sqlite3.DatabaseError):  # The caller is to find the damage.
        connection.execute("PRAGMA synchronous = OFF")
    return connection


class _Illiterate:
    def boxes(self, jpeg):
        return np.zeros((0, 4), np.float32)

    def rows(self, jpeg):
        return []


_no_ocr = dataclasses.replace(_real_ocr, load=lambda progress: _Illiterate())


def read_text_on_screen(really):
    """Each survey of frames would load the OCR's networks and run them on every frame."""
    encoders.OCR = _real_ocr if really else _no_ocr


def brief_and_check(by_default):
    """A test that counts a script's calls, frames and steps would otherwise count these two's as well."""
    if Settings.model_fields["check"].default is not by_default:
        for name in ("briefing", "check"):
            Settings.model_fields[name].default = by_default
        Settings.model_rebuild(force=True)
