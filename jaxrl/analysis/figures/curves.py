"""Learning curves of the return, or of any diagnostic."""

from typing import Literal, get_args

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from jaxrl.analysis import intervals
from jaxrl.analysis.figures import canvas
from jaxrl.analysis.figures.palette import Pen, Pens, drawable, pens_for
from jaxrl.analysis.group import DIVERGED, Group, by_task
from jaxrl.errors import InputError, unknown

Band = Literal["interval", "std", "half-std", "none"]
BANDS = {
    "interval": " Bands: 95% t interval of that mean, not the spread of the seeds.",
    "std": " Bands: one standard deviation across seeds, each way.",
    "half-std": " Bands: half a standard deviation across seeds, each way.",
    "none": "",
}
AXIS_NAMES = {
    "return": "Return",
    "train_return": "Training return",
    "critic_loss": "Critic loss",
    "actor_loss": "Actor loss",
    "q_mean": "Mean Q",
    "entropy": "Entropy",
    "alpha_mean": "Temperature α",
}
MOST_POINTS = 1000  # more than a printed panel can show
MOST_SEED_LINES = 50


def learning_curves(
    groups: list[Group],
    column: str = "return",
    *,
    band: Band = "interval",
    smooth: int = 1,
    seed_lines: bool = False,
    caption: bool = True,
    pens: Pens | None = None,
) -> Figure:
    """The mean of `column` over seeds against steps, with a panel for each environment.

    `smooth` averages each run over that many neighbouring evaluations first.
    """
    check_style(band, smooth)
    if column != "return":
        having = [group for group in groups if group.measured(column)]
        if not having:
            logged = {name for group in groups for name in group.rows} - {"seed", "step", column}
            raise unknown("column", column, sorted(logged))
        groups = having
    groups, left_out = drawable(groups)
    pens = pens_for(groups, pens)
    tasks = by_task(groups)
    figure, axes = canvas.panels(list(tasks))
    for ax, rivals in zip(axes, tasks.values(), strict=True):
        runs = [smoothed(group.column(column), smooth) for group in rivals]
        for group, values in zip(rivals, runs, strict=True):
            _draw(ax, group, values, pens[group.label], band, seed_lines, len(rivals))
        _frame(ax, rivals, runs, may_be_log=column != "return")
    canvas.name_axes(axes, "Environment steps", AXIS_NAMES.get(column, column))
    canvas.add_legend(figure, (group.label for group in groups), pens)
    text = _caption(groups, band, smooth, seed_lines) + left_out
    return canvas.add_caption(figure, text, caption)


def check_style(band: str, smooth: int) -> None:
    if band not in get_args(Band):
        raise unknown("band", band, get_args(Band))
    if smooth < 1:
        raise InputError(f"smooth counts evaluations and must be at least 1, not {smooth}")


def smoothed(runs: np.ndarray, window: int) -> np.ndarray:
    """A centred moving mean. It narrows toward a run's ends, which so keep their true values."""
    if window == 1:
        return runs
    finite = np.isfinite(runs)
    sums = np.pad(np.where(finite, runs, 0).cumsum(axis=1), ((0, 0), (1, 0)))
    counts = np.pad(finite.cumsum(axis=1), ((0, 0), (1, 0)))
    nearest_end = np.minimum(counts[:, :-1], counts[:, -1:] - counts[:, 1:])
    index = np.arange(runs.shape[1])
    start = index - np.minimum(nearest_end, window // 2)
    stop = index + np.minimum(nearest_end, (window - 1) // 2) + 1
    run = np.arange(len(runs))[:, None]
    size = np.maximum(counts[run, stop] - counts[run, start], 1)
    return np.where(finite, (sums[run, stop] - sums[run, start]) / size, runs)


def _draw(
    ax: Axes, group: Group, runs: np.ndarray, pen: Pen, band: Band, seed_lines: bool, rivals: int
) -> None:
    if not len(group.steps):
        return
    shown = np.unique(np.linspace(0, len(group.steps) - 1, MOST_POINTS).round().astype(int))
    steps, runs = group.steps[shown], runs[:, shown]
    count, center, deviation = intervals.moments(runs)
    reach = {
        "interval": intervals.t_quantile(count - 1) * deviation / np.sqrt(np.maximum(count, 1)),
        "std": deviation,
        "half-std": deviation / 2,
        "none": np.nan,
    }[band]
    if seed_lines:
        lines = [np.column_stack([steps, run]) for run in runs[:MOST_SEED_LINES]]
        ax.add_collection(LineCollection(lines, colors=pen.colour, linewidths=0.35, alpha=0.4))
    canvas.line_with_band(ax, steps, (center, center - reach, center + reach), pen, rivals)
    when = group.steps[(group.returns[group.diverged] == DIVERGED).argmax(axis=1)]
    canvas.mark_divergence(ax, np.unique(when), pen)


def _frame(ax: Axes, groups: list[Group], runs: list[np.ndarray], may_be_log: bool) -> None:
    """Set the limits. Two seeds have a band so wide that it would flatten every curve."""
    canvas.count_steps(ax)
    end = max(1, *(group.last_step for group in groups))
    ax.set_xlim(-0.02 * end, 1.02 * end)
    values = np.concatenate([run[np.isfinite(run)] for run in runs])
    if may_be_log and len(values) and 0 < 1e4 * values.min() < values.max():
        # One exploding loss would otherwise press all the others onto the axis.
        ax.set_ylim(values.min() / 2, values.max() * 2)
        ax.set_yscale("log")
    elif len(values) and np.ptp(values) > 0:
        low, high = ax.get_ylim()
        margin = 0.08 * np.ptp(values)
        ax.set_ylim(max(low, values.min() - margin), min(high, values.max() + margin))


def _caption(groups: list[Group], band: Band, smooth: int, seed_lines: bool) -> str:
    fewest, most = (pick(len(group.seeds) for group in groups) for pick in (min, max))
    counts = str(most) if fewest == most else f"{fewest} to {most}"
    text = f"Lines: mean of {counts} seeds.{BANDS[band]}" if most > 1 else "One seed, so no band."
    if seed_lines:
        capped = f", the first {MOST_SEED_LINES}" if most > MOST_SEED_LINES else ""
        text += f" Thin lines: single seeds{capped}."
    if smooth > 1:
        text += f" Smoothed over {smooth} evaluations."
    if diverged := sum(int(group.diverged.sum()) for group in groups):
        text += f" Diverged runs: {diverged}, marked ×; from there the mean is of survivors only."
    if unfinished := sum(int(group.unfinished.sum()) for group in groups):
        text += f" Unfinished runs: {unfinished}, counted as far as they got."
    return text
