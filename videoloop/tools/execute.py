"""EXECUTE: run the policy's Python in a sandbox, on a fresh copy of the checkpoint's workspace."""

import filecmp
import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from videoloop.memory.filesystem import EARLIER, SCRIPT, WORKSPACE, Filesystem
from videoloop.sandbox import Job, Limits, remove_workspace, workspace_files
from videoloop.steering import Pause
from videoloop.tools.base import Action, Approval, Observation, Tool, ToolContext, Workspace, with_notes
from videoloop.utils.files import link_or_copy
from videoloop.utils.text import excerpt, one_line

FILES_NAMED = 40
OUTPUTS = "outputs"
"""The workspace's folder for what the user is to have."""
GUIDANCE = (
    "Use `execute` for what looking cannot do: arithmetic, measuring motion or sound, scanning every "
    "second for a change, tiling or enlarging frames, searching earlier steps' files. Images that code "
    "makes carry no time, so confirm a moment found that way with `timestamps` before you cite it."
)


class Execute(Action):
    """Run Python, with no network. os.environ["VIDEO"] is the video and os.environ["ARTIFACTS"] the folder
    of earlier steps, both read-only. Files in the working directory last for the run. ffmpeg, av, moviepy,
    numpy and PIL are installed. You see only what the code prints; look at saved images with analyze.
    """

    tool = "execute"

    code: str


def execute(action: Execute, context: ToolContext) -> Observation:
    assert context.sandbox is not None
    context.folder.write(SCRIPT, action.code)
    scratch = _new_scratch(context.filesystem.root / "scratch")
    try:
        job = _prepare_job(action.code, context, scratch)
        outcome = context.sandbox.run(job)
        files, refused = workspace_files(job.workspace)
        workspace = {file.as_posix(): _keep(job.workspace, file, context) for file in files}
    finally:
        remove_workspace(scratch)

    ending = f"stopped by {outcome.stopped_by}" if outcome.stopped_by else f"exit code {outcome.exit_code}"
    notes = [f"not kept: {_some(refused)}."] if refused else []
    if written := _written(workspace, context.workspace):
        notes.append(f"new or changed in the workspace: {_some(written)}.")
    return Observation(
        text=with_notes(
            [f"The code ended: {ending}.", outcome.output.rstrip() or "It printed nothing."], notes
        ),
        summary=f"execute ({ending}): {excerpt(one_line(action.thought or action.code), 100)}",
        workspace=context.folder.write(WORKSPACE, json.dumps(workspace, indent=1)),
        warnings=[f"A file that the code made was not kept ({one})." for one in refused if _is_output(one)],
    )


def delivered(workspace: Workspace, filesystem: Filesystem) -> list[Path]:
    """What this question's code left for the user. An earlier question's result lists its own."""
    outputs = (artifact for name, artifact in sorted(workspace.items()) if _is_output(name))
    return [filesystem.locate(artifact) for artifact in outputs if not artifact.startswith(EARLIER)]


def _is_output(name: str) -> bool:
    return name.startswith(f"{OUTPUTS}/")


def _new_scratch(parent: Path) -> Path:
    """The run is locked, so whatever is here was left by an attempt that was killed."""
    parent.mkdir(exist_ok=True)
    for leftover in parent.iterdir():
        remove_workspace(leftover)
    return Path(tempfile.mkdtemp(dir=parent))


def _prepare_job(code: str, context: ToolContext, scratch: Path) -> Job:
    workspace, artifacts = scratch / "workspace", scratch / "artifacts"
    workspace.mkdir()
    if context.settings.has_extras and OUTPUTS not in context.workspace:
        (workspace / OUTPUTS).mkdir()
    artifacts.mkdir()
    for name, artifact in context.workspace.items():
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(context.filesystem.locate(artifact), workspace / name)
    if context.settings.mode_spec.reads_files:
        for folder in context.filesystem.folders:
            shutil.copytree(context.filesystem.root / folder, artifacts / folder, copy_function=link_or_copy)
    limits = Limits()
    return Job(
        code=code,
        workspace=workspace,
        readable=(context.video.path, artifacts),
        env={"VIDEO": str(context.video.path), "ARTIFACTS": str(artifacts)},
        limits=replace(limits, output_bytes=min(limits.output_bytes, 2 * context.budget.page_tokens)),
    )


def _keep(workspace: Path, file: Path, context: ToolContext) -> str:
    """The artifact that holds a file's content. An unchanged file is not stored again."""
    earlier = context.workspace.get(file.as_posix())
    if earlier and filecmp.cmp(workspace / file, context.filesystem.locate(earlier), shallow=False):
        return earlier
    return context.folder.copy(f"workspace/{file.as_posix()}", workspace / file)


def _written(now: Workspace, before: Workspace) -> list[str]:
    return sorted(name for name, artifact in now.items() if before.get(name) != artifact)


def _some(names: list[str]) -> str:
    rest = f" and {len(names) - FILES_NAMED} more" if len(names) > FILES_NAMED else ""
    return one_line(", ".join(excerpt(name, 200) for name in names[:FILES_NAMED])) + rest


def _pause(action: Execute, context: ToolContext) -> Pause:
    return Pause(before=action.tool, step=context.step, thought=action.thought, code=action.code)


EXECUTE = Tool(
    Execute,
    execute,
    # Code is given the whole file, so it could not be kept to a range.
    available=lambda context: context.sandbox is not None and not context.question.bounds,
    approval=Approval(
        lambda settings: settings.pause_before_execute,
        _pause,
        subject="code",
        refusal="did not let this code run",
    ),
    guidance=GUIDANCE,
    is_basic=True,
)
