"""What the user asked for, with the plain numbers checked."""

import numbers
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from jaxrl import values
from jaxrl.errors import InputError
from jaxrl.training.evaluation import Evaluation

MAX_RUNS = 1_000_000
MAX_CONFIGS = 100_000
MAX_STEPS = 1_000_000_000


@dataclass(frozen=True)
class Request:
    """Enough to rebuild the same runs in another process. `jaxrl.sweep` explains the fields."""

    agents: Any
    envs: Any
    seeds: list[int]
    steps: int | None
    eval_every: int | None
    evaluation: Evaluation
    preset: str | None
    grid: Mapping[str, Any]
    checkpoint_seconds: float | None
    keep_replay: bool
    tensorboard: bool


def read_seeds(seeds: Any) -> list[int]:
    """A count, "first:stop", or the seeds themselves."""
    if isinstance(seeds, str) and ":" in seeds:
        first, stop = (
            values.read("a seed", end, int, "[0, 4294967296]") for end in seeds.split(":", 1)
        )
        seeds = range(first, stop)
    elif isinstance(seeds, str | numbers.Number):
        seeds = range(values.read("seeds", seeds, int, f"[1, {MAX_RUNS}]"))
    if not hasattr(seeds, "__len__") or not 1 <= len(seeds) <= MAX_RUNS:
        raise InputError(f"seeds must name from 1 to {MAX_RUNS:,} seeds, not {seeds!r:.60}")
    seeds = [values.read("a seed", seed, int, "[0, 4294967295]") for seed in seeds]
    seed, count = Counter(seeds).most_common(1)[0]
    if count > 1:
        raise InputError(f"seed {seed} is listed {count} times")
    return seeds


def read_steps(name: str, steps: Any) -> int | None:
    return values.read(name, steps, int | None, f"[1, {MAX_STEPS}]")
