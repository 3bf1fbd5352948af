"""The mean, median and interquartile mean of a few seeds, each with a 95% interval.

A score of -inf (a run that diverged) or +inf (steps to a threshold never reached) takes its
rank in the median and the interquartile mean. The mean can only leave it out.

None of these is a bootstrap, which is too narrow at five seeds. scipy.special stands in for
scipy.stats, whose import would add a second to every sweep.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

ALPHA = 0.05


class Estimate(NamedTuple):
    """A value and its 95% interval. NaN stands for whatever the seeds cannot give."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan


def t_quantile(freedom: ArrayLike) -> np.ndarray:
    """How many standard errors a 95% interval reaches. NaN without a degree of freedom."""
    return special.stdtrit(freedom, 1 - ALPHA / 2)


def around(value: float, error: float, freedom: float) -> Estimate:
    """Student's interval for a value with this standard error."""
    reach = float(t_quantile(freedom) * error)
    return Estimate(float(value), float(value - reach), float(value + reach))


def moments(scores: np.ndarray, ddof: int = 1) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The count, mean and deviation of the finite scores, along the first axis."""
    finite = np.isfinite(scores)
    count = finite.sum(axis=0)
    with np.errstate(invalid="ignore", over="ignore"):
        center = np.where(finite, scores, 0).sum(axis=0) / count
        squares = (np.where(finite, scores - center, 0) ** 2).sum(axis=0)
        return count, center, np.sqrt(squares / np.maximum(count - ddof, 0))


def mean(scores: ArrayLike) -> Estimate:
    """The mean of the finite scores, with Student's t interval."""
    count, center, deviation = moments(np.asarray(scores, float))
    if count < 2:
        return Estimate(float(center))
    return around(float(center), deviation / np.sqrt(count), int(count) - 1)


def median(scores: ArrayLike) -> Estimate:
    """The median, between two order statistics that hold it whatever the distribution."""
    ordered = _ordered(scores)
    n = len(ordered)
    if n == 0:
        return Estimate()
    center = float(ordered[(n - 1) // 2] + ordered[n // 2]) / 2
    if n == 1:
        return Estimate(center)
    # The number of scores below the true median is binomial.
    rank = int((special.bdtr(np.arange(n), n, 0.5) <= ALPHA / 2).sum())
    if rank:
        return Estimate(center, float(ordered[rank - 1]), float(ordered[-rank]))
    # Under six seeds even the whole range falls short of 95%, so add the mean's interval.
    _, low, high = mean(ordered)
    return Estimate(center, float(np.fmin(ordered[0], low)), float(np.fmax(ordered[-1], high)))


def iqm(scores: ArrayLike) -> Estimate:
    """The mean of the middle half, with the standard error of Yuen (1974)."""
    ordered = _ordered(scores)
    if len(ordered) == 0:
        return Estimate()
    cut = len(ordered) // 4
    middle = ordered[cut : len(ordered) - cut]
    kept = len(middle)
    if kept < 2 or not np.isfinite(middle).all():
        return Estimate(float(middle.mean()))
    winsorised = ordered.clip(middle[0], middle[-1])
    error = np.sqrt(winsorised.var() * len(ordered) / (kept * (kept - 1)))
    return around(middle.mean(), error, kept - 1)


def _ordered(scores: ArrayLike) -> np.ndarray:
    values = np.asarray(scores, float)
    return np.sort(values[~np.isnan(values)])


ESTIMATORS = {"mean": mean, "median": median, "iqm": iqm}
