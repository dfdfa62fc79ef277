"""The tools with which another agent has VideoLoop's own model answer a question."""

import json
from dataclasses import replace
from itertools import islice
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

from videoloop.control import Control
from videoloop.errors import InputError, VideoLoopError
from videoloop.integrations.base import (
    AgentTool,
    EndArgument,
    Given,
    StartArgument,
    ToolArguments,
    ToolReply,
)
from videoloop.integrations.frames import EvidenceFrame, evidence_frames
from videoloop.integrations.service import Service
from videoloop.integrations.wording import describe_result
from videoloop.result import Result
from videoloop.runs.reader import standing
from videoloop.runs.request import Request
from videoloop.runs.store import Run
from videoloop.utils.text import excerpt

MAX_RUNS = 20


def _as_text(given: Any) -> Any:
    return json.dumps(given) if isinstance(given, dict) else given


class Question(ToolArguments):
    video: str = Field(description="A video or audio file, or a folder of them: its path, or its name.")
    question: str = Field(description="One specific question. Unless it follows a run, it must stand alone.")
    options: list[str] = Field([], description="The choices, if the question is multiple-choice.")
    subtitles: str | None = Field(None, description="A subtitle file. Leave it out to have the words found.")
    follow: str | None = Field(
        None, description="For a follow-up: the run id of an earlier answer, whose findings are then reused."
    )
    start: StartArgument = None
    end: EndArgument = None
    # As text, because Gemini refuses a tool with an object argument whose properties are unknown.
    output_schema: Annotated[str | None, BeforeValidator(_as_text)] = Field(
        None, description="A JSON Schema, as JSON text. The reply's output is then the answer in that shape."
    )
    fresh: bool = Field(False, description="Investigate again, though this was already asked and answered.")


class WhichRun(ToolArguments):
    run_id: str


class AnswerReply(Result):
    frames: list[EvidenceFrame] = Field(description="Of the first cited moments. show_frames displays them.")


class RunLine(BaseModel):
    run_id: str
    video: str
    question: str
    status: str
    steps: int


class Runs(BaseModel):
    runs: list[RunLine]


def ask_video(given: Question, service: Service, control: Control) -> ToolReply:
    checked = {
        "video": service.finder.video(given.video),
        "subtitles": given.subtitles and service.finder.file(given.subtitles),
        "follow": given.follow and service.run(given.follow, "Give the run id of one of its answers.").id,
    }
    result = service.ask(Request.checked(dict(given) | checked), control, fresh=given.fresh)
    return ToolReply(describe_result(result), result)


def resume_run(given: WhichRun, service: Service, control: Control) -> ToolReply:
    result = service.resume(given.run_id, control)
    return ToolReply(describe_result(result), result)


def show_frames(given: WhichRun, service: Service, control: Control) -> ToolReply:
    if (result := service.run(given.run_id).status().result) is None:
        raise InputError(f"Run {given.run_id} has no answer yet. Continue it with resume_run.")
    frames = [frame.shown(result) for frame in evidence_frames(result, service.library.home)]
    return ToolReply("" if frames else "The answer has no frames.", frames=frames)


def list_runs(given: ToolArguments, service: Service, control: Control) -> ToolReply:
    runs = Runs(runs=list(map(_run_line, islice(service.runs(), MAX_RUNS))))
    return ToolReply(runs.model_dump_json(indent=2), runs)


def _run_line(run: Run) -> RunLine:
    record = run.record()
    try:
        status = run.status()
        state, steps = standing(run, status), status.steps
    except (VideoLoopError, OSError):  # resume_run names the file.
        state, steps = "damaged", 0
    return RunLine(
        run_id=run.id,
        video=record.url or str(record.video),
        question=excerpt(record.question, 200),
        status=state,
        steps=steps,
    )


def with_frames(tool: AgentTool[Given]) -> AgentTool[Given]:
    """The same tool, whose answer comes with a frame of each of its first moments."""

    def run(given: Given, service: Service, control: Control) -> ToolReply:
        reply = tool.run(given, service, control)
        result = reply.data
        assert isinstance(result, Result)
        frames = evidence_frames(result, service.library.home)
        return ToolReply(
            reply.text, AnswerReply(**dict(result), frames=frames), [f.shown(result) for f in frames]
        )

    description = f"{tool.description} If the reply has no images, show_frames displays its frames."
    return replace(tool, description=description, run=run, output=AnswerReply)


ASK_VIDEO = AgentTool(
    "ask_video",
    "Answer a question about a video, even one hours long, or a folder, with the moments that prove it. "
    "It looks at frames and reads what is said, which can take minutes. After a failure or a "
    "timeout, repeat the call with the same arguments: it continues where it stopped. {model}{scope}",
    Question,
    ask_video,
    Result,
    read_only=False,
)
RESUME_RUN = AgentTool(
    "resume_run",
    "Continue a run that timed out, was cancelled or failed. A finished run gives its answer again.",
    WhichRun,
    resume_run,
    Result,
    read_only=False,
)
# Several clients discard the images of any reply that has structured content, so this has no output.
SHOW_FRAMES = AgentTool(
    "show_frames",
    "Display a frame of each moment that a finished run cites. It calls no model.",
    WhichRun,
    show_frames,
)
LIST_RUNS = AgentTool(
    "list_runs",
    "List this server's latest runs, newest first, to find one to resume or follow.",
    ToolArguments,
    list_runs,
    Runs,
)
