"""Live progress on stderr."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.text import Text

from videoloop.cli.display import describe_spend
from videoloop.cli.failures import printable
from videoloop.events import Decided, Event, Notice, Opened, Started, StepFinished, Working
from videoloop.settings import LOCAL
from videoloop.utils.text import excerpt, one_line

KEYLESS = (
    "The embedded model finds what is plainly said or written, and otherwise gives moments to check. "
    "For more, set GOOGLE_API_KEY or OPENAI_API_KEY, name a local model (`videoloop doctor` suggests one), "
    "or let your own agent look (`videoloop mcp`)."
)


class Watch:
    """A line a step, under which a terminal also shows what is happening now."""

    def __init__(self, doing: str = "Opening the video") -> None:
        self.run_id: str | None = None
        self._console = Console(stderr=True, soft_wrap=True)
        self._live = Progress(
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=20),
            TimeElapsedColumn(),
            console=self._console,
            transient=True,
            redirect_stdout=False,
            disable=not self._console.is_terminal,
        )
        self._task = self._live.add_task(doing, total=None)
        self._quarters: dict[str, int] = {}

    def __enter__(self) -> Self:
        # The clients log warnings about faults that the run reports in its own words.
        logging.getLogger().addHandler(logging.NullHandler())
        self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """The live line would draw over a prompt."""
        self._live.stop()
        yield
        self._live.start()

    def show(self, event: Event) -> None:
        whose = f"{Path(video).name}: " if (video := getattr(event, "video", None)) else ""
        match event:
            case Started(run_id, model, base_url, steps_taken):
                self.run_id = run_id
                where = f" at {base_url}" if base_url else ""
                after = f", after step {steps_taken}" if steps_taken else ""
                self._print(f"Run {run_id} on {model}{where}{after}", "bold")
                if model == LOCAL:
                    self._print(KEYLESS, "dim")
                self._now("Thinking")
            case Opened(video, run_id):
                self._print(f"     {Path(video).name}, as run {run_id}", "bold")
                self._now("Thinking")
            case Decided(step, tool, thought):
                self._now(
                    excerpt(
                        one_line(f"{whose}Step {step}, {tool}: {thought}"), max(20, self._console.width - 34)
                    )
                )
            case Working(activity, fraction):
                self.progress(whose + activity, fraction)
            case StepFinished(step, summary, memory_tokens, usage):
                self._print(f"{step:>3}  {whose}{summary}")
                memory = f"memory {memory_tokens:,} tokens; " if memory_tokens else ""
                self._print(f"     {memory}so far {describe_spend(usage)}", "dim")
                self._now("Thinking")
            case Notice(text):
                self._print(whose + text, "yellow")

    def progress(self, activity: str, fraction: float) -> None:
        if fraction >= 1:
            self._now("Working")
            return
        self._live.update(self._task, description=f"{activity} {fraction:.0%}", total=1, completed=fraction)
        quarter = int(fraction * 4)
        if self._live.disable and quarter != self._quarters.get(activity):
            self._quarters[activity] = quarter
            self._print(f"     {activity}: {fraction:.0%}")

    def _now(self, description: str) -> None:
        self._live.remove_task(self._task)
        self._task = self._live.add_task(printable(description), total=None)

    def _print(self, text: str, style: str = "") -> None:
        self._console.print(Text(printable(text), style))
