"""An evaluation's progress on stderr."""

import logging
from collections import Counter
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.text import Text

from videoloop.cli.failures import printable
from videoloop.evaluation.evaluate import Evaluation
from videoloop.evaluation.outcome import Outcome
from videoloop.evaluation.publish import can_plot
from videoloop.models.chat import waiting
from videoloop.utils.text import one_line, plural

LINES_IN_A_LOG = 50


class BatchBar:
    """A bar in a terminal, and elsewhere a line now and then. Failures are printed as they happen."""

    def __init__(self, evaluation: Evaluation) -> None:
        self._evaluation = evaluation
        plan = evaluation.batch.plan
        self._total = len(evaluation.dataset.samples) * len(plan.modes) * plan.repeats
        self._counts: Counter[str] = Counter()
        self._is_scored = any(sample.answer is not None for sample in evaluation.dataset.samples)
        self._dollars = 0.0
        self._logged: set[str] = set()
        self._console = Console(stderr=True, soft_wrap=True)
        self._bar = Progress(
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("{task.description}"),
            TimeRemainingColumn(),
            console=self._console,
            transient=True,
            redirect_stdout=False,
            disable=not self._console.is_terminal,
            speed_estimate_period=600,
        )
        self._task = self._bar.add_task("", total=self._total)

    def __enter__(self) -> Self:
        logging.getLogger().addHandler(logging.NullHandler())
        dataset, plan = self._evaluation.dataset, self._evaluation.batch.plan
        questions = plural(len(dataset.samples), "question")
        self._print(f"{questions} on {plan.settings.model}: {', '.join(plan.modes)}", "bold")
        if unmarked := sum(not sample.options and sample.answer is not None for sample in dataset.samples):
            scorer = plan.grader or "a rule that misses paraphrases. --grader uses a model"
            self._print(f"{plural(unmarked, 'open question')}, scored by {scorer}.")
        for warning in dataset.warnings:
            self.warn(warning)
        if not can_plot():
            self._print('Plots need the `eval` extra: pip install ".[eval]"', "yellow")
        waiting.log.setLevel(logging.INFO)
        waiting.log.addFilter(self._show_wait)
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()
        waiting.log.removeFilter(self._show_wait)

    def _show_wait(self, record: logging.LogRecord) -> bool:
        """A batch's runs have no listener, so their log is what tells of a provider that hangs."""
        self.doing(record.getMessage())
        return True

    def count(self, outcome: Outcome) -> None:
        if outcome.error:
            self._print(f"{outcome.id} ({outcome.mode}): {one_line(outcome.error)}", "yellow")
        if outcome.status == "unfinished":
            return
        self._counts.update(done=1, right=int(bool(outcome.correct)), failed=int(outcome.status == "failed"))
        self._dollars += (outcome.usage.cost or 0) + (outcome.judging.cost or 0)
        done, spent = self._counts["done"], f", ${self._dollars:.2f}" if self._dollars else ""
        right = f"{self._counts['right']} right, " if self._is_scored else ""
        so_far = f"{right}{self._counts['failed']} failed{spent}"
        self._bar.update(self._task, completed=done, description=so_far)
        if self._bar.disable and (done == self._total or done % (self._total // LINES_IN_A_LOG + 1) == 0):
            self._print(f"{done}/{self._total}  {so_far}")

    def doing(self, activity: str) -> None:
        """A terminal shows it until the next question ends. A log gets it once."""
        self._bar.update(self._task, description=activity)
        if self._bar.disable and activity not in self._logged:
            self._logged.add(activity)
            self._print(activity)

    def warn(self, warning: str) -> None:
        self._print(warning, "yellow")

    def stop(self, reason: str) -> None:
        self._evaluation.batch.ledger.stop(reason)
        self._print("Stopping. Interrupt again to quit without writing the tables so far.", "yellow")

    def _print(self, text: str, style: str = "") -> None:
        self._console.print(Text(printable(text), style))
