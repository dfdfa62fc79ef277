"""The eval command."""

from pathlib import Path
from typing import Any

import click
from click import FloatRange, IntRange, option

from videoloop.cli import flags
from videoloop.cli.failures import INTERRUPTED, on_interrupt, print_json, printable
from videoloop.modes import MODES, SWITCHED_OFF

STOPPED_BY_HAND = "Interrupted."
_A_PATH = click.Path(path_type=Path)
_POSITIVE = FloatRange(min=0, min_open=True)


@click.command("eval")
@click.argument("questions", type=_A_PATH)
@option("--out", required=True, type=_A_PATH, metavar="DIR", help="The folder for runs and results.")
@option("--split", metavar="NAME", help="A part of a benchmark, such as long.")
@option("--limit", type=IntRange(min=1), metavar="N", help="Only N questions: the first, unless --seed.")
@option("--seed", type=int, metavar="N", help="Make --limit a random sample, the same for the same seed.")
@option("--difficulty", type=_A_PATH, metavar="FILE", help="A sheet of id, and difficulty or pass_rate.")
@option(
    "--mode",
    "modes",
    multiple=True,
    type=click.Choice([*MODES, *SWITCHED_OFF, "no-video", "all"]),
    help="Repeat to compare. all is the first four. Default: full.",
)
@option("--repeats", type=IntRange(1, 100), default=1, metavar="N", help="Ask every question N times.")
@option("--judge", metavar="SPEC", help="A model that answers blind, from each step's frozen context.")
@option("--grader", metavar="SPEC", help="A model that scores open answers. Default: a rule.")
@option("--judge-base-url", metavar="URL", help="The server of those two. Default: their provider's above.")
@option(
    "--workers", type=IntRange(1, 1024), metavar="N", help="Questions at once. Default: 4, or 1 if local."
)
@option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, which must share --out.")
@option("--rate-limit", type=_POSITIVE, metavar="N", help="Model requests a minute, over all workers.")
@option("--spending-cap", type=_POSITIVE, metavar="DOLLARS", help="Stop when the folder has cost this much.")
@option("--reports/--no-reports", default=True, help="Write a page for each run. Default: yes.")
@flags.force
@flags.with_flags(
    flags.as_json, *flags.OWNER, *flags.SETTINGS, *flags.SETTINGS_OF_A_NEW_RUN, *flags.NATIVE_VIDEO
)
def evaluate(
    questions: Path,
    split: str | None,
    limit: int | None,
    seed: int | None,
    difficulty: Path | None,
    modes: tuple[str, ...],
    repeats: int,
    judge: str | None,
    grader: str | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Measure accuracy and cost on QUESTIONS: a benchmark's folder, JSON Lines or CSV.

    Run the same command again to continue. The limits on steps, tokens, cost and time are per question.

    \b
    videoloop eval questions.csv --out results
    videoloop eval Video-MME --split long --mode all --preset paper --out ablation
    videoloop eval questions.csv --mode full --mode no-briefing --mode no-check --out worth
    videoloop eval LVBench --limit 100 --seed 1 --out sample
    """
    if seed is not None and limit is None:
        raise click.UsageError("--seed draws a sample, so it needs --limit to say of how many questions.")

    from videoloop.cli.batch_bar import BatchBar
    from videoloop.evaluation.analysis.tables import markdown
    from videoloop.evaluation.datasets import load_dataset, with_difficulty
    from videoloop.evaluation.evaluate import Evaluation, Logistics
    from videoloop.evaluation.plan import Plan

    logistics = Logistics(**{name: given.pop(name) for name in Logistics.__dataclass_fields__})
    chosen = [mode for name in modes or ["full"] for mode in (MODES if name == "all" else [name])]
    asked = {"modes": list(dict.fromkeys(chosen)), "repeats": repeats, "judge": judge, "grader": grader}
    plan = flags.checked(Plan, {**asked, "settings": flags.settings_from(given)})
    dataset = load_dataset(questions, split, limit, seed)
    dataset = with_difficulty(dataset, difficulty) if difficulty else dataset
    evaluation = Evaluation.of(dataset, plan, logistics)

    with BatchBar(evaluation) as bar, on_interrupt(lambda: bar.stop(STOPPED_BY_HAND)):
        summary, trouble = evaluation.run(bar.count, bar.doing, bar.warn)
    if as_json:
        print_json({**summary.model_dump(mode="json"), "error": trouble})
    else:
        click.echo(markdown(summary))
    click.echo(printable(f"Results: {evaluation.batch.folder.path / 'index.html'}"), err=True)
    if trouble:
        click.echo(printable(f"Error: {trouble}\nRun the command again to continue."), err=True)
        raise SystemExit(INTERRUPTED if trouble == STOPPED_BY_HAND else 1)
