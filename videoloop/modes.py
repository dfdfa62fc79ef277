"""The method and its ablations. Apart from `settings`, so that `--help` lists them without Pydantic."""

from typing import NamedTuple


class ModeSpec(NamedTuple):
    has_memory: bool = False
    """An orchestrator rewrites working memory after each step."""
    reads_files: bool = False
    """Earlier steps' files can be searched by the orchestrator and read by code."""
    keeps_all_steps: bool = False
    """The policy sees every step, and not only the latest few."""
    single_pass: bool = False
    """There are no steps: one call sees evenly spread frames and the transcript."""


MODES = {
    "full": ModeSpec(has_memory=True, reads_files=True),
    "no-filesystem": ModeSpec(has_memory=True),
    "append-only": ModeSpec(reads_files=True, keeps_all_steps=True),
    "native": ModeSpec(single_pass=True),
}

SWITCHED_OFF = {"no-briefing": "briefing", "no-check": "check"}
"""An evaluation's further modes: `full` without one setting."""
