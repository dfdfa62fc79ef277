"""Ask a question about a video hours long and get an answer with the moments that prove it."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from videoloop import events
    from videoloop.api import aask, aresume, ask, astream, resume, stream
    from videoloop.errors import RunFailed
    from videoloop.exports.writing import export
    from videoloop.graph.serving import build_folder_graph, build_graph
    from videoloop.integrations.langchain import VideoToolkit, video_tool
    from videoloop.result import Result
    from videoloop.search_api import build_index, search, transcribe
    from videoloop.settings import Settings
    from videoloop.steering import RunPaused
    from videoloop.tables.api import table

__all__ = [
    "Result",
    "RunFailed",
    "RunPaused",
    "Settings",
    "VideoToolkit",
    "aask",
    "aresume",
    "ask",
    "astream",
    "build_folder_graph",
    "build_graph",
    "build_index",
    "events",
    "export",
    "resume",
    "search",
    "stream",
    "table",
    "transcribe",
    "video_tool",
]

_MODULES = {
    "Result": "result",
    "RunFailed": "errors",
    "RunPaused": "steering",
    "Settings": "settings",
    "VideoToolkit": "integrations.langchain",
    "aask": "api",
    "aresume": "api",
    "ask": "api",
    "astream": "api",
    "build_folder_graph": "graph.serving",
    "build_graph": "graph.serving",
    "build_index": "search_api",
    "export": "exports.writing",
    "resume": "api",
    "search": "search_api",
    "stream": "api",
    "table": "tables.api",
    "transcribe": "search_api",
    "video_tool": "integrations.langchain",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Imports on first use, so that `videoloop --help` does not wait for LangGraph."""
        if name == "events":
            return importlib.import_module(f"{__name__}.events")
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
