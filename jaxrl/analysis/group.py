"""The unit of analysis: runs that differ only by seed."""

import dataclasses
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxrl.analysis.intervals import moments
from jaxrl.storage.manifest import ConfigRecord

# Below every return, so that sorting, medians and rank tests need no special case.
DIVERGED = -np.inf


@dataclass(frozen=True, eq=False)
class Group:
    """One agent with one choice of settings on one environment."""

    agent: str
    env: str
    settings: dict[str, Any]  # the swept settings that it has
    seeds: np.ndarray  # (runs,)
    steps: np.ndarray  # (evaluations,); empty if no run has started
    returns: np.ndarray  # (runs, evaluations); NaN where a run has not got to, or DIVERGED
    unfinished: np.ndarray  # (runs,)
    rows: Mapping[str, np.ndarray]  # its part of the table by column, sorted by seed and step
    config: ConfigRecord | None = None  # known for a sweep, not for a CSV file
    starts: Hashable = None  # equal, and not None, where a seed gives the same evaluation starts
    label: str = ""  # the agent, with the settings that tell it from its other groups
    chosen_from: int = 1  # how many settings it beat, on seeds that it no longer holds

    @property
    def task(self) -> str:
        """The environment with its swept parameters. Only returns of one task are comparable."""
        return task_name(self.env, self.settings)

    @property
    def last_step(self) -> int:
        return int(self.steps[-1]) if len(self.steps) else 0

    @property
    def final(self) -> np.ndarray:
        return self.at(self.last_step)

    @property
    def diverged(self) -> np.ndarray:
        return self.final == DIVERGED

    def at(self, step: int) -> np.ndarray:
        """Each run's return at a step, interpolated if that falls between two evaluations."""
        after = int(self.steps.searchsorted(step))
        if after == len(self.steps) or step < self.steps[0]:
            return np.full(len(self.seeds), np.nan)
        if self.steps[after] == step:
            return self.returns[:, after]
        share = (step - self.steps[after - 1]) / (self.steps[after] - self.steps[after - 1])
        return (1 - share) * self.returns[:, after - 1] + share * self.returns[:, after]

    def measured(self, name: str) -> bool:
        return bool(np.isfinite(self.rows.get(name, [])).any())

    def column(self, name: str) -> np.ndarray:
        """Any numeric column, shaped like `returns`."""
        if name == "return":
            return self.returns
        if name not in self.rows:
            return np.full(self.returns.shape, np.nan)
        values = align(self.rows, self.rows[name], self.seeds, self.steps)
        return np.where(self.returns == DIVERGED, np.nan, values)

    def only(self, seeds: np.ndarray) -> "Group":
        """The same group, cut down to these seeds."""
        kept, kept_rows = np.isin(self.seeds, seeds), np.isin(self.rows["seed"], seeds)
        return dataclasses.replace(
            self,
            seeds=self.seeds[kept],
            returns=self.returns[kept],
            unfinished=self.unfinished[kept],
            rows={name: values[kept_rows] for name, values in self.rows.items()},
        )


def standing(final: np.ndarray) -> tuple[float, float]:
    """A sort key, best first. Divergence comes before the mean, which it could flatter."""
    survivors, center, _ = moments(final)
    diverged = int((final == DIVERGED).sum())
    if survivors == 0:
        return (1.0 if diverged else 2.0), 0.0
    return diverged / (diverged + int(survivors)), -float(center)


def ranked(groups: list[Group]) -> list[Group]:
    return sorted(groups, key=lambda group: standing(group.final))


def align(
    rows: Mapping[str, np.ndarray], values: np.ndarray, seeds: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    """One value per row, as (runs, evaluations): linear across a gap, NaN past a run's ends."""
    known = np.isfinite(values)
    if known.all() and np.array_equal(rows["step"], np.tile(steps, len(seeds))):
        return values.astype(float).reshape(len(seeds), len(steps))
    table = np.full((len(seeds), len(steps)), np.nan)
    seed, step, values = rows["seed"][known], rows["step"][known], values[known]
    bounds = zip(seed.searchsorted(seeds), seed.searchsorted(seeds, "right"), strict=True)
    for run, (start, stop) in enumerate(bounds):
        if start < stop:
            table[run] = np.interp(steps, step[start:stop], values[start:stop], np.nan, np.nan)
    return table


def by_task(groups: list[Group]) -> dict[str, list[Group]]:
    tasks: dict[str, list[Group]] = {}
    for group in groups:
        tasks.setdefault(group.task, []).append(group)
    return tasks


def is_physics(setting: str) -> bool:
    """Whether a setting changes the environment, and not the agent."""
    return setting.startswith("env.")


def task_name(env: str, settings: Mapping[str, Any]) -> str:
    physics = {k.removeprefix("env."): v for k, v in sorted(settings.items()) if is_physics(k)}
    return with_settings(env, physics)


def setting_text(value: Any, digits: int = 12) -> str:
    return f"{value:.{digits}g}" if isinstance(value, float) else str(value)


def with_settings(name: str, settings: Mapping[str, Any], digits: int = 12) -> str:
    listed = ", ".join(f"{key}={setting_text(value, digits)}" for key, value in settings.items())
    return f"{name} ({listed})" if listed else name
