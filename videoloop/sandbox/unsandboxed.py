"""A clean environment and the limits, with no isolation: the code can do all that the user can."""

from videoloop.sandbox.base import Sandbox
from videoloop.sandbox.stage import Stage


class Unsandboxed(Sandbox):
    name = "unsandboxed"

    def wrap(self, stage: Stage) -> list[str]:
        return stage.command
