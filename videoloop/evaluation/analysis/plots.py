"""A summary's plots. They need the `eval` extra, and neither pyplot nor a display."""

import io
import warnings
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from videoloop.evaluation.analysis import canvas
from videoloop.evaluation.analysis.schema import Estimate, Group, Summary
from videoloop.evaluation.analysis.sections import Name, percent, tag_key, title

# Past these a plot cannot be read. The tables hold everything.
MAX_TAGS = 8
MAX_GROUPS = 30


def figures(summary: Summary) -> dict[str, Figure]:
    """Those that have data, by a name that is safe in a path."""
    modes, main = summary.modes, summary.modes[summary.mode]
    judged = [mode.retrievability for mode in modes.values() if mode.retrievability]
    tags = [tag for tag, groups in main.by_tag.items() if 1 < len(groups) <= MAX_GROUPS][:MAX_TAGS]
    drawn = {}
    with canvas.styled():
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
    with canvas.styled(), warnings.catch_warnings():
        # A script that no installed font has would otherwise warn once for each character.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure.savefig(image, format="png", metadata={"Title": figure.get_suptitle()})
    return image.getvalue()


def _accuracy(summary: Summary) -> Figure:
    estimates = {name: mode.accuracy for name, mode in summary.modes.items() if mode.accuracy}
    reported = [figure for figure in summary.paper if figure.measure == "accuracy"]
    figure = canvas.blank(title(summary), 1.1 + 0.45 * len(estimates) + 0.3 * bool(reported))
    axes = figure.subplots()
    for row, (name, estimate) in enumerate(estimates.items()):
        pen = canvas.pen(name, label=None)
        axes.errorbar(estimate.value, row, xerr=canvas.errors([estimate]), capsize=3, **pen)
        axes.annotate(
            percent(estimate.value), (estimate.value, row), (0, 6), textcoords="offset points", ha="center"
        )
    for model, marker in zip(dict.fromkeys(each.model for each in reported), "x+", strict=False):
        own = [each for each in reported if each.model == model]
        values, rows = [each.value for each in own], [list(estimates).index(each.mode) + 0.24 for each in own]
        axes.plot(values, rows, marker, color=canvas.INK, label=f"The paper's, with {model}")
    canvas.rows(axes, list(estimates))
    axes.set_ylim(top=-0.65)
    if reported:
        canvas.legend(figure)
    return figure


def _against_tokens(summary: Summary) -> Figure:
    figure = canvas.blank("Accuracy against tokens", 3.8)
    axes = figure.subplots()
    for name, mode in summary.modes.items():
        if mode.accuracy and mode.costs.tokens.mean:
            errors = canvas.errors([mode.accuracy])
            pen = canvas.pen(name, linestyle="none", capsize=3, elinewidth=1, fillstyle="none", markersize=7)
            axes.errorbar(mode.costs.tokens.mean, mode.accuracy.value, yerr=errors, **pen)
    axes.set(xlabel="Mean tokens an answer", ylabel="Accuracy, with its 95% interval")
    axes.set_xlim(-0.02 * axes.dataLim.xmax, 1.06 * axes.dataLim.xmax)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    canvas.percent_up(axes)
    canvas.legend(figure)
    return figure


def _breakdown(by: str, modes: Mapping[str, Mapping[Name, Estimate]]) -> Figure:
    groups = next(iter(modes.values()))
    figure = canvas.blank(f"Accuracy by {by}", 1.2 + len(groups) * (0.2 + 0.085 * len(modes)))
    axes = figure.subplots()
    for row in range(0, len(groups), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#f5f5f5", linewidth=0, zorder=0)
    for place, (name, own) in enumerate(modes.items()):
        estimates = list(own.values())
        rows = np.arange(len(groups)) + 0.8 * ((place + 0.5) / len(modes) - 0.5)
        pen = canvas.pen(name, linestyle="none", elinewidth=1, markersize=4)
        axes.errorbar([each.value for each in estimates], rows, xerr=canvas.errors(estimates), **pen)
    canvas.rows(axes, [f"{canvas.label(name, 28)} (n={each.questions})" for name, each in groups.items()])
    canvas.legend(figure)
    return figure


def _timeline(summary: Summary) -> Figure:
    shares = {name: mode.timeline for name, mode in summary.modes.items() if mode.timeline}
    figure = canvas.blank("Where each mode looks", 2.6)
    panels = figure.subplots(1, len(shares), sharey=True, squeeze=False)[0]
    for axes, (name, tenths) in zip(panels, shares.items(), strict=True):
        width = 1 / len(tenths)
        axes.bar(
            (np.arange(len(tenths)) + 0.5) * width, tenths, 0.88 * width, color=canvas.pen(name)["color"]
        )
        axes.axhline(width, color=canvas.INK, linestyle=":", linewidth=1)
        axes.set(title=name, xlim=(0, 1), xticks=[0, 0.5, 1])
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        canvas.percent_up(axes)
    panels[0].set_ylabel("Share of frames")
    figure.supxlabel("Position in the video. The dotted line is an even spread.", fontsize=9)
    return figure


def _retrievability(summary: Summary, groups: list[Group]) -> Figure:
    overall = groups == ["all"]
    heading = "Retrievability" + ("" if overall else " by difficulty quartile") + ", with 95% intervals"
    shape = (2, 2) if len(groups) == 4 else (1, len(groups))
    figure = canvas.blank(heading, 1.8 + 1.8 * shape[0])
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
    canvas.legend(figure)
    return figure


def _curves(axes: Axes, curves: Mapping[str, list[Estimate]]) -> None:
    steps = range(max(map(len, curves.values())))
    for place, (name, curve) in enumerate(curves.items()):
        held = [curve[: step + 1][-1] for step in steps]
        pen = canvas.pen(name, markevery=1 + len(steps) // 12, markersize=4, clip_on=False)
        # Side by side, so that modes that tie do not hide each other.
        shift = 0.012 * len(steps) * (place - (len(curves) - 1) / 2)
        axes.plot(np.add(steps, shift), [each.value for each in held], **pen)
        lows, highs = [each.low for each in held], [each.high for each in held]
        axes.fill_between(steps, lows, highs, color=pen["color"], alpha=0.1, linewidth=0)
    axes.set_ylim(0, 1)
    axes.margins(x=0.02)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    canvas.percent_up(axes)
