"""The prompts and replies of a run with `keep_prompts`: a file a call, in `calls/STEP/`."""

from videoloop.models.calls import ModelCall
from videoloop.runs.store import Run
from videoloop.usage import Role
from videoloop.utils.files import read_file, write_atomically
from videoloop.utils.redaction import redact
from videoloop.utils.text import well_formed


class KeptCall(ModelCall):
    role: Role


def keep_call(run: Run, step: int, role: Role, call: ModelCall) -> None:
    """The run is locked, so the next number is free."""
    folder = run.path / "calls" / f"{step:03}"
    number = sum(1 for _ in folder.glob("*.json")) + 1
    kept = KeptCall(role=role, **well_formed(call.model_dump()))
    write_atomically(folder / f"{number:03}-{role}.json", redact(kept.model_dump_json(indent=1)))


def kept_calls(run: Run, step: int) -> list[KeptCall]:
    """In the order they were made, including those of attempts that failed."""
    files = sorted((run.path / "calls" / f"{step:03}").glob("*.json"))
    return [read_file(file, KeptCall.model_validate_json) for file in files]
