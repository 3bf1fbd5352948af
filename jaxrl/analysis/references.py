"""Fixed scores that put different environments on one scale."""

import csv
import math
from collections.abc import Iterable, Mapping
from importlib import resources
from typing import NamedTuple

from jaxrl.errors import InputError, unknown

THRESHOLD_SHARE = 0.9


class Reference(NamedTuple):
    low: float  # the return that scores 0
    high: float  # the return that scores 1
    source: str


def shipped() -> dict[str, Reference]:
    text = resources.files(__package__).joinpath("references.csv").read_text(encoding="utf-8")
    return {
        row["env"]: Reference(
            float(row["low"]),
            float(row["high"]),
            f"0: {row['low_source']}. 1: {row['high_source']}.",
        )
        for row in csv.DictReader(text.splitlines())
    }


def references_for(
    tasks: Iterable[str], given: Mapping[str, tuple[float, float]] | None = None
) -> dict[str, Reference]:
    """The reference of each task that has one. The user's come before the shipped ones."""
    tasks = list(tasks)
    known = shipped()
    for task, (low, high) in (given or {}).items():
        if task not in tasks:
            raise unknown("environment", task, tasks)
        if not -math.inf < low < high < math.inf:
            raise InputError(f"the reference of {task} needs low < high, not {low} and {high}")
        known[task] = Reference(low, high, "Given by the user.")
    return {task: known[task] for task in tasks if task in known}


def thresholds_for(
    tasks: Iterable[str],
    references: Mapping[str, Reference],
    given: float | Mapping[str, float] | None = None,
) -> dict[str, float]:
    """The return to count steps to: the user's, or nine tenths of the way up the reference."""
    tasks = list(tasks)
    if given is not None and not isinstance(given, Mapping):
        given = dict.fromkeys(tasks, given)
    for task, threshold in (given or {}).items():
        if task not in tasks:
            raise unknown("environment", task, tasks)
        if not math.isfinite(threshold):
            raise InputError(f"the threshold of {task} must be a finite number, not {threshold}")
    defaults = {
        task: low + THRESHOLD_SHARE * (high - low) for task, (low, high, _) in references.items()
    }
    return defaults | dict(given or {})
