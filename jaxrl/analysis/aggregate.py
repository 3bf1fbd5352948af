"""Scores across environments, after Agarwal et al. (2021, arXiv 2108.13264).

An agent's numbers depend on its own runs and the fixed references, and on no other agent.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from jaxrl.analysis.group import DIVERGED, Group
from jaxrl.analysis.intervals import ALPHA, t_quantile
from jaxrl.analysis.references import Reference

STATISTICS = {"iqm": "IQM", "median": "Median", "mean": "Mean", "optimality_gap": "Optimality gap"}
RESAMPLES = 2000
MOST_DRAWS = 3_000_000  # thousands of runs get fewer resamples, to bound time and memory


@dataclass(frozen=True)
class Scores:
    """One agent's normalised final scores."""

    groups: list[Group]
    tasks: list[np.ndarray]  # the runs of each group


def normalised(groups: list[Group], references: Mapping[str, Reference]) -> dict[str, Scores]:
    """By label, over the tasks that have a reference: 0 is its low, and 1 its high."""
    found: dict[str, Scores] = defaultdict(lambda: Scores([], []))
    # In a fixed order, so that the order of the sources does not change the resamples.
    for group in sorted(groups, key=lambda group: group.task):
        final = group.final[~np.isnan(group.final)]
        if group.task in references and len(final):
            low, high, _ = references[group.task]
            found[group.label].groups.append(group)
            found[group.label].tasks.append((final - low) / (high - low))
    return {group.label: found[group.label] for group in groups if group.label in found}


def aggregate_table(scores: Mapping[str, Scores]) -> pd.DataFrame:
    """`aggregates.csv`: a row for each label."""
    rows = []
    for label, own in scores.items():
        runs = np.concatenate(own.tasks)
        row = {
            "agent": label,
            "envs": len(own.tasks),
            "runs": len(runs),
            "diverged": int((runs == DIVERGED).sum()),
            "left_out": sum(len(group.seeds) for group in own.groups) - len(runs),
        }
        for name, draws in _statistics(own.tasks, _weights(own.tasks)).items():
            value, low, high = _interval(draws, own.tasks)
            row |= {name: float(value), f"{name}_low": float(low), f"{name}_high": float(high)}
        rows.append(row | {"env_names": "; ".join(group.task for group in own.groups)})
    return pd.DataFrame(rows)


def profile(tasks: list[np.ndarray], levels: np.ndarray) -> tuple[np.ndarray, ...]:
    """The share of runs above each level, and the ends of its interval."""
    shares = _weights(tasks) @ (np.concatenate(tasks)[:, None] > levels)
    return tuple(part.clip(0, 1) for part in _interval(shares, tasks))


def _weights(tasks: list[np.ndarray]) -> np.ndarray:
    """Each run's weight: in row 0 as observed, and in each later row in one resample.

    Runs are redrawn within their task, and every task weighs the same whatever its seeds.
    """
    rng = np.random.default_rng(0)
    resamples = int(np.clip(MOST_DRAWS // sum(map(len, tasks)), 200, RESAMPLES))
    blocks = []
    for n in map(len, tasks):
        counts = rng.multinomial(n, np.full(n, 1 / n), resamples)
        blocks.append(np.vstack([np.ones(n), counts]) / (n * len(tasks)))
    return np.hstack(blocks)


def _statistics(tasks: list[np.ndarray], weights: np.ndarray) -> dict[str, np.ndarray]:
    runs = np.concatenate(tasks)
    blocks = np.split(weights * len(tasks), np.cumsum([len(task) for task in tasks])[:-1], axis=1)
    pairs = list(zip(tasks, blocks, strict=True))
    with np.errstate(invalid="ignore"):
        survivors = [w[:, x > DIVERGED] @ x[x > DIVERGED] / (w @ (x > DIVERGED)) for x, w in pairs]

    # The weight that each run has between the quartiles. With equal seeds this is trim_mean.
    order = np.argsort(runs)
    cut = (len(runs) // 4) / len(runs)
    middle = np.diff(weights[:, order].cumsum(axis=1).clip(cut, 1 - cut), axis=1, prepend=cut)
    return {
        "iqm": _weighted_sum(runs[order], middle / (1 - 2 * cut)),
        "median": np.median([_weighted_sum(*pair) for pair in pairs], axis=0),
        "mean": np.mean(survivors, axis=0),
        # Clipped at 0 as well, so that no score is worse than a divergence.
        "optimality_gap": 1 - weights @ runs.clip(0, 1),
    }


def _weighted_sum(runs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """DIVERGED wherever a diverged run has more weight than rounding leaves."""
    lost = runs == DIVERGED
    return np.where(weights @ lost > 1e-9, DIVERGED, weights @ np.where(lost, 0, runs))


def _interval(draws: np.ndarray, tasks: list[np.ndarray]) -> tuple[np.ndarray, ...]:
    """The percentile interval, widened by as much as it is too narrow for a mean of n seeds."""
    value, n = draws[0], min(map(len, tasks))
    if n < 2:
        return value, value * np.nan, value * np.nan
    widening = np.sqrt(n / (n - 1)) * t_quantile(n - 1) / stats.norm.ppf(1 - ALPHA / 2)
    ends = np.quantile(draws[1:], [ALPHA / 2, 1 - ALPHA / 2], axis=0, method="inverted_cdf")
    with np.errstate(invalid="ignore"):
        low, high = value + widening * (ends - value)
    return value, low, high
