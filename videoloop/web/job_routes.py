"""Starting, watching and stopping slow work. These run on the event loop, which owns the queue."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from videoloop.errors import InputError
from videoloop.runs.request import Request as RunRequest
from videoloop.runs.store import Home
from videoloop.steering import Reply
from videoloop.web.catalog import NotFound, id_of, named
from videoloop.web.jobs import Job, Question, Resumption
from videoloop.web.replies import body_of, reply, site_of
from videoloop.web.run_views import frames_under_way, permitted_run


async def jobs(request: Request) -> Response:
    site = site_of(request)
    waiting = dict.fromkeys((job.lane for job in site.queue.jobs.values()), 0)
    shown: list[dict[str, Any]] = []
    for job in site.queue.jobs.values():
        fields: dict[str, Any] = {"id": job.id, "lane": job.lane, "state": job.state, "video": job.video}
        if job.state != "queued" or job.lane == "question":  # Thousands of videos may wait to be indexed.
            own, *opened = _doing(job, site.library.home)
            fields |= job.model_dump(exclude={"path", "resumption"}) | own | {"opened": opened}
        shown.append({**fields, "ahead": waiting[job.lane]})
        waiting[job.lane] += job.is_active
    return reply({"jobs": shown, "queue": site.queue.id})


def _doing(job: Job, home: Home) -> Iterator[dict[str, Any]]:
    """The job's own work, and then that of each video that it has open."""
    videos = home.run(job.id).status().videos if len(job.doing) > 1 else []
    for name, doing in list(job.doing.items()):
        if not name or any(one.run_id == doing.run_id and one.status == "opened" for one in videos):
            video, run_id = Path(name or job.path), job.is_active and doing.decided and doing.run_id
            frames = frames_under_way(home.run(run_id), video) if run_id else []
            yield {**doing.model_dump(), "video": named(video), "frames": frames}


async def ask(request: Request) -> Response:
    site, asked = site_of(request), await body_of(request, Question)
    path = await run_in_threadpool(site.catalog.path, request.path_params["id"])
    site.library.access.permitted(path)  # The queue could not store a name that is not UTF-8.
    RunRequest.checked({"video": path, **asked.model_dump()})
    if asked.follow is not None:
        permitted_run(site.library, asked.follow)
    job = Job(id=site.library.home.new_run().id, lane="question", path=path, asked=asked)
    site.queue.add(job)
    return reply({"id": job.id}, 202)


async def resume(request: Request) -> Response:
    site, resumption = site_of(request), await body_of(request, Resumption)
    run = permitted_run(site.library, request.path_params["id"])
    Reply.of(resumption.approve, resumption.hint)
    if (earlier := site.queue.jobs.get(run.id)) and earlier.is_active:
        raise InputError("This run is already under way.")
    site.queue.add(Job(id=run.id, lane="question", path=run.record().video, resumption=resumption))
    return reply({"id": run.id}, 202)


class _Preparation(BaseModel, extra="forbid"):
    lane: Literal["index", "transcribe"]
    ids: list[str]
    """Of videos or folders."""


async def prepare(request: Request) -> Response:
    site, wanted = site_of(request), await body_of(request, _Preparation)

    def wanted_jobs() -> list[Job]:
        paths = (path for one in wanted.ids for path in site.library.files_at(site.catalog.path(one)))
        readable = filter(site.library.access.permits, paths)
        return [Job(id=f"{wanted.lane}-{id_of(path)}", lane=wanted.lane, path=path) for path in readable]

    site.queue.add(*await run_in_threadpool(wanted_jobs))
    return reply({}, 202)


class _Chosen(BaseModel, extra="forbid"):
    ids: list[str]


async def stop(request: Request) -> Response:
    """A job that has just ended is passed over."""
    queue, chosen = site_of(request).queue, await body_of(request, _Chosen)
    queue.stop(*(queue.jobs[one] for one in set(chosen.ids) if one in queue.jobs))
    return reply({})


async def retry(request: Request) -> Response:
    site_of(request).queue.retry(_job(request))
    return reply({}, 202)


async def dismiss(request: Request) -> Response:
    site_of(request).queue.dismiss(_job(request))
    return reply({})


def _job(request: Request) -> Job:
    if (job := site_of(request).queue.jobs.get(request.path_params["id"])) is None:
        raise NotFound("That work has already ended.")
    return job


ROUTES = [
    Route("/jobs", jobs),
    Route("/jobs", prepare, methods=["POST"]),
    Route("/jobs/stop", stop, methods=["POST"]),
    Route("/jobs/{id}/retry", retry, methods=["POST"]),
    Route("/jobs/{id}", dismiss, methods=["DELETE"]),
    Route("/videos/{id}/questions", ask, methods=["POST"]),
    Route("/runs/{id}/resume", resume, methods=["POST"]),
]
