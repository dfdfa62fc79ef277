import json

import pytest
from click.testing import CliRunner

from support.quiz import investigator
from videoloop.cli import main


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def evaluate(provider, out, monkeypatch):
    """Runs `videoloop eval --json` on the loopback model, and returns its exit code, object and progress."""
    monkeypatch.setattr("videoloop.evaluation.publish.can_plot", lambda: False)  # Plots take seconds.
    provider.script = investigator()

    def run(questions, *flags):
        arguments = ["eval", questions, "--out", out, "--json", *provider.flags(), *flags]
        ran = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        return ran.exit_code, json.loads(ran.stdout), ran.stderr

    return run
