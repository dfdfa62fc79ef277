"""A folder keeps to one plan, so that its results add up. What no stored work rests on may change."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from videoloop.errors import InputError
from videoloop.evaluation.folder import PLAN
from videoloop.evaluation.migrate import digests_in_first_release, options_in_any_release
from videoloop.evaluation.plan import Plan, Task
from videoloop.evaluation.records import damage_in, readable_records
from videoloop.evaluation.sample import Dataset
from videoloop.modes import SWITCHED_OFF
from videoloop.runs.migrate import AS_BEFORE
from videoloop.runs.request import Request
from videoloop.runs.store import Run
from videoloop.utils.files import DamagedFile, read_stored, write_atomically

FORMAT = 2
LISTED_CHANGES = 5
# The mode varies within a plan, and the others cannot change an answer.
_FREE_SETTINGS = {"mode", "timeout", "keep_prompts"}
_RECOVERY = (
    "The settings, questions and videos are checked against the stored runs instead. "
    "A change of judge, grader, seed, subtitles or images since they ran cannot be noticed."
)


class _Stored(BaseModel):
    format: int = FORMAT
    plan: Plan
    questions: dict[str, str]
    """A digest of what each id asked."""
    seed: int | None = None


def fitted_to_folder(plan: Plan, folder: Path) -> Plan:
    """One that was begun in format 1 goes on without what came later, so that its results still add up."""
    with suppress(InputError, OSError):
        if read_stored(folder / PLAN, _Stored, FORMAT).format == 1:
            plan = _with_settings(plan, AS_BEFORE | plan.settings.model_dump(exclude_unset=True))
    for mode, switch in SWITCHED_OFF.items():
        if mode in plan.modes and not (getattr(plan.settings, switch) and plan.settings.model_plans):
            raise InputError(
                f"This evaluation has no {switch} in any mode, so --mode {mode} would repeat full."
            )
    return plan


def _with_settings(plan: Plan, changes: Mapping[str, object]) -> Plan:
    return plan.model_copy(update={"settings": plan.settings.model_copy(update=changes)})


def check_and_store_plan(tasks: Sequence[Task], dataset: Dataset, warn: Callable[[str], None]) -> None:
    """The folder's plan can grow, by questions, modes, repeats or a judge."""
    folder, plan = tasks[0].batch.folder.path, tasks[0].batch.plan
    samples = {task.sample.id: task.sample for task in tasks}
    questions = {name: sample.digest() for name, sample in samples.items()}
    seed, format = dataset.seed, FORMAT
    if (folder / PLAN).exists():
        try:
            stored = read_stored(folder / PLAN, _Stored, FORMAT, _RECOVERY)
        except DamagedFile as damage:
            warn(str(damage))
            stored = _Stored(plan=_plan_of_runs(tasks[0].batch.folder.runs(), plan), questions={})
        if (format := stored.format) == 1:
            stored.plan = _with_settings(stored.plan, AS_BEFORE)
        judges = _judges_used(stored.plan, folder)
        changes = list(_changed_settings(stored.plan, judges, plan))
        if stored.seed is not None:
            # A forgotten seed would spend on other questions, and drop the sample from the tables.
            changes += [f"--seed was {stored.seed}"] if dataset.partial and seed != stored.seed else []
            seed = stored.seed
        if changes:
            raise InputError(
                f"{folder} holds an evaluation with different settings: {_listed(changes)}. "
                "Repeat those to continue it, or give another --out."
            )
        if changes := list(_changed_questions(tasks, stored.questions, questions)):
            raise InputError(
                f"{folder} holds work on other questions: {_listed(changes)}. "
                "Give a changed question a new id, or give another --out."
            )
        plan, questions = plan.model_copy(update=judges), stored.questions | questions
    stored = _Stored(format=format, plan=plan, questions=questions, seed=seed)
    write_atomically(folder / PLAN, stored.model_dump_json(indent=1))


def _plan_of_runs(runs: Sequence[Run], now: Plan) -> Plan:
    for run in runs:
        with suppress(InputError, OSError):
            settings = run.record().settings
            varying = {switch for mode, switch in SWITCHED_OFF.items() if mode in now.modes}
            if not settings.mode_spec.single_pass:  # Only a native run says whether video was attached.
                varying |= {"native_video", "agentic_video"}
            return _with_settings(now, settings.model_dump(exclude=varying))
    return now


def _listed(changes: list[str]) -> str:
    return "; ".join(list(dict.fromkeys(changes))[:LISTED_CHANGES])


def _judges_used(earlier: Plan, folder: Path) -> dict[str, str]:
    """Those that have given a verdict. One whose name was mistyped has not."""
    records = list(readable_records(folder))
    judge = earlier.judge if any(one.blind for one in records) else None
    grader = earlier.grader if any(one.grades for one in records) else None
    return {name: spec for name, spec in {"judge": judge, "grader": grader}.items() if spec}


def _changed_settings(earlier: Plan, judges: dict[str, str], now: Plan) -> Iterator[str]:
    given = now.settings.model_dump()
    for name, value in earlier.settings.model_dump(exclude=_FREE_SETTINGS).items():
        if given[name] != value:
            yield f"--{name.replace('_', '-')} was {'unset' if value is None else value}"
    if not set(earlier.modes) <= set(now.modes):
        yield f"--mode was {', '.join(earlier.modes)} (others can be named too)"
    if now.repeats < earlier.repeats:
        yield f"--repeats was {earlier.repeats}"
    for name, spec in judges.items():
        if getattr(now, name) not in (None, spec):
            yield f"--{name} was {spec}"


def _changed_questions(tasks: Sequence[Task], earlier: dict[str, str], now: dict[str, str]) -> Iterator[str]:
    for task in tasks:
        name = task.sample.id
        if stored := earlier.get(name):
            is_same = stored == now[name] or stored in digests_in_first_release(task.sample)
        else:
            is_same = not task.run.exists() or bool(damage_in(task)) or _asks_as_its_run_did(task)
        if not is_same and (task.run.exists() or task.record_path.exists()):
            yield f"{name!r} had other words, options, subtitles or images"
        elif not damage_in(task) and task.run.status().result and task.video_was_replaced():
            yield f"{name!r} was about another video"


def _asks_as_its_run_did(task: Task) -> bool:
    """For a question whose digest was lost."""
    record = task.run.record()
    asked = Request.checked({"video": "", "question": task.sample.question, "options": task.sample.options})
    return record.question == asked.question and record.options in options_in_any_release(asked.options)
