"""finalize: the result, with all that was left out of it."""

from pathlib import Path

from videoloop.nodes.folder.context import FolderContext
from videoloop.nodes.folder.state import FolderState
from videoloop.outcome import Receipt, StoredResult
from videoloop.utils.left_out import by_warning, some_of
from videoloop.utils.text import plural

FAILURES_NAMED = 5


def finalize(state: FolderState, context: FolderContext) -> StoredResult:
    assert state.verdict is not None
    status, results = context.status(), [(state.video(one.number), one.result) for one in state.ended]
    hurried = [listed.name for listed, result in results if result and result.status == "forced"]
    said = [(listed.name, warning) for listed, result in results if result for warning in result.warnings]
    for warning in (unopened := _unopened(state) + state.caveats):
        context.notify(warning)
    warnings = [
        *state.warnings,
        *failures(state, context.record.video),
        *unopened,
        *([f"A limit cut short the search of {', '.join(hurried)}."] if hurried else []),
        *by_warning(said),
    ]
    result = StoredResult(
        **vars(state.verdict),
        run_id=context.run.id,
        run_dir=context.run.path,
        status="forced" if state.limit_reached or hurried else "answered",
        steps=status.steps,
        usage=status.usage,
        videos=status.videos,
        coverage=_receipt(state),
        files=[file for _, result in results if result for file in result.files],
        unread=[],
        warnings=list(dict.fromkeys(warnings)),
    )
    context.file_result(result)
    return result


def _receipt(state: FolderState) -> Receipt | None:
    """Over the videos that were opened. Of two runs on one video, the shorter gap counts."""
    own = [(one.number, one.result.coverage) for one in state.ended if one.result and one.result.coverage]
    gaps = [min(looked.longest_gap for other, looked in own if other == number) for number, _ in own]
    return Receipt(frames=sum(looked.frames for _, looked in own), longest_gap=max(gaps)) if own else None


def _unopened(state: FolderState) -> list[str]:
    if state.verdict and state.verdict.complete is False:
        return []  # Its caveats name them.
    unopened, warnings = state.unopened(), []
    if matched := [one.name for one in unopened if one.matched]:
        warnings.append(
            f"A search also matched {plural(len(matched), 'video')} that no run opened, "
            f"so a count or a list may be incomplete: {some_of(matched)}."
        )
    if unknown := [one.name for one in unopened if one.name_only and not one.matched]:
        warnings.append(f"Judged by name alone, and neither searched nor opened: {some_of(unknown)}.")
    return warnings


def failures(state: FolderState, folder: Path) -> list[str]:
    failed = [one for one in state.outcomes(folder) if one.error]
    named = [f"{one.video.relative_to(folder)} failed. {one.error}" for one in failed[:FAILURES_NAMED]]
    return named + ([f"{len(failed) - FAILURES_NAMED:,} more failed."] if failed[FAILURES_NAMED:] else [])
