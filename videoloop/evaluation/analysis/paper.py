"""What the VideoLoop paper (Huang, Xu, Lin, Yang, Luo; 2026) reports, to set beside our measurements."""

from collections.abc import Mapping

from videoloop.evaluation.analysis.schema import ModeSummary, PaperFigure
from videoloop.evaluation.sample import Dataset

FLASH, PRO = "Gemini 3 Flash", "Gemini 3.1 Pro"

# By benchmark and split, then by measure and model, then by mode.
REPORTED: dict[tuple[str | None, str | None], dict[tuple[str, str], dict[str, float]]] = {
    ("video-mme", "long"): {
        ("accuracy", FLASH): {"full": 0.858, "no-filesystem": 0.833, "append-only": 0.819, "native": 0.807},
        ("accuracy", PRO): {"full": 0.883, "native": 0.838},
        ("tokens", FLASH): {"full": 618_200, "no-filesystem": 647_000, "append-only": 614_900},
        ("hardest_accuracy", FLASH): {"full": 0.800, "append-only": 0.707},
        ("hardest_retrievability", FLASH): {"full": 0.811, "append-only": 0.609},
    },
    ("videommmu", None): {
        ("accuracy", FLASH): {"full": 0.877, "native": 0.836},
        ("accuracy", PRO): {"full": 0.888, "native": 0.846},
    },
    ("longvideobench", "long"): {
        ("accuracy", FLASH): {"full": 0.738, "native": 0.679},
        ("accuracy", PRO): {"full": 0.809, "native": 0.777},
    },
}
# The long split also goes by its duration group.
REPORTED["longvideobench", "3600"] = REPORTED["longvideobench", "long"]


def paper_figures(dataset: Dataset, modes: Mapping[str, ModeSummary]) -> list[PaperFigure]:
    """Those for which we measured the same thing, in the same mode, on the same split."""
    figures = (
        PaperFigure.model_validate({"model": model, "mode": mode, "measure": measure, "value": value})
        for (measure, model), values in REPORTED.get((dataset.benchmark, dataset.split), {}).items()
        for mode, value in values.items()
        if mode in modes
    )
    return [figure for figure in figures if ours(figure, modes[figure.mode]) is not None]


def ours(figure: PaperFigure, mode: ModeSummary) -> float | None:
    """Our measurement of what the figure reports."""
    match figure.measure:
        case "tokens":
            return mode.costs.tokens.mean if mode.accuracy else None
        case "accuracy":
            estimate = mode.accuracy
        case "hardest_accuracy":
            estimate = mode.by_difficulty.get("hardest")
        case "hardest_retrievability":
            estimate = mode.retrievability.get("hardest", [None])[-1]
    return estimate.value if estimate else None
