"""Questions from a file or a benchmark's folder, all checked before anything is spent on them."""

from videoloop.evaluation.datasets.loading import load_dataset, with_difficulty

__all__ = ["load_dataset", "with_difficulty"]
