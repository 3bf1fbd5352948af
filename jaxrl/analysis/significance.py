"""Whether two samples of scores differ, and how many seeds it would take to tell."""

import bisect
import math
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from jaxrl.analysis.intervals import ALPHA, Estimate, around

# Two seeds of a task that is either solved or not fall in opposite camps one time in eight.
FEWEST_SEEDS = 3
MOST_SEEDS = 1000
POWER = 0.8


class Difference(NamedTuple):
    test: str
    estimate: Estimate  # of the first mean less the second; unknown if a run diverged
    p: float
    effect: float  # in standard deviations; positive if the first is ahead


def difference(first: np.ndarray, second: np.ndarray, paired: bool) -> Difference:
    """A t test, or a test on ranks if a run diverged (-inf), since then there is no mean."""
    if np.isfinite(first).all() and np.isfinite(second).all():
        result = _t_test(first, second, paired)
    else:
        result = _rank_test(first, second, paired)
    return result if min(len(first), len(second)) >= FEWEST_SEEDS else result._replace(p=np.nan)


def _t_test(first: np.ndarray, second: np.ndarray, paired: bool) -> Difference:
    test = "paired t test" if paired else "unpaired t test"
    gap = float(first.mean() - second.mean())
    n, m = len(first), len(second)
    if min(n, m) < 2:
        return Difference(test, Estimate(gap), np.nan, float(np.sign(gap)))
    a, b = first.var(ddof=1), second.var(ddof=1)
    deviation = (first - second).std(ddof=1) if paired else np.sqrt((a + b) / 2)
    # Scores that all sit at the task's maximum differ by rounding at most.
    rounding = 1e-9 * max(np.abs(first).max(), np.abs(second).max())
    if deviation <= rounding:
        differ = abs(gap) > rounding
        effect = math.copysign(np.inf, gap) if differ else 0.0
        return Difference(test, Estimate(gap, gap, gap), float(not differ), effect)
    if paired:
        options = [(deviation / np.sqrt(n), n - 1.0)]
    else:
        # Welch's test errs on skewed scores with unequal counts, Student's on unequal spreads.
        # The more cautious of the two is safe in both cases.
        welch = a / n + b / m
        pooled = ((n - 1) * a + (m - 1) * b) / (n + m - 2)
        options = [
            (np.sqrt(welch), welch**2 / ((a / n) ** 2 / (n - 1) + (b / m) ** 2 / (m - 1))),
            (np.sqrt(pooled * (1 / n + 1 / m)), n + m - 2.0),
        ]
    p = max(2 * special.stdtr(freedom, -abs(gap) / error) for error, freedom in options)
    widest = max((around(gap, *option) for option in options), key=lambda found: found.high)
    return Difference(test, widest, float(p), float(gap / deviation))


def _rank_test(first: np.ndarray, second: np.ndarray, paired: bool) -> Difference:
    ours, theirs = np.split(stats.rankdata(np.concatenate([first, second])), [len(first)])
    effect = _t_test(ours, theirs, paired).effect
    if not paired:
        p = stats.mannwhitneyu(ours, theirs).pvalue if effect else 1.0
        return Difference("Mann-Whitney test", Estimate(), float(p), effect)
    gaps = (ours - theirs)[ours != theirs]
    method = "exact" if len(gaps) <= 50 else "asymptotic"
    p = stats.wilcoxon(gaps, method=method).pvalue if effect else 1.0
    return Difference("signed-rank test", Estimate(), float(p), effect)


def probability_of_improvement(first: np.ndarray, second: np.ndarray) -> float:
    """The chance that a random run of the first beats one of the second. A tie counts half."""
    ordered = np.sort(second)
    beaten = ordered.searchsorted(first, "left") + ordered.searchsorted(first, "right")
    return float(beaten.sum() / (2 * len(first) * len(second)))


def holm(p: np.ndarray, family: int) -> np.ndarray:
    """Holm's adjusted p values. `family` also counts tests that were not worked out."""
    order = np.argsort(p)  # NaN goes last, and stays NaN
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * (family - np.arange(len(p))))
    return np.minimum(adjusted, 1)


def seeds_needed(effect: float, paired: bool, alpha: float = ALPHA) -> float:
    """Seeds per agent for a t test to find this effect 4 times in 5; inf past `MOST_SEEDS`."""
    samples = 1 if paired else 2

    def enough(n: int) -> bool:
        freedom = samples * (n - 1)
        critical = special.stdtrit(freedom, 1 - alpha / 2)
        missed = special.nctdtr(freedom, abs(effect) * math.sqrt(n / samples), critical)
        return not missed > 1 - POWER  # NaN means an effect too large to compute with

    n = FEWEST_SEEDS + bisect.bisect(range(FEWEST_SEEDS, MOST_SEEDS + 1), False, key=enough)
    return n if n <= MOST_SEEDS else math.inf
