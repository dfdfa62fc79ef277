"""act: run the chosen tool, once a person has approved if the settings say so, and file its result."""

import json
from collections import Counter
from dataclasses import replace

from videoloop.memory.filesystem import ACTION, OBSERVATION, Folder
from videoloop.memory.manifest import Manifest, Record
from videoloop.memory.steps import Step
from videoloop.models.actions import ACTIONS, Action, Analyze, Answer, Execute, Transcribe
from videoloop.nodes.approval import Refused, await_approval
from videoloop.nodes.context import Session
from videoloop.sandbox import SandboxUnavailable
from videoloop.state import State
from videoloop.steering import Pause
from videoloop.tools.analyze import analyze
from videoloop.tools.answer import answer, check_groundwork
from videoloop.tools.base import Observation, Unworkable
from videoloop.tools.execute import execute
from videoloop.tools.transcribe import transcribe
from videoloop.utils.text import excerpt, one_line


def act(state: State, session: Session) -> State:
    chosen = state["action"]
    assert chosen is not None
    action = ACTIONS[chosen["tool"]](thought=chosen["thought"], **chosen["arguments"])
    number = state["steps"] + 1
    folder = session.filesystem.new_folder("steps", number)
    update = State()
    try:
        observation = _run_tool(action, number, state, session, folder)
    except Refused as refusal:
        observation, update = refusal.observation(), refusal.remembered(state)
    except Unworkable as reason:
        observation = Observation(str(reason), f"{action.tool} failed: {excerpt(one_line(str(reason)), 150)}")

    taken = {**chosen, "summary": observation.summary, "coverage": observation.coverage.model_dump()}
    folder.write(ACTION, json.dumps(taken, ensure_ascii=False, indent=1))
    artifact = folder.write(OBSERVATION, observation.text)
    step = Step(number=number, observation=observation.text, artifact=artifact, **chosen)
    record = Record(
        step=number, tool=action.tool, summary=observation.summary, artifact=artifact, times=observation.times
    )
    update |= State(
        steps=number,
        action=None,
        artifacts=[*state["artifacts"], folder.name],
        manifest=Manifest(**state["manifest"]).with_record(record).model_dump(mode="json"),
        window=[step.model_dump() for step in session.window(step)],
        coverage=(session.own_coverage | observation.coverage).model_dump(mode="json"),
        tools_used=dict(Counter(state["tools_used"]) + Counter([action.tool])),
        workspace=observation.workspace or state["workspace"],
        telling_frames=[
            {"path": image.path, "label": image.label, "time": image.time} for image in observation.telling
        ],
    )
    if verdict := observation.verdict:
        update |= State(status="answered", answer=verdict.answer, choice=verdict.choice)
        update["evidence"] = [cited.model_dump() for cited in verdict.evidence]
    return update


def _run_tool(action: Action, number: int, state: State, session: Session, folder: Folder) -> Observation:
    bench = session.workbench(folder)
    match action:
        case Analyze():
            # Distinct sampling avoids frames already seen, but earlier questions looked for other things.
            coverage = bench.coverage.model_copy(update={"frames": session.own_coverage.frames})
            return analyze(action, replace(bench, coverage=coverage), session.roles.analyst)
        case Transcribe():
            return transcribe(action, bench)
        case Execute():
            if isinstance(session.sandbox, SandboxUnavailable):
                raise Unworkable("Code cannot be run on this machine.")
            pause = Pause(before="execute", step=number, thought=action.thought, code=action.code)
            await_approval(pause, state, session)
            return execute(action, bench, session.sandbox)
        case Answer():
            if session.settings.require_groundwork:
                check_groundwork(Counter(state["tools_used"]), bench)
            accepted = answer(action, bench)
            pause = Pause(before="answer", step=number, thought=action.thought, **vars(accepted.verdict))
            await_approval(pause, state, session)
            return accepted
