"""The commands that look after stored runs: runs, show and remove."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from videoloop.cli import flags
from videoloop.cli.failures import print_json, printable
from videoloop.errors import InputError, VideoLoopError
from videoloop.utils.text import excerpt, one_line, plural

if TYPE_CHECKING:
    from videoloop.outcome import VideoOutcome
    from videoloop.runs.store import Home, Run


@click.command()
@flags.as_json
def runs(as_json: bool) -> None:
    """List runs, newest first."""
    from videoloop.runs.store import Home

    rows = []
    for run in Home.at().runs():
        with _skipped_on_error(run):
            rows.append(_outline(run))
    rows.sort(key=lambda row: row["created"], reverse=True)
    if as_json:
        print_json({"runs": rows})
        return
    width = max((len(row["run_id"]) for row in rows), default=0)
    for row in _after_their_folders(rows):
        steps, subject = plural(row["steps"], "step"), excerpt(one_line(row["question"]), 60)
        if row["parent"]:
            subject = f"  {one_line(Path(row['video']).name)}, for {row['parent']}"
        click.echo(printable(f"{row['run_id']:{width}}  {row['status']:11}  {steps:>9}  {subject}"))
    if not rows:
        click.echo("No runs yet. Try `videoloop demo`.", err=True)


@click.command()
@click.argument("run_id")
@click.option(
    "--step", type=int, metavar="N", help="Print that step's prompts and replies, if the run kept them."
)
@flags.as_json
def show(run_id: str, step: int | None, as_json: bool) -> None:
    """Show a run's steps, memory and answer, finished or not."""
    from videoloop.cli.display import describe_spend, print_result
    from videoloop.cli.steer import print_commands, print_pause, reply_commands
    from videoloop.runs.reader import OVERVIEW, RunReader
    from videoloop.runs.store import Home
    from videoloop.utils.text import option_letter, without_letters
    from videoloop.wording import folder_of, videos_tried

    run = Home.at().run(run_id)
    outline, record, status = _outline(run), run.record(), run.status()
    if step is not None:
        _print_calls(run, step, as_json)
        return
    reader, options = RunReader(run, record, status), record.options
    steps = [one for one in reader.steps if one.action.tool != OVERVIEW]
    memory = reader.memory.render() if reader.memory else ""
    if as_json:
        so_far = status.model_dump(mode="json", include={"usage", "videos"})
        outcome = status.result.model_dump(mode="json") if status.result else so_far
        pause = status.pause and status.pause.model_dump(mode="json")
        history = [
            {"step": one.number, **one.action.model_dump(mode="json"), "observation": one.observation}
            for one in steps
        ]
        briefing = history.pop(0) if steps and not steps[0].number else None
        taken = {"briefing": briefing, "history": history}
        print_json({**outline, "options": options, **outcome, "pause": pause, **taken, "memory": memory})
        return
    choices = [f"{option_letter(index)}. {text}" for index, text in enumerate(without_letters(options))]
    sections = {
        "Follows": [f"{one.run_id}: {excerpt(one_line(one.question), 80)}" for one in record.earlier],
        "Question": [outline["question"], *choices],
        "Part of": [record.parent or ""],
        "Files": [
            f"{'Folder:' if record.is_folder else 'Video:'} {record.url or record.video}",
            f"Run:   {run.path}",
        ],
        "Steps": [
            f"{one.number:>3}  {one.action.summary}\n     {one_line(one.action.thought)}".rstrip()
            for one in steps
        ],
        "Videos": [_investigation(one) for one in status.videos if one.run_id],
        "So far": [] if status.result else videos_tried(status.videos, folder_of(status.videos)),
        "Memory": [memory],
        "Error": [status.error or ""],
        "Usage": [f"{role}: {describe_spend(spend)}" for role, spend in status.usage.roles.items()],
    }
    for title, lines in sections.items():
        if any(lines):
            click.secho(title, bold=True, underline=True)
            click.echo(printable("\n".join(lines)) + "\n")
    if status.pause:
        print_pause(status.pause, err=False)
    if status.result:
        print_result(status.result, as_json=False)
    elif outline["status"] == "running":
        click.echo("Still running.")
    elif record.app_objects:
        click.echo("The app that started the run can continue it.")
    elif status.pause:
        print_commands(reply_commands(run.id, status.pause), err=False)
    else:
        click.echo(f"Continue with: videoloop resume {run.id}")


@click.command()
@click.argument("run_ids", nargs=-1, metavar="[RUN_ID]...")
@click.option("--finished", is_flag=True, help="Every run that has an answer.")
@click.option(
    "--video", "videos", multiple=True, metavar="PATH", help="What is cached of a file, folder or URL."
)
@click.option("--missing", is_flag=True, help="What is cached of files that have been deleted or changed.")
@click.option("--cache", is_flag=True, help="All transcripts, indexes, downloads and speech models.")
@click.option(
    "--uploads", is_flag=True, help="Videos that Gemini holds for --native-video. --cache implies it."
)
@click.option("--force", is_flag=True, help="Even if an app's graph has not finished a run.")
def remove(
    run_ids: tuple[str, ...],
    finished: bool,
    videos: tuple[str, ...],
    missing: bool,
    cache: bool,
    uploads: bool,
    force: bool,
) -> None:
    """Delete runs or cached data. Whatever is in use is refused."""
    from videoloop.runs.store import Home, Run

    from_cache = bool(videos or missing or cache or uploads)
    if not (run_ids or finished or from_cache):
        raise click.UsageError(
            "Name runs to remove, or give --finished, --video, --missing, --cache or --uploads."
        )
    home = Home.at()
    chosen = [home.run(run_id) for run_id in run_ids]
    for run in chosen:
        run.check_exists()
    children = home.children() if finished or chosen[1:] else None  # Finding them reads every run.
    for run in filter(Run.exists, dict.fromkeys(chosen)):  # A folder's run takes its videos' runs with it.
        _remove(run, force, children)
    for run in filter(Run.exists, home.runs() if finished else []):
        with _skipped_on_error(run):
            if run.status().result and not ((parent := run.record().parent) and home.run(parent).exists()):
                _remove(run, force, children)
    if from_cache:
        home.check_idle(force)
    if videos or missing:
        _remove_videos(home, videos, missing)
    if uploads or cache:
        _remove_uploads(home.cache, uploads)
    if cache:
        home.clear_cache()
        click.echo("Removed the cache")


def _print_calls(run: "Run", step: int, as_json: bool) -> None:
    from videoloop.runs.calls import kept_calls

    if not (calls := kept_calls(run, step)):
        advice = "" if run.record().settings.keep_prompts else " Ask with --keep-prompts to keep them."
        raise InputError(f"Run {run.id} has kept no model call for step {step}.{advice}")
    if as_json:
        print_json({"run_id": run.id, "step": step, "calls": [call.model_dump() for call in calls]})
        return
    for call in calls:
        sections = {
            "System": [call.system],
            "Tools": [", ".join(tool["function"]["name"] for tool in call.tools)],
            "Prompt": list(map(str, call.prompt)),
            "Reply": [call.reply, *(json.dumps(made, ensure_ascii=False) for made in call.tool_calls)],
            "Error": [call.error or ""],
        }
        click.secho(printable(f"Step {step}, {call.role}, {call.model}"), bold=True, reverse=True)
        for title, lines in sections.items():
            if any(lines):
                click.secho(title, bold=True, underline=True)
                click.echo(printable("\n".join(filter(None, lines))) + "\n")


def _remove_videos(home: "Home", given: tuple[str, ...], missing: bool) -> None:
    from videoloop.media.download.fetch import is_url, public_url
    from videoloop.runs.cached_videos import cached_videos, drop, is_gone, videos_at

    cached = cached_videos(home)
    chosen = {video.fingerprint: video for video in cached if missing and is_gone(home, video)}
    for name in given:
        if not (found := videos_at(home, cached, name)):
            raise InputError(f"Nothing is cached of {public_url(name) if is_url(name) else name}.")
        chosen |= {video.fingerprint: video for video in found}
    notes = drop(home, chosen.values())
    click.echo(f"Removed what was cached of {plural(len(chosen), 'video')}")
    if runs := [run_id for video in chosen.values() for run_id in video.runs]:
        notes.append(
            f"Runs keep words and frames of their own. To delete them: videoloop remove {' '.join(runs)}"
        )
    kept = [video for video in cached if missing and video.fingerprint not in chosen]
    unseen = [
        one for video in kept if not any(one.path.exists() for one in video.places) for one in video.places
    ]
    for folder in sorted({place.path.parent for place in unseen if not place.is_in_reach()}):
        notes.append(
            f"Kept what is cached of {folder}, whose disk may be unplugged. If not, give it to --video."
        )
    if unknown := sum(not video.places for video in kept):
        notes.append(f"Kept {plural(unknown, 'video')} whose file is not known. --cache removes everything.")
    for note in notes:
        click.echo(printable(note), err=True)


def _investigation(outcome: "VideoOutcome") -> str:
    said = excerpt(one_line(outcome.answer or outcome.error or "Unfinished."), 300)
    return f"{outcome.run_id}  {one_line(outcome.video.name)}\n     {said}"


def _after_their_folders(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each video's run follows the folder's run that started it, in the order of opening."""
    places = {row["run_id"]: place for place, row in enumerate(rows)}
    return sorted(
        rows,
        key=lambda row: (
            places.get(row["parent"], places[row["run_id"]]),
            bool(row["parent"]),
            row["created"],
        ),
    )


def _remove_uploads(cache: Path, was_asked: bool) -> None:
    from videoloop.models.chat.uploads import delete_uploads

    deleted, problems = delete_uploads(cache)
    if deleted or was_asked:
        click.echo(f"Removed {plural(deleted, 'upload')}")
    if problems and was_asked:
        raise VideoLoopError(" ".join(problems))
    for problem in problems:
        click.echo(printable(problem), err=True)


def _remove(run: "Run", force: bool, children: dict[str, list["Run"]] | None) -> None:
    run.remove(force, None if children is None else children.get(run.id, []))
    click.echo(f"Removed run {run.id}")


@contextmanager
def _skipped_on_error(run: "Run") -> Iterator[None]:
    """One run that is damaged or in use must not stop a command that goes through them all."""
    try:
        yield
    except (InputError, OSError) as error:
        click.echo(printable(f"Skipped {run.id}: {error}"), err=True)


def _outline(run: "Run") -> dict[str, Any]:
    from videoloop.runs.reader import standing

    record, status = run.record(), run.status()
    return {
        "run_id": run.id,
        "status": standing(run, status),
        "created": record.created.isoformat(),
        "video": str(record.video),
        "url": record.url,
        "question": record.question,
        "follows": record.earlier[-1].run_id if record.earlier else None,
        "is_folder": record.is_folder,
        "parent": record.parent,
        "steps": status.steps,
        "run_dir": str(run.path),
        "error": status.error,
    }
