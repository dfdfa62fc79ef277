"""`videoloop.table`."""

import os
from collections.abc import Sequence
from pathlib import Path

from langchain_core.language_models import BaseChatModel

from videoloop.control import Control
from videoloop.events import Listener, unheard
from videoloop.runs.access import PathLike, Paths
from videoloop.runs.library import Library
from videoloop.settings import Settings
from videoloop.tables.filling import Logistics, TableJob
from videoloop.tables.questions import read_questions
from videoloop.tables.rows import Table
from videoloop.tables.writing import destination_for, write_table


def table(
    paths: Paths,
    questions: Sequence[str] | os.PathLike[str],
    output: PathLike | None = None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    rate_limit: float | None = None,
    spending_cap: float | None = None,
    force: bool = False,
    settings: Settings | None = None,
    model: BaseChatModel | str | None = None,
    base_url: str | None = None,
    home: PathLike | None = None,
    allow_unsandboxed: bool = False,
    on_event: Listener | None = None,
) -> Table:
    """Ask each question of each video. `questions` is a list, or the path of a file of them.

    `output` is a .csv or .html file to write. A video that fails is a row with an `error`, and the table's
    own `error` says why the work stopped early. Calling it again pays only for what has not been answered.
    """
    if isinstance(questions, os.PathLike) or (isinstance(questions, str) and os.path.isfile(questions)):  # noqa: PTH113
        questions = read_questions(Path(questions).expanduser())
    library = Library.configured(
        settings,
        home=home,
        model=model,
        base_url=base_url,
        allow_unsandboxed=allow_unsandboxed,
        allow_urls=True,
    )
    job = TableJob.of(library, paths, questions, Logistics(workers, scheduler, rate_limit, spending_cap))
    destination = None if output is None else destination_for(output, library.home, force)
    filled = job.fill(Control(on_event or unheard))
    if destination:
        write_table(filled, destination, library.home)
    return filled
