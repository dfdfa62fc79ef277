"""Calls to Linux that the standard library does not wrap."""

import ctypes
import os


def call(function: str, *arguments: int | bytes | None) -> int:
    """Calls a function of the C library, and raises as `os` would."""
    words = [ctypes.c_long(argument) if isinstance(argument, int) else argument for argument in arguments]
    result: int = getattr(ctypes.CDLL(None, use_errno=True), function)(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def prctl(option: int, value: int) -> None:
    call("prctl", option, value, 0, 0, 0)
