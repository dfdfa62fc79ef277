"""finalize: force an answer if there is none yet, and write the result."""

from dataclasses import replace

from videoloop.errors import VideoLoopError
from videoloop.memory.coverage import Coverage
from videoloop.models.actions import Answer
from videoloop.models.roles import PolicyInput
from videoloop.nodes.context import NodeContext
from videoloop.nodes.observe import situation
from videoloop.result import Result
from videoloop.state import State
from videoloop.tools.answer import judge
from videoloop.tools.base import ToolError, Verdict
from videoloop.tools.overview import overview

FORCED_ATTEMPTS = 3


def finalize(state: State, context: NodeContext) -> State:
    update, coverage = State(), context.coverage
    if not state["status"]:
        last_word = replace(situation(state, context), tools=["answer"], notice=state["limit_reached"] or "")
        one_pass = context.settings.mode == "native"
        if one_pass:
            folder = context.filesystem.new_folder("steps", 0)
            frames, transcript, coverage, warnings = overview(context.tool_context(folder))
            last_word = replace(last_word, frames=frames, transcript=transcript)
            update["artifacts"] = [*state["artifacts"], folder.name]
            update["warnings"] = [*state["warnings"], *warnings]
            for warning in warnings:
                context.notify(warning)
        verdict = _force_answer(last_word, coverage, context)
        update |= State(
            status="answered" if one_pass else "forced", answer=verdict.answer, choice=verdict.choice
        )
        update["evidence"] = [cited.model_dump() for cited in verdict.evidence]
        if context.settings.pause_before_answer:  # No step is left in which to act on a refusal.
            update["warnings"] = [*state["warnings"], "A forced answer is not held for approval."]

    unread = coverage.unread(context.video.duration) if context.transcript else []
    update["unread"] = [{"start": start, "end": end} for start, end in unread]
    update |= State(
        usage=context.tracker.usage.model_dump(), run_id=context.run.id, run_dir=str(context.run.path)
    )
    result = Result.model_validate(state | update)
    # `status.json` follows the latest fork, so each fork's result is also kept on its own.
    context.filesystem.new_folder("results", result.steps).write(
        "result.json", result.model_dump_json(indent=1)
    )
    ending = {"result": result, "coverage": coverage, "artifacts": (state | update)["artifacts"]}
    context.run.save(context.status().model_copy(update=ending))
    return update


def _force_answer(last_word: PolicyInput, coverage: Coverage, context: NodeContext) -> Verdict:
    """An answer is never invented: without a valid one the run fails, and can be resumed."""
    refusal = ""
    for _ in range(FORCED_ATTEMPTS):
        action = context.roles.policy.decide(
            replace(last_word, notice=f"{last_word.notice} {refusal}".strip())
        )
        assert isinstance(action, Answer)
        try:
            return judge(action, context.question.given_options, coverage, context.video.duration)
        except ToolError as reason:
            refusal = str(reason)
    raise VideoLoopError(f"The model gave no valid answer in {FORCED_ATTEMPTS} attempts. {refusal}")
