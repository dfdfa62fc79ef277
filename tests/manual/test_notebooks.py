"""The notebooks run, on small input and the loopback model."""

import nbformat
import pytest
from nbclient import NotebookClient

from support.process import ROOT

SMALL = 'MODEL = JUDGE = "openai:gpt-5.5"; MINUTES = 2; FLAGS = ["--limit", 2]'


@pytest.fixture
def outputs_of(script, tmp_path):
    def run(name):
        notebook = nbformat.read(ROOT / "notebooks" / name, as_version=4)
        (parameters,) = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", [])]
        parameters.source += f"\n{SMALL}"
        NotebookClient(notebook, timeout=300).execute(cwd=tmp_path)
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        return "".join(output.get("text", "") for output in outputs), [one.get("data", {}) for one in outputs]

    return run


def test_one_run_shows_memory_changing_and_the_evidence(outputs_of):
    printed, shown = outputs_of("one-run.ipynb")
    assert "Step 2, analyze" in printed
    assert "+ [E2]" in printed.partition("After step 002")[2]
    assert any("data:image/" in data.get("text/html", "") for data in shown)


def test_the_ablation_runs_every_mode_and_draws_its_plots(outputs_of, tmp_path):
    printed, shown = outputs_of("ablation.ipynb")
    assert all(f"\n{mode} " in printed for mode in ("no-filesystem", "append-only", "native", "no-video"))
    plots = {plot.stem for plot in tmp_path.glob("output/ablation/plots/*.png")}
    assert {"accuracy", "retrievability", "timeline"} <= plots
    assert sum("image/png" in data for data in shown) == len(plots)
