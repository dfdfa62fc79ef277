"""What an evaluation measures. A folder keeps to one plan, so that its results can be added up."""

import hashlib
import json
from collections.abc import Iterator, Sequence

from pydantic import BaseModel, ConfigDict

from videoloop.errors import InputError
from videoloop.evaluation.folder import PLAN, EvaluationFolder
from videoloop.evaluation.outcome import Variant
from videoloop.evaluation.sample import Sample
from videoloop.files import read_stored, write_atomically
from videoloop.settings import Settings, Spec

FORMAT = 1
# The mode varies within a plan, and the timeout cannot change an answer.
_FREE_SETTINGS = {"mode", "timeout"}


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True)

    settings: Settings
    modes: list[Variant]
    repeats: int = 1
    judge: Spec | None = None
    grader: Spec | None = None


class _Stored(BaseModel):
    format: int = FORMAT
    plan: Plan
    questions: dict[str, str]
    """A digest of what each id asked."""


def adopt(plan: Plan, samples: Sequence[Sample], folder: EvaluationFolder) -> None:
    """A folder's plan can grow, by questions, modes, repeats or a judge. It cannot change."""
    path, questions = folder.path / PLAN, {sample.id: _digest(sample) for sample in samples}
    if path.exists():
        stored = read_stored(path, _Stored, FORMAT)
        changes = list(_changes(stored.plan, plan))
        changes += [
            f"question {name!r} was another question"
            for name, digest in questions.items()
            if stored.questions.get(name, digest) != digest
        ]
        if changes:
            raise InputError(
                f"{folder.path} holds an evaluation with different settings: {'; '.join(changes[:5])}. "
                "Repeat those to continue it, or give another --out."
            )
        questions = stored.questions | questions
    write_atomically(path, _Stored(plan=plan, questions=questions).model_dump_json(indent=1))


def _changes(earlier: Plan, now: Plan) -> Iterator[str]:
    given = now.settings.model_dump()
    for name, value in earlier.settings.model_dump(exclude=_FREE_SETTINGS).items():
        if given[name] != value:
            yield f"--{name.replace('_', '-')} was {'unset' if value is None else value}"
    if not set(earlier.modes) <= set(now.modes):
        yield f"--mode was {', '.join(earlier.modes)}"
    if now.repeats < earlier.repeats:
        yield f"--repeats was {earlier.repeats}"
    if earlier.judge not in (None, now.judge):
        yield f"--judge was {earlier.judge}"
    if earlier.grader not in (None, now.grader):
        yield f"--grader was {earlier.grader}"


def _digest(sample: Sample) -> str:
    """Leaves out folders, which may move, and the right answer, which may be corrected."""
    files = [
        hashlib.sha256(file).hexdigest() if isinstance(file, bytes) else file and file.name
        for file in (sample.video, sample.subtitles, *sample.images)
    ]
    asked = json.dumps([sample.question, sample.options, files, float(sample.subtitle_offset)])
    return hashlib.sha256(asked.encode()).hexdigest()[:16]
