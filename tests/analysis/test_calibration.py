"""Simulations behind the figures in docs/statistics.md. `-m slow -s` prints its tables."""

import numpy as np
import pytest
from analysis.made_up import table
from scipy import stats

from jaxrl.analysis import aggregate, intervals
from jaxrl.analysis.compare import compare
from jaxrl.analysis.significance import difference
from jaxrl.analysis.sources import load

SHAPES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "skewed": lambda rng, size: -rng.lognormal(size=size),
    "two peaks": lambda rng, size: (rng.random(size) < 0.8) + rng.normal(0, 0.05, size),
    "even peaks": lambda rng, size: (rng.random(size) < 0.5) + rng.normal(0, 0.05, size),
    "diverging": lambda rng, size: np.where(rng.random(size) < 0.3, -np.inf, rng.normal(size=size)),
}


def true_values(shape):
    population = SHAPES[shape](np.random.default_rng(0), 2_000_000)
    iqm = stats.trim_mean(population, 0.25)
    return {"mean": population.mean(), "median": np.median(population), "iqm": iqm}


def coverage(shape, seeds, trials):
    samples = SHAPES[shape](np.random.default_rng(seeds), (trials, seeds))
    covered = {}
    for name, truth in true_values(shape).items():
        _, low, high = np.transpose([intervals.ESTIMATORS[name](sample) for sample in samples])
        covered[name] = float(np.mean((low <= truth) & (truth <= high)))
    return covered


def false_alarms(shape, n, m, paired, trials):
    rng = np.random.default_rng(n + m)
    pairs = zip(SHAPES[shape](rng, (trials, n)), SHAPES[shape](rng, (trials, m)), strict=True)
    return float(np.mean([difference(*pair, paired).p <= 0.05 for pair in pairs]))


@pytest.mark.parametrize("seeds", [5, 10, 30])
def test_intervals_cover_normal_scores(seeds):
    assert min(coverage("normal", seeds, 5000).values()) >= 0.93


def test_skewed_scores_with_unequal_seeds_are_not_called_different():
    assert false_alarms("skewed", 5, 30, paired=False, trials=2000) <= 0.05


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["normal", "skewed", "two peaks"])
@pytest.mark.parametrize("seeds", [5, 10, 30])
def test_coverage(shape, seeds):
    covered = coverage(shape, seeds, 20_000)
    print(f"\n{shape}, {seeds} seeds: {covered}")
    assert covered["median"] >= 0.93
    assert shape != "normal" or min(covered.values()) >= 0.93


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_false_alarms(shape):
    designs = [(n, n, paired) for paired in (True, False) for n in (3, 5, 10, 30)]
    trials = 4000 if shape == "diverging" else 20_000
    rates = {design: false_alarms(shape, *design, trials) for design in [*designs, (5, 30, False)]}
    print(f"\n{shape}: {rates}")
    assert max(rates.values()) <= 0.05 + 3 * np.sqrt(0.05 * 0.95 / trials)


@pytest.mark.slow
def test_a_report_on_identical_agents_rarely_finds_any_difference():
    rng = np.random.default_rng(0)
    groups = load([table(np.zeros(5), agent, env) for agent in "abcd" for env in "xyz"])
    alarms = []
    for _ in range(2000):
        for group in groups:
            group.returns[:, -1] = rng.normal(size=5)
        alarms.append(compare(groups)["different"].any())
    print(f"\n4 agents on 3 environments: {np.mean(alarms)}")
    assert np.mean(alarms) <= 0.05


@pytest.mark.slow
@pytest.mark.parametrize("seeds", [5, 10, 30])
def test_aggregate_coverage(seeds):
    rng = np.random.default_rng(seeds)
    centers, spreads = np.array([[0.3], [0.6], [0.9]]), np.array([[0.1], [0.3], [0.1]])
    population = rng.normal(centers, spreads, (3, 1_000_000))
    truths = {
        "iqm": stats.trim_mean(population, 0.25, axis=None),
        "median": 0.6,
        "mean": 0.6,
        "optimality_gap": 1 - population.clip(0, 1).mean(),
    }
    samples = rng.normal(centers, spreads, (1000, 3, seeds))
    found = aggregate.aggregate_table(
        {str(trial): aggregate.Scores([], list(tasks)) for trial, tasks in enumerate(samples)}
    )
    covered = {
        name: float(((found[f"{name}_low"] <= truth) & (truth <= found[f"{name}_high"])).mean())
        for name, truth in truths.items()
    }
    print(f"\naggregates, {seeds} seeds: {covered}")
    assert min(covered.values()) >= 0.93
