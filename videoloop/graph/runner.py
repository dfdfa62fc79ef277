"""Starting and continuing a run, for every front end."""

import contextlib
import contextvars
import errno
import functools
import logging
import sqlite3
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.errors import GraphDrained
from langgraph.pregel import Pregel
from langgraph.types import Command

from videoloop.control import Control, Stopped
from videoloop.errors import InputError, RunFailed, VideoLoopError, explain
from videoloop.events import Started
from videoloop.graph.checkpoints import CHECKPOINTS, open_checkpoints
from videoloop.graph.folder import wire_folder
from videoloop.graph.node import Host
from videoloop.graph.video import wire_video
from videoloop.nodes.folder.context import VideoJob
from videoloop.outcome import StoredResult
from videoloop.result import Result
from videoloop.runs.access import PathLike, is_a_folder
from videoloop.runs.create import Origin, check_can_fill, check_folder, create_run
from videoloop.runs.library import Library
from videoloop.runs.request import ListRequest, Request
from videoloop.runs.servers import chosen_models, main_model, seal_servers
from videoloop.runs.sources import reopen_video
from videoloop.runs.store import Run, RunRecord
from videoloop.schema import GivenSchema, as_instance, is_same_schema
from videoloop.settings import Settings
from videoloop.steering import Pause, Reply, RunPaused
from videoloop.utils.redaction import redact

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Runner:
    """Its methods raise `RunFailed`, `RunPaused`, or `Stopped` if the control was."""

    library: Library
    control: Control = field(default_factory=Control)
    checkpointer: BaseCheckpointSaver[Any] | None = None
    consult: Callable[[Pause], Reply | None] = lambda pause: None
    """Asked at each pause. Without a reply the run stays paused."""
    origin: Origin = field(default_factory=Origin)

    def start(self, request: Request, run_id: str | None = None, settings: Settings | None = None) -> Result:
        """By default, with the library's settings."""
        library, origin = self.library, replace(self.origin, app_objects=self._own_checkpointer)
        run = library.home.new_run() if run_id is None else library.home.run(run_id)
        is_folder = isinstance(request, ListRequest) or (not origin.parent and is_a_folder(request.video))
        settings = settings or library.settings
        with create_run(run, request, settings, library, self.control, origin, is_folder=is_folder):
            return self._drive(run, run.record(), fresh=True)

    def resume(
        self,
        run_id: str,
        overrides: Settings | None = None,
        video: PathLike | None = None,
        reply: Reply | None = None,
        step: int | None = None,
        schema: GivenSchema | None = None,
    ) -> Result:
        """`step` is the one whose pause `reply` is meant for. A `schema` must be the run's own."""
        run = self.library.home.run(run_id)
        run.check_exists()  # Before the lock, which would create the folder of a run that does not exist.
        with run.locked(control=self.control):
            status = run.status()
            if schema is not None and not is_same_schema(schema, run.record().output_schema):
                raise InputError(
                    f"Run {run.id} was not asked with this schema, and keeps its own. "
                    "For another shape, ask a new question that follows it."
                )
            # LangGraph would keep the reply, and might apply it to an action that nobody has seen.
            if reply and not status.pause:
                raise InputError(f"Run {run.id} is not paused, so there is nothing to reply to.")
            if status.pause and step not in (None, status.pause.step):
                raise InputError(
                    f"Run {run.id} is paused at step {status.pause.step}, and not at step {step}."
                )
            if status.result:
                return self._typed(status.result)
            record = self._amended(run, overrides or self.library.settings, video)
            seal_servers(run, record.servers)
            run.save(record)
            return self._drive(run, record, fresh=False, reply=reply)

    @property
    def _own_checkpointer(self) -> list[str]:
        return [] if self.checkpointer is None else ["checkpointer"]

    def _amended(self, run: Run, overrides: Settings, video: PathLike | None) -> RunRecord:
        record = run.record()
        library, stored = self.library, record.settings
        if "graph" in record.app_objects:
            raise InputError(
                "This run belongs to an app's graph. Continue its thread with invoke(None, config), "
                "or with a Command if it is paused."
            )
        if "mode" in overrides.model_fields_set and overrides.mode != stored.mode:
            raise InputError(f"A run keeps its mode, and this one's is {stored.mode}.")
        passed = [*library.own_models, *self._own_checkpointer]
        for name in record.app_objects:
            if name not in passed and not getattr(overrides, name, None):
                raise InputError(
                    f"This run used an app's own {name}. Resume it from Python, passing {name}= again."
                )
        settings, servers = chosen_models(library, stored.overridden_by(overrides), self.origin.parent or run)
        check_can_fill(record.output_schema, settings)
        moved = (
            library.access.video_file(video, stored.language, library.home, self.control.progress)
            if video
            else record.video
        )
        record = record.model_copy(
            update={"settings": settings, "servers": servers, "video": moved, "app_objects": passed}
        )
        if record.is_folder:
            check_folder(
                record.video, library.access, "Resume with --video and the folder's new path.", record.chosen
            )
        else:
            reopen_video(record, library.home)
        return record

    def _drive(self, run: Run, record: RunRecord, *, fresh: bool, reply: Reply | None = None) -> Result:
        model = main_model(self.library, record.settings)
        self.control.listen(
            Started(run.id, model, record.servers.get(model.partition(":")[0]), run.status().steps)
        )
        log.info("Run %s is in %s, and asks %s about %s", run.id, run.path, model, record.title)
        # Inside an app's tool, the graph would otherwise inherit that app's limits, thread and stream.
        context = contextvars.copy_context()
        context.run(var_child_runnable_config.set, None)
        try:
            outcome = context.run(self._invoke, run, record, fresh, reply)
            while isinstance(outcome, Pause) and (reply := self.consult(outcome)):
                outcome = context.run(self._invoke, run, record, False, reply)
        except GraphDrained:
            raise Stopped from None
        except Exception as error:
            log.debug("Run %s failed.\n%s", run.id, redact("".join(traceback.format_exception(error))))
            message = redact(_describe(error, run))
            with contextlib.suppress(OSError):
                run.save(run.status().model_copy(update={"error": message}))
            raise RunFailed(message, run.id) from None if isinstance(error, VideoLoopError) else error
        if isinstance(outcome, Pause):
            waiting = "running code" if outcome.code is not None else "answering"
            raise RunPaused(f"The run is paused before {waiting}, and waits for a reply.", run.id, outcome)
        return self._typed(outcome)

    def _typed(self, result: StoredResult) -> Result:
        return Result(**dict(result, output=as_instance(result.output, self.library.output_class)))

    def _invoke(self, run: Run, record: RunRecord, fresh: bool, reply: Reply | None) -> StoredResult | Pause:
        own = self.checkpointer
        with open_checkpoints(run.path) if own is None else contextlib.nullcontext(own) as checkpointer:
            # A run's own file needs no name for its one thread, so its folder can be renamed.
            thread = RunnableConfig(configurable={"thread_id": "run" if own is None else run.id})
            begun = not fresh and checkpointer.get_tuple(thread) is not None
            if not begun and run.status().steps:
                place = run.path / CHECKPOINTS if own is None else "this checkpointer"
                raise VideoLoopError(
                    f"The run's checkpoints are missing from {place}. "
                    "Restore them, or pass the same checkpointer."
                )
            request: Any = None if begun else {"video": str(record.video), "question": record.question}
            if begun and reply:
                request = Command(resume=reply.model_dump())
            library = replace(self.library, base_url=None)  # The record has the servers.
            host = Host.of_one_run(library, self.control, run)
            graph: Pregel[Any, Any, Any, Any] = (
                wire_folder(host, checkpointer, functools.partial(run_video, checkpointer=own))
                if record.is_folder
                else wire_video(host, checkpointer)
            )
            # Only "sync" keeps every finished node through a hard kill.
            output = graph.invoke(request, thread, context=record.settings, durability="sync")
        if interrupts := output.get("__interrupt__"):
            return Pause.model_validate(interrupts[0].value)
        return StoredResult.model_validate(output)


def run_video(job: VideoJob, checkpointer: BaseCheckpointSaver[Any] | None = None) -> Result:
    """For a folder's run. Without a checkpointer, the video's run keeps its checkpoints in its own folder."""
    runner = Runner(job.library, job.control, checkpointer, origin=job.origin)
    if job.run.exists():
        return runner.resume(job.run.id, job.settings, job.request.video, job.reply)
    return runner.start(job.request, job.run.id, job.settings)


def _describe(error: Exception, run: Run) -> str:
    if isinstance(error, VideoLoopError):
        return str(error)
    if _may_be_a_full_disk(error):
        return f"{error}. Check that the disk of {run.path} has room."
    return f"{type(error).__name__}: {explain(error)}"


def _may_be_a_full_disk(error: Exception) -> bool:
    if isinstance(error, sqlite3.OperationalError):
        return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
