"""Runs model-written Python away from the user's files, keys, processes and network."""

from videoloop.sandbox.base import Sandbox
from videoloop.sandbox.discovery import SandboxUnavailable, find_sandbox
from videoloop.sandbox.job import Job, Limits, Outcome
from videoloop.sandbox.workspace import remove_workspace, workspace_files

__all__ = [
    "Job",
    "Limits",
    "Outcome",
    "Sandbox",
    "SandboxUnavailable",
    "find_sandbox",
    "remove_workspace",
    "workspace_files",
]
