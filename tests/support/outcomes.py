"""Questions and outcomes made up on the spot, for the statistics."""

from pathlib import Path

from videoloop.evaluation.analysis.summary import summarize
from videoloop.evaluation.outcome import Outcome
from videoloop.evaluation.sample import Dataset, Sample


def question(id, **given):
    """The id's first character names the video."""
    return Sample(id, Path(f"{id[0]}.mp4"), **{"question": f"What is {id}?", "answer": "A", **given})


def outcome(id, correct=True, mode="full", repeat=1, **given):
    """`correct` may also be `failed` or `unfinished`."""
    if isinstance(correct, str):
        return Outcome(id=id, mode=mode, repeat=repeat, status=correct, **given)
    answered = {"answer": "yes" if correct else "no", "correct": correct, **given}
    return Outcome(id=id, mode=mode, repeat=repeat, status="answered", **answered)


def summary_of(questions, outcomes, benchmark=None, split=None):
    return summarize(Dataset(questions, benchmark, split), outcomes, "openai:ours")
