"""Every pair of agents on every task."""

import itertools
import math
from typing import Any

import numpy as np
import pandas as pd

from jaxrl.analysis import significance
from jaxrl.analysis.group import DIVERGED, Group, by_task, ranked
from jaxrl.analysis.intervals import ALPHA
from jaxrl.analysis.verdicts import pair_sentence

MOST_COMPARED = 30  # on one task
COLUMNS = [
    *("env", "first", "second", "step", "interpolated", "paired", "test"),
    *(f"{count}_{side}" for count in ("seeds", "diverged") for side in ("first", "second")),
    *("left_out", "difference", "difference_low", "difference_high", "prob_improvement"),
    *("effect", "p", "p_holm", "different", "seeds_needed", "only_tuned", "verdict"),
]


def compare(groups: list[Group]) -> pd.DataFrame:
    """`comparisons.csv`: a row for each pair of groups on a task, the one ahead as `first`.

    Holm's correction spans all rows, so the chance of any false "different" is 5% at most.
    """
    rows, skipped = [], 0
    for rivals in by_task(groups).values():
        started = ranked([group for group in rivals if len(group.steps)])
        pairs = list(itertools.combinations(started[:MOST_COMPARED], 2))
        rows += [_pair(*pair) for pair in pairs]
        skipped += math.comb(len(started), 2) - len(pairs)
    p = np.array([row["p"] for row in rows], float)
    family = int(np.isfinite(p).sum()) + skipped
    for row, adjusted in zip(rows, significance.holm(p, family), strict=True):
        row |= {"p_holm": adjusted, "different": bool(adjusted <= ALPHA)}
        if adjusted > ALPHA:
            row["seeds_needed"] = _seeds_needed(row, ALPHA / family)
        row["verdict"] = pair_sentence(row)
    return pd.DataFrame(rows, columns=COLUMNS)


def common_step(one: Group, other: Group) -> int:
    """The last step at which both were evaluated.

    Schedules that never meet in the second half of the shorter run would be compared too early
    to mean much. They are compared where the shorter ends, and the other is interpolated.
    """
    end = min(one.last_step, other.last_step)
    shared = int(np.intersect1d(one.steps, other.steps, assume_unique=True).max(initial=-1))
    return shared if 2 * shared >= end else end


def _pair(one: Group, other: Group) -> dict[str, Any]:
    step = common_step(one, other)
    ours, theirs = one.at(step), other.at(step)
    we_have, they_have = ~np.isnan(ours), ~np.isnan(theirs)
    ours, theirs = ours[we_have], theirs[they_have]
    paired = (
        one.starts is not None
        and one.starts == other.starts
        and np.array_equal(one.seeds[we_have], other.seeds[they_have])
    )
    row: dict[str, Any] = {"p": np.nan}
    if len(ours) and len(theirs):
        found = significance.difference(ours, theirs, paired)
        if found.effect < 0:
            return _pair(other, one)
        names = ("difference", "difference_low", "difference_high")
        row = dict(zip(names, found.estimate, strict=True)) | {
            "test": found.test,
            "prob_improvement": significance.probability_of_improvement(ours, theirs),
            "effect": found.effect,
            "p": found.p,
        }
    tuned = [group.label for group in (one, other) if _is_tuned(group)]
    return row | {
        "env": one.task,
        "first": one.label,
        "second": other.label,
        "step": step,
        "interpolated": not (step in one.steps and step in other.steps),
        "paired": paired,
        "seeds_first": len(ours),
        "seeds_second": len(theirs),
        "diverged_first": int((ours == DIVERGED).sum()),
        "diverged_second": int((theirs == DIVERGED).sum()),
        "left_out": int((~we_have).sum() + (~they_have).sum()),
        "only_tuned": tuned[0] if len(tuned) == 1 else "",
    }


def _is_tuned(group: Group) -> bool:
    return group.chosen_from > 1 or (group.config is not None and group.config.preset == "tuned")


def _seeds_needed(row: dict[str, Any], alpha: float) -> float:
    needed = significance.seeds_needed(row["effect"], row["paired"], alpha)
    if row["diverged_first"] or row["diverged_second"]:
        # However wide the gap, n pairs of ranks cannot give a p below 2 / 2^n.
        needed = max(needed, math.ceil(math.log2(2 / alpha)))
    return max(needed, min(row["seeds_first"], row["seeds_second"]) + 1)
