"""What all plots share: type, colours, and marks that read without colour too."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from matplotlib import font_manager, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MultipleLocator, PercentFormatter

from videoloop.evaluation.analysis.schema import Estimate
from videoloop.evaluation.analysis.tables import printable
from videoloop.utils.text import excerpt

WIDTH = 6.8
INK = "#222222"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
MODES = {
    "full": ("#0072B2", "o"),
    "no-filesystem": ("#009E73", "s"),
    "append-only": ("#D55E00", "^"),
    "native": ("#CC79A7", "D"),
    "no-video": ("#777777", "v"),
}
# Matplotlib's own font has no Chinese, Japanese or Korean.
OTHER_SCRIPTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei")


def styled() -> AbstractContextManager[None]:
    """The same look whatever the user's matplotlibrc says."""
    installed = font_manager.get_font_names()
    ours = {
        # A tag such as "$5 to $10" is not a formula.
        "text.parse_math": False,
        "font.family": ["DejaVu Sans", *(name for name in OTHER_SCRIPTS if name in installed)],
        "font.size": 9,
        "text.color": INK,
        "axes.titlesize": 10,
        "axes.edgecolor": "#999999",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "grid.color": "#e8e8e8",
        "figure.constrained_layout.w_pad": 0.07,
        "figure.constrained_layout.h_pad": 0.07,
        "lines.markersize": 5,
        "legend.frameon": False,
        "legend.columnspacing": 1.4,
        "legend.handletextpad": 0.4,
    }
    return style.context(["default", ours])


def blank(title: str, height: float) -> Figure:
    figure = Figure(figsize=(WIDTH, height), dpi=200, layout="constrained")
    figure.suptitle(label(title, 75), x=0.01, ha="left", fontsize=11, fontweight="bold")
    return figure


def label(text: str, characters: int) -> str:
    return excerpt(printable(text), characters)


def pen(mode: str, **more: object) -> dict[str, Any]:
    colour, marker = MODES.get(mode, (INK, "P"))
    return {"color": colour, "marker": marker, "label": mode, **more}


def errors(estimates: Sequence[Estimate]) -> list[list[float]]:
    return [[each.value - each.low for each in estimates], [each.high - each.value for each in estimates]]


def rows(axes: Axes, names: Sequence[str]) -> None:
    """Accuracy across, and a named row for each of `names` from the top down."""
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.set_xlabel("Accuracy, with its 95% interval")
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.xaxis.set_major_locator(MultipleLocator(0.1))
    axes.grid(axis="x")
    low, high = axes.get_xlim()
    axes.set_xlim(max(-0.02, min(low, high - 0.25)), min(1.02, max(high, low + 0.25)))


def percent_up(axes: Axes) -> None:
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.locator_params(axis="y", nbins=8, steps=[1, 2, 5, 10])
    axes.grid(axis="y")


def legend(figure: Figure) -> None:
    """Every panel shows the same series, so the first speaks for all."""
    handles, names = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, names, loc="outside lower center", ncols=5)
