"""What the policy can do. To add a tool, give it a file and list it here."""

from typing import Any

from videoloop.memory.steps import BRIEFING
from videoloop.tools.analyze import ANALYZE
from videoloop.tools.answer import ANSWER
from videoloop.tools.base import Tool
from videoloop.tools.execute import EXECUTE
from videoloop.tools.scan import SCAN
from videoloop.tools.search import SEARCH
from videoloop.tools.transcribe import TRANSCRIBE

TOOLS: list[Tool[Any]] = [ANALYZE, TRANSCRIBE, SEARCH, SCAN, EXECUTE, ANSWER]


def returns_speech(name: str) -> bool:
    return name == BRIEFING or any(tool.returns_speech for tool in TOOLS if tool.name == name)
