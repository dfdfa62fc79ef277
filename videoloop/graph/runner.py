"""Starting and continuing a run, for the Python functions and the command line alike."""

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
from langgraph.runtime import RunControl
from langgraph.types import Command

from videoloop.collection.create import check_folder, create_folder_run, is_a_folder
from videoloop.errors import InputError, RunFailed, VideoLoopError, explain
from videoloop.events import Started
from videoloop.graph.build import wire
from videoloop.graph.checkpoints import CHECKPOINTS, open_checkpoints
from videoloop.models.factory import choose_models, name_models
from videoloop.result import Result
from videoloop.runs.access import PathLike
from videoloop.runs.config import AppConfig
from videoloop.runs.create import check_can_fill, create_run
from videoloop.runs.hooks import Hooks
from videoloop.runs.request import Request
from videoloop.runs.servers import named_servers, seal_servers
from videoloop.runs.sources import reopen_video
from videoloop.runs.store import Run, RunRecord
from videoloop.schema import GivenSchema, as_instance, is_same_schema
from videoloop.settings import Settings
from videoloop.steering import Pause, Reply, RunPaused
from videoloop.utils.redaction import redact

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Runner:
    config: AppConfig
    hooks: Hooks = field(default_factory=Hooks)
    checkpointer: BaseCheckpointSaver[Any] | None = None
    control: RunControl = field(default_factory=RunControl)
    consult: Callable[[Pause], Reply | None] = lambda pause: None
    """Asked at each pause. Without a reply the run stays paused, and `RunPaused` is raised."""

    def start(
        self, request: Request, settings: Settings, run_id: str | None, parent: Run | None = None
    ) -> Result:
        """`parent` is the folder's run that wants this one."""
        run = self.config.home.new_run() if run_id is None else self.config.home.run(run_id)
        hooks = replace(self.hooks, raise_if_stopped=self._raise_if_cancelled)
        is_folder = not parent and is_a_folder(request.video)
        create = create_folder_run if is_folder else functools.partial(create_run, parent=parent)
        with create(run, request, settings, self.config, hooks, self._own_checkpointer):
            return self._drive(run, run.record(), fresh=True)

    def resume(
        self,
        run_id: str,
        overrides: Settings,
        video: PathLike | None,
        reply: Reply | None = None,
        step: int | None = None,
        schema: GivenSchema | None = None,
        parent: Run | None = None,
    ) -> Result:
        """`step` is the one whose pause `reply` is meant for. A `schema` must be the run's own."""
        run = self.config.home.run(run_id)
        run.check_exists()  # Before the lock, which would create the folder of a run that does not exist.
        with run.locked():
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
            record = self._amended(run, overrides, video, parent)
            seal_servers(run, record.servers)
            run.save(record)
            return self._drive(run, record, fresh=False, reply=reply)

    @property
    def _own_checkpointer(self) -> list[str]:
        return [] if self.checkpointer is None else ["checkpointer"]

    def _amended(
        self, run: Run, overrides: Settings, video: PathLike | None, parent: Run | None
    ) -> RunRecord:
        record = run.record()
        config, stored = self.config, record.settings
        if "graph" in record.app_objects:
            raise InputError(
                "This run belongs to an app's graph. Continue its thread with invoke(None, config), "
                "or with a Command if it is paused."
            )
        if "mode" in overrides.model_fields_set and overrides.mode != stored.mode:
            raise InputError(f"A run keeps its mode, and this one's is {stored.mode}.")
        passed = [*config.own_models, *self._own_checkpointer]
        for name in record.app_objects:
            if name not in passed and not getattr(overrides, name, None):
                raise InputError(
                    f"This run used an app's own {name}. Resume it from Python, passing {name}= again."
                )
        settings = name_models(stored.overridden_by(overrides), config.model, config.memory_model)
        known = named_servers(parent or run, settings, config.base_url)
        settings, servers = choose_models(settings, config.model, config.memory_model, config.base_url, known)
        check_can_fill(record.output_schema, settings)
        moved = (
            config.access.video_file(video, stored.language, config.home, self.hooks.progress)
            if video
            else record.video
        )
        record = record.model_copy(
            update={"settings": settings, "servers": servers, "video": moved, "app_objects": passed}
        )
        if record.is_folder:
            check_folder(record.video, "Resume with --video and the folder's new path.")
        else:
            reopen_video(record, config.home)
        return record

    def _drive(self, run: Run, record: RunRecord, *, fresh: bool, reply: Reply | None = None) -> Result:
        model = self.config.main_model(record.settings)
        self.hooks.listen(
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
            raise RunFailed("The run was stopped.", run.id) from None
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

    def _typed(self, result: Result) -> Result:
        return result.model_copy(update={"output": as_instance(result.output, self.config.output_class)})

    def _raise_if_cancelled(self) -> None:
        if self.control.drain_reason:
            raise VideoLoopError("The call was cancelled before its run began.")

    def _before_request(self, has_paid: bool) -> None:
        """A stopped run finishes a node only to keep what that node has paid for."""
        self.hooks.before_request(has_paid)
        if self.control.drain_reason and not has_paid:
            raise GraphDrained

    def _invoke(self, run: Run, record: RunRecord, fresh: bool, reply: Reply | None) -> Result | Pause:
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
            # The record has the servers. The run is this one, whatever the state says: folders get renamed.
            config = replace(self.config, base_url=None)
            hooks = replace(self.hooks, before_request=self._before_request)
            wire_graph: Callable[..., Pregel[Any, Any, Any, Any]] = wire
            if record.is_folder:
                from videoloop.graph.folder import wire_folder  # It imports this module, to run each video.

                wire_graph = functools.partial(wire_folder, videos_checkpointer=own)
            graph = wire_graph(config, hooks, lambda which: contextlib.nullcontext(run), checkpointer)
            # Only "sync" keeps every finished node through a hard kill.
            output = graph.invoke(
                request, thread, context=record.settings, durability="sync", control=self.control
            )
        if interrupts := output.get("__interrupt__"):
            return Pause.model_validate(interrupts[0].value)
        return Result.model_validate(output)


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
