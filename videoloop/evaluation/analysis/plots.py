"""A summary's plots. They need the `eval` extra, and neither pyplot nor a display."""

import io
import warnings
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from matplotlib import font_manager, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, MultipleLocator, PercentFormatter

from videoloop.evaluation.analysis.schema import Estimate, Group, Summary
from videoloop.evaluation.analysis.sections import Name, percent, tag_key, title
from videoloop.evaluation.analysis.tables import printable
from videoloop.utils.text import excerpt

# Past these a plot cannot be read. The tables hold everything.
MAX_TAGS = 8
MAX_GROUPS = 30

WIDTH = 6.8
INK = "#222222"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
MODES = {
    "full": ("#0072B2", "o"),
    "no-filesystem": ("#009E73", "s"),
    "append-only": ("#D55E00", "^"),
    "native": ("#CC79A7", "D"),
    "no-briefing": ("#56B4E9", "X"),
    "no-check": ("#E69F00", "*"),
    "no-video": ("#777777", "v"),
}
# Matplotlib's own font has no Chinese, Japanese or Korean.
OTHER_SCRIPTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei")


def figures(summary: Summary) -> dict[str, Figure]:
    """Those that have data, by a name that is safe in a path."""
    modes, main = summary.modes, summary.modes[summary.mode]
    judged = [mode.retrievability for mode in modes.values() if mode.retrievability]
    tags = [tag for tag, groups in main.by_tag.items() if 1 < len(groups) <= MAX_GROUPS][:MAX_TAGS]
    drawn = {}
    with _styled():
        if main.accuracy:
            drawn["accuracy"] = _accuracy(summary)
        if main.accuracy and sum(bool(mode.costs.tokens.mean) for mode in modes.values()) > 1:
            drawn["cost"] = _against_tokens(summary)
        for tag in tags:
            by_mode = {name: mode.by_tag[tag] for name, mode in modes.items()}
            drawn[tag_key(summary, tag)] = _breakdown(tag, by_mode)
        if main.by_difficulty:
            quartiles = {name: mode.by_difficulty for name, mode in modes.items()}
            drawn["difficulty"] = _breakdown("difficulty quartile", quartiles)
        if any(mode.timeline for mode in modes.values()):
            drawn["timeline"] = _timeline(summary)
        if judged:
            drawn["retrievability"] = _retrievability(summary, ["all"])
        if judged and main.by_difficulty:
            drawn["retrievability-by-difficulty"] = _retrievability(summary, list(main.by_difficulty))
    return drawn


def png(figure: Figure) -> bytes:
    image = io.BytesIO()
    with _styled(), warnings.catch_warnings():
        # A script that no installed font has would otherwise warn once for each character.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure.savefig(image, format="png", metadata={"Title": figure.get_suptitle()})
    return image.getvalue()


def _accuracy(summary: Summary) -> Figure:
    estimates = {name: mode.accuracy for name, mode in summary.modes.items() if mode.accuracy}
    reported = [figure for figure in summary.paper if figure.measure == "accuracy"]
    figure = _blank(title(summary), 1.1 + 0.45 * len(estimates) + 0.3 * bool(reported))
    axes = figure.subplots()
    for row, (name, estimate) in enumerate(estimates.items()):
        pen = _pen(name, label=None)
        axes.errorbar(estimate.value, row, xerr=_errors([estimate]), capsize=3, **pen)
        axes.annotate(
            percent(estimate.value), (estimate.value, row), (0, 6), textcoords="offset points", ha="center"
        )
    for model, marker in zip(dict.fromkeys(each.model for each in reported), "x+", strict=False):
        own = [each for each in reported if each.model == model]
        values, rows = [each.value for each in own], [list(estimates).index(each.mode) + 0.24 for each in own]
        axes.plot(values, rows, marker, color=INK, label=f"The paper's, with {model}")
    _rows(axes, list(estimates))
    axes.set_ylim(top=-0.65)
    if reported:
        _legend(figure)
    return figure


def _against_tokens(summary: Summary) -> Figure:
    figure = _blank("Accuracy against tokens", 3.8)
    axes = figure.subplots()
    for name, mode in summary.modes.items():
        if mode.accuracy and mode.costs.tokens.mean:
            errors = _errors([mode.accuracy])
            pen = _pen(name, linestyle="none", capsize=3, elinewidth=1, fillstyle="none", markersize=7)
            axes.errorbar(mode.costs.tokens.mean, mode.accuracy.value, yerr=errors, **pen)
    axes.set(xlabel="Mean tokens an answer", ylabel="Accuracy, with its 95% interval")
    axes.set_xlim(-0.02 * axes.dataLim.xmax, 1.06 * axes.dataLim.xmax)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    _percent_up(axes)
    _legend(figure)
    return figure


def _breakdown(by: str, modes: Mapping[str, Mapping[Name, Estimate]]) -> Figure:
    groups = next(iter(modes.values()))
    figure = _blank(f"Accuracy by {by}", 1.2 + len(groups) * (0.2 + 0.085 * len(modes)))
    axes = figure.subplots()
    for row in range(0, len(groups), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#f5f5f5", linewidth=0, zorder=0)
    for place, (name, own) in enumerate(modes.items()):
        estimates = list(own.values())
        rows = np.arange(len(groups)) + 0.8 * ((place + 0.5) / len(modes) - 0.5)
        pen = _pen(name, linestyle="none", elinewidth=1, markersize=4)
        axes.errorbar([each.value for each in estimates], rows, xerr=_errors(estimates), **pen)
    _rows(axes, [f"{_label(name, 28)} (n={each.questions})" for name, each in groups.items()])
    _legend(figure)
    return figure


def _timeline(summary: Summary) -> Figure:
    shares = {name: mode.timeline for name, mode in summary.modes.items() if mode.timeline}
    figure = _blank("Where each mode looks", 2.6)
    panels = figure.subplots(1, len(shares), sharey=True, squeeze=False)[0]
    for axes, (name, tenths) in zip(panels, shares.items(), strict=True):
        width = 1 / len(tenths)
        axes.bar((np.arange(len(tenths)) + 0.5) * width, tenths, 0.88 * width, color=_pen(name)["color"])
        axes.axhline(width, color=INK, linestyle=":", linewidth=1)
        axes.set(title=name, xlim=(0, 1), xticks=[0, 0.5, 1])
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        _percent_up(axes)
    panels[0].set_ylabel("Share of frames")
    figure.supxlabel("Position in the video. The dotted line is an even spread.", fontsize=9)
    return figure


def _retrievability(summary: Summary, groups: list[Group]) -> Figure:
    overall = groups == ["all"]
    heading = "Retrievability" + ("" if overall else " by difficulty quartile") + ", with 95% intervals"
    shape = (2, 2) if len(groups) == 4 else (1, len(groups))
    figure = _blank(heading, 1.8 + 1.8 * shape[0])
    panels = figure.subplots(*shape, sharex=True, sharey=True, squeeze=False)
    for axes, group in zip(panels.flat, groups, strict=True):
        curves = {
            name: mode.retrievability[group] for name, mode in summary.modes.items() if mode.retrievability
        }
        _curves(axes, curves)
        if not overall:
            axes.set_title(f"{group} (n={next(iter(curves.values()))[0].questions})")
        axes.set(xlabel="Steps taken", ylabel="Blind judge's accuracy")
        axes.label_outer()
    _legend(figure)
    return figure


def _curves(axes: Axes, curves: Mapping[str, list[Estimate]]) -> None:
    steps = range(max(map(len, curves.values())))
    for place, (name, curve) in enumerate(curves.items()):
        held = [curve[: step + 1][-1] for step in steps]
        pen = _pen(name, markevery=1 + len(steps) // 12, markersize=4, clip_on=False)
        # Side by side, so that modes that tie do not hide each other.
        shift = 0.012 * len(steps) * (place - (len(curves) - 1) / 2)
        axes.plot(np.add(steps, shift), [each.value for each in held], **pen)
        lows, highs = [each.low for each in held], [each.high for each in held]
        axes.fill_between(steps, lows, highs, color=pen["color"], alpha=0.1, linewidth=0)
    axes.set_ylim(0, 1)
    axes.margins(x=0.02)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    _percent_up(axes)


def _styled() -> AbstractContextManager[None]:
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


def _blank(title: str, height: float) -> Figure:
    figure = Figure(figsize=(WIDTH, height), dpi=200, layout="constrained")
    figure.suptitle(_label(title, 75), x=0.01, ha="left", fontsize=11, fontweight="bold")
    return figure


def _label(text: str, characters: int) -> str:
    return excerpt(printable(text), characters)


def _pen(mode: str, **more: object) -> dict[str, Any]:
    colour, marker = MODES.get(mode, (INK, "P"))
    return {"color": colour, "marker": marker, "label": mode, **more}


def _errors(estimates: Sequence[Estimate]) -> list[list[float]]:
    return [[each.value - each.low for each in estimates], [each.high - each.value for each in estimates]]


def _rows(axes: Axes, names: Sequence[str]) -> None:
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


def _percent_up(axes: Axes) -> None:
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.locator_params(axis="y", nbins=8, steps=[1, 2, 5, 10])
    axes.grid(axis="y")


def _legend(figure: Figure) -> None:
    """Every panel shows the same series, so the first speaks for all."""
    handles, names = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, names, loc="outside lower center", ncols=5)
