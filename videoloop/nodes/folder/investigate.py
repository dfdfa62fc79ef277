"""investigate: take the next videos' ordinary runs, side by side, to their ends or to a pause."""

import functools
import threading
from concurrent import futures
from contextlib import suppress
from dataclasses import replace

from videoloop.errors import InputError, RunFailed, VideoLoopError
from videoloop.events import Decided, Event, Opened, Started, StepFinished
from videoloop.models.chat.client import Blocked
from videoloop.models.folder import Investigation
from videoloop.models.limits import has_local_model
from videoloop.nodes.folder.budget import limit_reached, share_of_limits, videos_at_once
from videoloop.nodes.folder.context import FolderContext, VideoJob
from videoloop.nodes.folder.state import FolderState
from videoloop.runs.create import Origin, check_folder
from videoloop.runs.follow_up import Earlier
from videoloop.runs.library import Library
from videoloop.runs.request import Request
from videoloop.runs.store import Run
from videoloop.settings import Settings
from videoloop.steering import Pause, Reply, RunPaused
from videoloop.usage import Usage
from videoloop.utils.text import LATEST_TIME
from videoloop.utils.threads import in_background


def investigate(state: FolderState, context: FolderContext) -> None:
    # Or an unplugged disk would pass for so many broken files.
    check_folder(context.record.video, context.library.access, chosen=context.record.chosen)
    _Round(state, context).run()
    if state.waiting and (limit := limit_reached(state)):
        begun = [one for one in state.investigations if one.has_ended or one.has_begun]
        state.investigations, state.limit_reached = begun, limit


class _Round:
    """To whoever watches there is one run, with one count of steps and one bill."""

    def __init__(self, state: FolderState, context: FolderContext) -> None:
        self._state, self._context = state, context
        self._control = context.control.part(context.control.listen)
        self._lock = threading.Lock()
        self._members = state.waiting[: 1 if self._takes_turns() else videos_at_once(state)]
        self._seconds_before = [one.usage.seconds for one in self._members]
        self._overlap_before = state.overlap

    def run(self) -> None:
        state, (first, *others) = self._state, self._members
        for one in self._members:
            self._count(one)
        reply, state.pause, state.reply = self._reply_for(first), None, None
        work = functools.partial(self._investigate, share_of_limits(state, self._members))
        running = [in_background(functools.partial(work, one, None)) for one in others]
        try:
            try:
                pause = work(first, reply)
            except VideoLoopError:  # The others go on, or what they have under way would be paid for twice.
                futures.wait(running)
                raise
            futures.wait(running)
        finally:
            self._control.stop()
            futures.wait(running)
        for other in running:
            other.result()  # One that has paused does so again when it comes first.
        if pause:
            shown = {"step": self._step(first, pause.step), "video": self._context.path_of(first.number)}
            state.pause = pause.model_copy(update=shown)

    def _takes_turns(self) -> bool:
        """A local model makes one reply at a time, and so does a person."""
        with suppress(InputError):
            if self._child(self._state.waiting[0]).status().pause:
                return True
        return has_local_model(self._context.settings, self._context.servers)

    def _investigate(self, settings: Settings, current: Investigation, reply: Reply | None) -> Pause | None:
        state, context, child = self._state, self._context, self._child(current)
        name, library = state.video(current.number).name, context.library
        if child.exists() and library.access.permitted_run(child.id, library.home).is_running():
            raise VideoLoopError(f"Run {child.id}, about {name}, is running in another process.")
        origin = Origin(parent=context.run, hints=state.hint_texts)
        control = self._control.part(functools.partial(self._pass_on, current))
        try:
            request = _request(current, state, context)
            job = VideoJob(child, request, settings, reply, _for_video(context), control, origin)
            current.result = context.run_video(job)
        except RunPaused as paused:
            return paused.pause
        except InputError as error:
            current.error = str(error)
        except RunFailed as failure:
            control.check()
            # A fault of the provider or of this machine would befall the other videos too.
            if not isinstance(failure.__context__, InputError | Blocked):
                raise VideoLoopError(f"{name}: {failure}") from None
            current.error = str(failure)
        finally:
            self._count(current)
        with self._lock:
            context.save_status()
            if current.error:
                context.notify(f"{name} failed, and the rest go on. {current.error}")
        return None

    def _child(self, one: Investigation) -> Run:
        return self._context.library.home.run(one.run_id)

    def _step(self, one: Investigation, own_step: int) -> int:
        return self._state.steps - one.steps + own_step

    def _count(self, one: Investigation) -> None:
        """The video's run knows best what it has spent, since it outlives a kill."""
        with suppress(InputError), self._lock:
            status = self._child(one).status()
            # Native mode's one pass counts as a step, or the step limit would let it open every video.
            self._record(one, max(status.steps, int(bool(status.result))), status.usage)

    def _record(self, one: Investigation, steps: int, usage: Usage) -> None:
        one.steps, one.usage = steps, usage
        worked = [
            now.usage.seconds - then for now, then in zip(self._members, self._seconds_before, strict=True)
        ]
        self._state.overlap = self._overlap_before + sum(worked) - max(worked)

    def _pass_on(self, current: Investigation, event: Event) -> None:
        state, context = self._state, self._context
        video = str(context.path_of(current.number))
        with self._lock:
            match event:
                case Started():
                    current.has_begun = True
                    context.save_status()
                    event = Opened(video, current.run_id)
                case Decided():
                    event = replace(event, step=self._step(current, event.step))
                case StepFinished():
                    self._record(current, event.step, event.usage)
                    context.save_status()
                    event = replace(event, step=state.steps, usage=state.usage)
            context.control.listen(replace(event, video=video))

    def _reply_for(self, first: Investigation) -> Reply | None:
        """After a kill this node runs again, and its reply must not reach a later pause."""
        state = self._state
        if not (state.reply and state.pause and (pause := self._child(first).status().pause)):
            return None
        return state.reply if self._step(first, pause.step) == state.pause.step else None


def _for_video(context: FolderContext) -> Library:
    access = context.library.access
    if access.folders is not None:  # The question's images were checked when they were copied here.
        access = replace(access, folders=[*access.folders, (context.run.path / "inputs").resolve()])
    return replace(context.library, access=access, output_class=None)


def _request(current: Investigation, state: FolderState, context: FolderContext) -> Request:
    record = context.record
    start, end = record.bounds or (None, None)
    return Request.checked(
        {
            "video": context.path_of(current.number),
            "question": current.question,
            # A policy that plans weighs the options once it has every video's findings.
            "options": [] if state.settings.model_plans else record.options,
            "images": [context.filesystem.locate(path) for path in record.images],
            "follow": _followed(current, state, context),
            "start": start,
            "end": None if end == LATEST_TIME else end,
        }
    )


def _followed(current: Investigation, state: FolderState, context: FolderContext) -> str | None:
    """A video that is opened again starts from its last run's memory, if that can be had."""
    listed = state.video(current.number)
    again = [one.run_id for one in state.ended if one.number == current.number and one.result]
    if run_id := again[-1] if again else listed.earlier_run:
        with suppress(InputError):
            video = context.index.library.open(context.path_of(current.number), context.control.progress)
            Earlier.open(run_id, state.settings, context.library).check_video(video)
            return run_id
    return None
