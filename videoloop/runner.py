"""Starting and continuing a run, for the Python functions and the command line alike."""

import contextlib
import contextvars
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.runtime import RunControl

from videoloop.errors import InputError, RunFailed, VideoLoopError, explain
from videoloop.events import Started
from videoloop.graph.checkpoints import open_checkpoints
from videoloop.graph.host import Host, PathLike
from videoloop.graph.intake import reopen_video, take_in
from videoloop.graph.wiring import wire
from videoloop.models.casting import choose_models
from videoloop.models.chat.providers import model_name
from videoloop.redaction import redact
from videoloop.request import Request
from videoloop.result import Result
from videoloop.runs import Run, RunRecord
from videoloop.settings import Settings


@dataclass(frozen=True)
class Runner:
    host: Host
    checkpointer: BaseCheckpointSaver[Any] | None = None
    control: RunControl = field(default_factory=RunControl)

    def start(self, request: Request, settings: Settings, run_id: str | None) -> Result:
        run = self.host.home.new_run() if run_id is None else self.host.home.run(run_id)
        with _refusing_on_disk_errors():
            intake = take_in(request, settings, self.host, app_checkpointer=self.checkpointer is not None)
            with run.locked():
                intake.save(run)
                return self._drive(run, intake.record, fresh=True)

    def resume(self, run_id: str, overrides: Settings, video: PathLike | None) -> Result:
        run = self.host.home.run(run_id)
        run.check_exists()  # Before the lock, which would create the folder of a run that does not exist.
        with _refusing_on_disk_errors(), run.locked():
            if result := run.status().result:
                return result
            record = self._amended(run.record(), overrides, video)
            run.save(record)
            return self._drive(run, record, fresh=False)

    def _amended(self, record: RunRecord, overrides: Settings, video: PathLike | None) -> RunRecord:
        host, stored = self.host, record.settings
        if "mode" in overrides.model_fields_set and overrides.mode != stored.mode:
            raise InputError(f"A run keeps its mode, and this one's is {stored.mode}.")
        objects = {"model": host.model, "memory_model": host.memory_model, "checkpointer": self.checkpointer}
        for name in record.app_objects:
            if objects[name] is None and not getattr(overrides, name, None):
                raise InputError(
                    f"This run used an app's own {name}. Resume it from Python, passing {name}= again."
                )
        settings = stored.overridden_by(overrides)
        # One provider's server must not be sent another's key.
        base_url = host.base_url or (record.base_url if settings.providers <= stored.providers else None)
        record = record.model_copy(
            update={
                "settings": choose_models(settings, host.model, host.memory_model, base_url),
                "base_url": base_url,
                "video": host.permitted(video) if video else record.video,
                "app_objects": [name for name, given in objects.items() if given is not None],
            }
        )
        reopen_video(record, host)
        return record

    def _drive(self, run: Run, record: RunRecord, *, fresh: bool) -> Result:
        host = replace(self.host, run=run, base_url=record.base_url)
        model = model_name(host.model) if host.model else str(record.settings.model)
        host.listen(Started(run.id, model, record.base_url, run.status().steps))
        # Inside an app's tool, the graph would otherwise inherit that app's limits, thread and stream.
        context = contextvars.copy_context()
        context.run(var_child_runnable_config.set, None)
        try:
            return context.run(self._invoke, host, run, record, fresh)
        except RunFailed:
            raise
        except VideoLoopError as error:
            raise RunFailed(str(error), run.id) from None
        except (OSError, sqlite3.OperationalError) as error:
            raise RunFailed(f"{error}. Check that the disk of {run.path} has room.", run.id) from error
        except Exception as error:
            raise RunFailed(redact(f"{type(error).__name__}: {explain(error)}"), run.id) from error

    def _invoke(self, host: Host, run: Run, record: RunRecord, fresh: bool) -> Result:
        own = self.checkpointer
        with open_checkpoints(run.path) if own is None else contextlib.nullcontext(own) as checkpointer:
            # A run's own file needs no name for its one thread, so its folder can be renamed.
            config = RunnableConfig(configurable={"thread_id": "run" if own is None else run.id})
            begun = not fresh and checkpointer.get_tuple(config) is not None
            request: Any = None if begun else {"video": str(record.video), "question": record.question}
            # Only "sync" keeps every finished node through a hard kill.
            output = wire(host, checkpointer).invoke(
                request, config, context=record.settings, durability="sync", control=self.control
            )
        return Result.model_validate(output)


@contextlib.contextmanager
def _refusing_on_disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise VideoLoopError(f"A file could not be read or written: {error}") from error
