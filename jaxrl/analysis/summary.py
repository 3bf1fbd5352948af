"""Tables with one row per group."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxrl.analysis import intervals
from jaxrl.analysis.group import DIVERGED, Group


def tabulate(
    groups: Sequence[Group], cells: Callable[[Group], dict[str, Any]], swept: Sequence[str] = ()
) -> pd.DataFrame:
    """The columns that name each group, then its `cells`."""
    names = dict.fromkeys([*swept, *(name for group in groups for name in group.settings)])
    rows = []
    for group in groups:
        own = cells(group)
        # A user's setting may share its name with a statistic, such as `threshold`.
        settings = {f"{n}_setting" if n in own else n: group.settings.get(n) for n in names}
        rows.append({"agent": group.agent, "env": group.env} | settings | own)
    return pd.DataFrame(rows)


def final_cells(group: Group) -> dict[str, Any]:
    center, low, high = intervals.mean(group.final)
    return {
        "seeds": len(group.seeds),
        "step": group.last_step,
        "final_mean": center,
        "final_low": low,
        "final_high": high,
        "diverged": int(group.diverged.sum()),
        "unfinished": int(group.unfinished.sum()),
    }


def summary_table(
    groups: Sequence[Group], thresholds: Mapping[str, float] | None = None
) -> pd.DataFrame:
    """`summary.csv`. `thresholds` gives, by task, the return that `steps_*` count up to."""

    def cells(group: Group) -> dict[str, Any]:
        row = final_cells(group)
        averaged = int(np.isfinite(group.final).sum())
        row["mean_over"] = "all runs"
        if averaged < row["seeds"]:
            kind = "surviving" if row["diverged"] else "furthest"
            row["mean_over"] = f"{averaged} {kind} of {row['seeds']} runs"
        row |= _estimates("final", group.final) | _best(group) | _estimates("auc", area(group))
        if thresholds:
            threshold = thresholds.get(group.task)
            steps = np.zeros(0) if threshold is None else steps_to(group, threshold)
            row["threshold"] = np.nan if threshold is None else threshold
            row["reached"] = np.nan if threshold is None else int(np.isfinite(steps).sum())
            row["never_reached"] = np.nan if threshold is None else int(np.isinf(steps).sum())
            row |= _estimates("steps", steps)
        return row

    return tabulate(groups, cells)


def area(group: Group) -> np.ndarray:
    """Each run's area under its curve over the curve's length, so in units of return."""
    # Runs with steps of their own may begin apart; all are measured over the same stretch.
    known = ~np.isnan(group.returns[~np.isnan(group.final)]).any(axis=0)
    steps, returns = group.steps[known], group.returns[:, known]
    if len(steps) < 2:
        return group.final
    heights = np.trapezoid(returns, steps, axis=1) / (steps[-1] - steps[0])
    return np.where(group.diverged, DIVERGED, heights)


def steps_to(group: Group, threshold: float) -> np.ndarray:
    """Each run's first evaluation at the threshold: inf if there is none, or if it diverged.

    A run short of the group's last step is NaN even if it has got there. Counting only the
    early successes of such runs would flatter the group.
    """
    first = np.where(group.returns >= threshold, group.steps, np.inf).min(axis=1, initial=np.inf)
    return np.where(np.isnan(group.final), np.nan, np.where(group.diverged, np.inf, first))


def _best(group: Group) -> dict[str, float]:
    """The TD3 paper's Table 1: the peak of the mean curve, and the population deviation there."""
    _, curve, deviation = intervals.moments(group.returns, ddof=0)
    if np.isnan(curve).all():
        return dict.fromkeys(["best_mean", "best_std", "best_step"], np.nan)
    peak = np.nanargmax(curve)
    return {"best_mean": curve[peak], "best_std": deviation[peak], "best_step": group.steps[peak]}


def _estimates(measure: str, scores: np.ndarray) -> dict[str, float]:
    cells: dict[str, float] = {}
    for name, estimator in intervals.ESTIMATORS.items():
        bounds = measure if name == "mean" else f"{measure}_{name}"
        columns = [f"{measure}_{name}", f"{bounds}_low", f"{bounds}_high"]
        cells |= dict(zip(columns, estimator(scores), strict=True))
    return cells | {f"{measure}_std": float(intervals.moments(scores)[2])}
