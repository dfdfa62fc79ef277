"""Runs model-written Python away from the user's files, keys, processes and network."""

from videoloop.sandbox.base import Sandbox
from videoloop.sandbox.discovery import SandboxUnavailable, find_sandbox
from videoloop.sandbox.job import Job, JobResult, Limits
from videoloop.sandbox.workspace import remove_workspace, workspace_files

__all__ = [
    "Job",
    "JobResult",
    "Limits",
    "Sandbox",
    "SandboxUnavailable",
    "find_sandbox",
    "remove_workspace",
    "workspace_files",
]
