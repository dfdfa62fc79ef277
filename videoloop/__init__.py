"""Ask a question about a video hours long and get an answer with the moments that prove it."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from videoloop.api import aask, ask, resume
    from videoloop.errors import RunFailed
    from videoloop.graph.wiring import build_graph
    from videoloop.result import Result
    from videoloop.settings import Settings

__all__ = ["Result", "RunFailed", "Settings", "aask", "ask", "build_graph", "resume"]

_MODULES = {
    "Result": "result",
    "RunFailed": "errors",
    "Settings": "settings",
    "aask": "api",
    "ask": "api",
    "build_graph": "graph.wiring",
    "resume": "api",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Imports on first use, so that `videoloop --help` does not wait for LangGraph."""
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
