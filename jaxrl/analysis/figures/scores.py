"""Final scores with their intervals, on each environment and across them."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxrl.analysis import aggregate, intervals
from jaxrl.analysis.figures import canvas
from jaxrl.analysis.figures.palette import MOST_LINES, Pen, Pens, drawable, pens_for
from jaxrl.analysis.group import Group, by_task

MOST_DOTS = 200


def final_intervals(
    groups: list[Group], *, caption: bool = True, pens: Pens | None = None
) -> Figure:
    """Each seed's final return, beside the mean and its interval."""
    groups, left_out = drawable(groups)
    pens = pens_for(groups, pens)
    tasks = by_task(groups)
    labels = list(dict.fromkeys(group.label for group in groups))
    figure, axes = _rows(list(tasks), labels)
    for ax, rivals in zip(axes, tasks.values(), strict=True):
        for group in rivals:
            row, pen, seeds = labels.index(group.label), pens[group.label], group.final[:MOST_DOTS]
            ax.plot(
                seeds, np.full(len(seeds), row + 0.25), ".", color=pen.colour, ms=2.5, alpha=0.5
            )
            _bar(ax, row - 0.08, intervals.mean(group.final), pen, int(group.diverged.sum()))
    canvas.name_axes(axes, x="Final return")
    text = "Bars: mean at the last evaluation, with its 95% t interval. Dots: single seeds"
    text += f", the first {MOST_DOTS}." if max(len(g.seeds) for g in groups) > MOST_DOTS else "."
    if any(len({group.last_step for group in rivals}) > 1 for rivals in tasks.values()):
        text += " The agents end at different steps."
    if any(group.diverged.any() for group in groups):
        text += " ×n: n runs diverged, and the hollow mean is of survivors only."
    return canvas.add_caption(figure, text + left_out, caption)


def aggregate_intervals(
    scores: Mapping[str, aggregate.Scores], *, caption: bool = True, pens: Pens | None = None
) -> Figure:
    """The interquartile mean, median, mean and optimality gap across environments."""
    scores, pens, remarks = _comparable(scores, pens)
    table = aggregate.aggregate_table(scores)
    figure, axes = _rows(list(aggregate.STATISTICS.values()), list(scores))
    for ax, name in zip(axes, aggregate.STATISTICS, strict=True):
        for row, (_, cells) in enumerate(table.iterrows()):
            estimate = intervals.Estimate(*cells[[name, f"{name}_low", f"{name}_high"]])
            unscored = name == "mean" or not np.isfinite(estimate).all()
            _bar(ax, row, estimate, pens[cells["agent"]], cells["diverged"] if unscored else 0)
    canvas.name_axes(axes, x="Normalised score")
    text = "Final scores across environments, with 95% stratified bootstrap intervals."
    text += " A lower optimality gap is better."
    if table["diverged"].any():
        text += " ×n: n runs diverged. They rank worst, and the mean is of survivors only."
    return canvas.add_caption(figure, text + remarks, caption)


def performance_profiles(
    scores: Mapping[str, aggregate.Scores], *, caption: bool = True, pens: Pens | None = None
) -> Figure:
    """The share of each agent's runs that end above each normalised score."""
    scores, pens, remarks = _comparable(scores, pens)
    runs = np.concatenate([task for own in scores.values() for task in own.tasks])
    runs = runs[np.isfinite(runs)]
    levels = np.linspace(max(runs.min(initial=0), -1), min(runs.max(initial=1), 3) + 0.02, 200)
    figure, (ax,) = canvas.panels([""], wide=len(scores) > 6)
    for label, own in scores.items():
        share, low, high = aggregate.profile(own.tasks, levels)
        canvas.line_with_band(ax, levels, (share, low, high), pens[label], len(scores))
    ax.set_ylim(-0.02, 1.02)
    canvas.name_axes([ax], "Normalised score τ", "Share of runs above τ")
    canvas.add_legend(figure, scores, pens)
    text = (
        "Performance profiles. Bands: pointwise 95% stratified bootstrap intervals."
        " A diverged run is above no score."
    )
    return canvas.add_caption(figure, text + remarks, caption)


def _comparable(
    scores: Mapping[str, aggregate.Scores], pens: Pens | None
) -> tuple[dict[str, aggregate.Scores], Pens, str]:
    """The agents that ran on the same environments, since only they belong in one figure."""
    suites = {label: tuple(group.task for group in own.groups) for label, own in scores.items()}
    largest = max(suites.values(), key=len)
    labels = [label for label in scores if suites[label] == largest][:MOST_LINES]
    remarks = f" Environments: {len(largest)}."
    if len(labels) < len(scores):
        remarks += (
            f" Not drawn: {len(scores) - len(labels)} of {len(scores)} agents, for lack of room"
            " or because they ran on other environments."
        )
    own_pens = pens_for((scores[label].groups[0] for label in labels), pens)
    return {label: scores[label] for label in labels}, own_pens, remarks


def _rows(titles: Sequence[str], labels: Sequence[str]) -> tuple[Figure, list[Axes]]:
    """Panels with a row for each label, named along the left edge."""
    names = [canvas.literal(label, 26) for label in labels]
    lines = max(name.count("\n") for name in names) + 1
    figure, axes = canvas.panels(titles, height=0.7 + len(names) * (0.07 + 0.11 * lines))
    for ax in axes:
        leftmost = ax.get_subplotspec().is_first_col()  # type: ignore[union-attr]
        ax.set_yticks(range(len(names)), names if leftmost else [""] * len(names))
        ax.set_ylim(len(names) - 0.4, -0.6)
        ax.tick_params(axis="y", length=0)
        ax.locator_params(axis="x", nbins=3 if len(titles) > 2 else 4)
    return figure, axes


def _bar(ax: Axes, row: float, estimate: intervals.Estimate, pen: Pen, diverged: int) -> None:
    center, low, high = estimate
    ax.plot([low, high], [row, row], color=pen.colour, lw=2, solid_capstyle="butt")
    ax.plot(center, row, "o", color=pen.colour, ms=3.2, mfc="white" if diverged else pen.colour)
    if diverged:
        edge = ax.get_yaxis_transform()
        ax.text(0.01, row, f"×{diverged}", transform=edge, va="center", size=canvas.SMALL_FONT)
