"""What a caller is given. It can draw itself from the run's files, so it lies above all that reads them."""

from typing import ClassVar

from videoloop.outcome import StoredResult


class Result(StoredResult):
    kind: ClassVar[str] = "result"
    """As on the events that it follows in a stream."""

    def _repr_html_(self) -> str:
        """A notebook shows the answer with its evidence frames."""
        from videoloop.report.notebook import evidence_html  # Only a notebook waits for the templates.

        return evidence_html(self)
