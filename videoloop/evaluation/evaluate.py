"""An evaluation from end to end. Whatever can be refused is refused before a model is called."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from videoloop.errors import InputError
from videoloop.evaluation import pools
from videoloop.evaluation.analysis.schema import Summary
from videoloop.evaluation.batch import run_tasks, tasks_of
from videoloop.evaluation.folder import PLAN, EvaluationFolder
from videoloop.evaluation.ledger import Ledger
from videoloop.evaluation.outcome import Outcome
from videoloop.evaluation.plan import Batch, Plan, Task
from videoloop.evaluation.publish import publish
from videoloop.evaluation.records import damage_in, dollars_spent, is_finished
from videoloop.evaluation.sample import Dataset
from videoloop.evaluation.stored_plan import check_and_store_plan, fitted_to_folder
from videoloop.models.chat.uploads import delete_uploads
from videoloop.models.factory import choose_models, servers_for
from videoloop.models.providers import checked_url
from videoloop.runs.library import Library
from videoloop.settings import LOCAL, Settings
from videoloop.utils.text import plural


@dataclass(frozen=True, kw_only=True)
class Logistics(pools.Logistics):
    out: Path
    base_url: str | None = None
    judge_base_url: str | None = None
    allow_unsandboxed: bool = False
    reports: bool = True
    force: bool = False


@dataclass(frozen=True)
class Evaluation:
    dataset: Dataset
    batch: Batch
    logistics: Logistics

    @classmethod
    def of(cls, dataset: Dataset, plan: Plan, logistics: Logistics) -> "Evaluation":
        if plan.grader == LOCAL:
            raise InputError("The embedded model cannot grade. Give --grader a chat model, or leave it out.")
        if plan.settings.native_video and "native" not in plan.modes:
            raise InputError("--native-video changes only native mode. Add --mode native.")
        library = Library.configured(
            base_url=logistics.base_url, allow_unsandboxed=logistics.allow_unsandboxed
        )
        for sample in dataset.samples:
            for file in (sample.video, sample.subtitles, *sample.images):
                if isinstance(file, Path):
                    library.access.permitted(file)
        named, servers = choose_models(logistics.priced(plan.settings), None, None, library.base_url, {})
        judges, url = Settings(model=plan.judge, memory_model=plan.grader), logistics.judge_base_url
        judge_servers = servers | servers_for(judges, url and checked_url(url))
        for spec in filter(None, (plan.judge, plan.grader)):
            judging = Settings(model=spec, max_cost=logistics.spending_cap)
            _, judge_servers = choose_models(judging, None, None, None, judge_servers)
        folder = EvaluationFolder.named(logistics.out, shared=logistics.scheduler is not None)
        plan = plan.model_copy(update={"settings": plan.settings.model_copy(update={"model": named.model})})
        batch = Batch(
            folder=folder,
            plan=fitted_to_folder(plan, folder.path),
            benchmark=dataset.benchmark,
            ledger=Ledger(folder.path, logistics.rate_limit, logistics.spending_cap),
            base_url=library.base_url,
            servers=servers,
            judge_servers=judge_servers,
            allow_unsandboxed=library.allow_unsandboxed,
            reports=logistics.reports,
        )
        return cls(dataset, batch, logistics)

    def run(
        self, tell: Callable[[Outcome], None], doing: Callable[[str], None], warn: Callable[[str], None]
    ) -> tuple[Summary, str | None]:
        """The figures so far, and why the work is not complete, if it is not.

        `doing` is told of each wait in which no question ends.
        """
        batch = self.batch
        with batch.folder.claimed(self.logistics.force):
            tasks = tasks_of(batch, self.dataset.samples)
            if (batch.folder.path / PLAN).exists():
                doing("Checking the stored runs and their videos")
            check_and_store_plan(tasks, self.dataset, warn)
            batch.ledger.open(lambda: dollars_spent(batch.folder), warn)
            with self.logistics.pool(batch.plan.settings, batch.folder.path / PLAN, "--out") as pool:
                outcomes = run_tasks(tasks, pool, tell, doing)
            if batch.plan.settings.native_video:
                doing("Deleting the uploaded videos")
                _delete_uploads(tasks, warn)
            doing("Writing the tables and plots")
            summary = publish(self.dataset, outcomes, batch)
            stopped = batch.ledger.stopped()
        return summary, stopped if stopped and not all(map(is_finished, tasks)) else _trouble(outcomes)


def _delete_uploads(tasks: list[Task], warn: Callable[[str], None]) -> None:
    """One that cannot be deleted expires by itself, and does not fail the evaluation."""
    videos = {task.run.record().fingerprint for task in tasks if task.run.exists() and not damage_in(task)}
    for problem in delete_uploads(tasks[0].batch.folder.cache, videos)[1]:
        warn(problem)


def _trouble(outcomes: list[Outcome]) -> str | None:
    """A failed question is a result. A batch with no answer, or with answers left unjudged, is not."""
    if not any(outcome.answered for outcome in outcomes):
        return f"No question was answered. {outcomes[0].error}"
    if errors := [outcome.error for outcome in outcomes if outcome.answered and outcome.error]:
        return f"{plural(len(errors), 'answer')} could not be judged or reported. {errors[0]}"
    return None
