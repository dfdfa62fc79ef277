"""One run in the terminal, from its live progress to its answer, pause or failure, and its report."""

import signal
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain

import click

from videoloop import wording
from videoloop.cli import steer
from videoloop.cli.display import print_result
from videoloop.cli.export import checked_export, export_beside
from videoloop.cli.failures import Interrupted, printable
from videoloop.cli.watch import Watch
from videoloop.control import Control
from videoloop.errors import InputError, RunFailed, explain
from videoloop.graph.runner import Runner
from videoloop.media.video.cache import in_use
from videoloop.result import Result
from videoloop.runs.destination import REPORT, Destination
from videoloop.runs.library import Library
from videoloop.runs.store import Home
from videoloop.settings import Settings
from videoloop.steering import Pause, Reply, RunPaused
from videoloop.utils.redaction import redact

TerminalWork = Callable[[Runner], Result]


@dataclass(frozen=True)
class TerminalRun:
    as_json: bool
    report: str | None
    force: bool = False
    base_url: str | None = None
    allow_unsandboxed: bool = False
    output: str | None = None

    def run(self, settings: Settings, work: TerminalWork) -> None:
        """Files are checked first and written last, so that nothing in them can cost the answer."""
        export = None if self.output is None else checked_export(self.output, self.force)
        if self.report is not None:
            report = Destination.checked(self.report, REPORT, force=self.force)
            if export and export.path.resolve() == report.path.resolve():
                raise InputError("-o and --report need a file each.")
        try:
            result = self._watched(settings, work)
        except Interrupted:
            raise
        except RunPaused as paused:
            steer.announce(paused, self._kept_flags, as_json=self.as_json, shown=self._prompts)
            self._write_report(paused.run_id)
            raise SystemExit(steer.PAUSED) from None
        except RunFailed as failure:
            self._write_report(failure.run_id)
            raise
        print_result(result, self.as_json)
        self._write_report(result.run_id)
        if export:
            said = [wording.not_found(result.leads, in_folder=bool(result.videos)), *wording.caveats(result)]
            export_beside(
                export, result, said, again=f"Try again with: videoloop export {result.run_id} -o FILE"
            )

    @property
    def _prompts(self) -> bool:
        """A program that wants JSON may have inherited a terminal, and must not hang on it."""
        return not self.as_json and steer.can_prompt()

    @property
    def _kept_flags(self) -> list[str]:
        """Those that a run does not store."""
        switches = {
            "--allow-unsandboxed": self.allow_unsandboxed,
            "--json": self.as_json,
            "--force": self.force,
        }
        files = [[flag, name] for flag, name in (("--report", self.report), ("-o", self.output)) if name]
        return [*filter(switches.get, switches), *chain.from_iterable(files)]

    def _watched(self, settings: Settings, work: TerminalWork) -> Result:
        def consult(pause: Pause) -> Reply | None:
            if not self._prompts:
                return None
            with watch.suspended():
                return steer.prompt(pause)

        library = Library.configured(
            settings, base_url=self.base_url, allow_unsandboxed=self.allow_unsandboxed, allow_urls=True
        )
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with in_use(library.home.cache, "ask"), Watch() as watch:
            try:
                return work(Runner(library, Control(watch.show), consult=consult))
            except KeyboardInterrupt:
                if watch.run_id is None:
                    raise
                raise Interrupted(watch.run_id) from None

    def _write_report(self, run_id: str) -> None:
        if self.report is None:
            return
        try:
            with Watch("Writing the report") as watch:
                from videoloop.report.page import write_report
                from videoloop.report.source import ReportSource

                home, path = Home.at(), Destination.checked(self.report, REPORT, force=self.force).path
                source = ReportSource.open(home.run(run_id), home)
                notes = write_report(source, path, progress=watch.progress, force=self.force)
        except (Exception, KeyboardInterrupt) as error:
            again = f"Try again with: videoloop report {run_id} -o FILE"
            message = f"The report was not written: {redact(explain(error))}\n{again}"
            click.secho(printable(message), fg="yellow", err=True)
        else:
            click.echo(
                printable("\n".join([*(f"Note: {note}" for note in notes), f"Report: {path}"])), err=True
            )
