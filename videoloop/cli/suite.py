"""The suite command."""

from pathlib import Path

import click

from videoloop.cli import flags
from videoloop.cli.failures import print_json, printable


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--seed",
    "seeds",
    type=int,
    multiple=True,
    default=[1],
    metavar="N",
    help="One for each video. Default: 1.",
)
@click.option("--minutes", type=float, default=20, metavar="M", help="Of each video, from 2. Default: 20.")
@click.option("--subtitles", is_flag=True, help="Write the words as subtitles instead of speaking them.")
@flags.with_flags(flags.force, flags.as_json)
def suite(
    folder: Path, seeds: tuple[int, ...], minutes: float, subtitles: bool, force: bool, as_json: bool
) -> None:
    """Generate long videos, and questions with known answers.

    Writes a video for each seed, and FOLDER/questions.jsonl with seven questions about each.

    \b
    videoloop suite suite --seed 1 --seed 2
    videoloop eval suite/questions.jsonl --out results --model local
    """
    from videoloop.cli.watch import Watch
    from videoloop.evaluation.suite import generate

    with Watch() as watch:
        questions = generate(folder, seeds, minutes, watch.progress, subtitles=subtitles, force=force)
    if as_json:
        print_json({"questions": str(questions)})
    else:
        click.echo(printable(str(questions)))
