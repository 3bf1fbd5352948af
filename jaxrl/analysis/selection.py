"""The best setting of a grid, scored on seeds that did not choose it."""

import dataclasses
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from jaxrl.analysis import intervals
from jaxrl.analysis.group import Group, ranked, standing
from jaxrl.analysis.summary import final_cells, tabulate

# An agent with this few settings is an ablation, and each of them is compared in its own right.
MOST_VARIANTS = 6


def grids(groups: list[Group]) -> list[list[Group]]:
    """The groups of each agent on each task."""
    found = defaultdict(list)
    for group in groups:
        found[group.agent, group.task].append(group)
    return list(found.values())


def choose(grid: list[Group]) -> tuple[Group, np.ndarray]:
    """The group that does best on every second seed, and those seeds.

    The best of many noisy means is too high, so they must not score it as well.
    """
    seeds = np.unique(np.concatenate([group.seeds for group in grid]))
    choosing = seeds[1::2] if len(seeds) > 1 else seeds
    best = min(grid, key=lambda group: standing(group.final[np.isin(group.seeds, choosing)]))
    return best, choosing


def held_out(grid: list[Group]) -> Group:
    """The chosen group, with only the seeds that had no part in choosing it."""
    best, choosing = choose(grid)
    return dataclasses.replace(best.only(np.setdiff1d(best.seeds, choosing)), chosen_from=len(grid))


def contenders(groups: list[Group]) -> list[Group]:
    """The groups to compare and aggregate. A large grid sends only its held-out best."""
    found = []
    for grid in grids(groups):
        if len(grid) <= MOST_VARIANTS:
            found += grid
            continue
        best = held_out(grid)
        # A single seed leaves none to score with. It gets no verdict either, so it may stand.
        label = f"{best.agent} (best setting{'' if len(best.seeds) else ', not held out'})"
        best = (
            best if len(best.seeds) else dataclasses.replace(ranked(grid)[0], chosen_from=len(grid))
        )
        found.append(dataclasses.replace(best, label=label))
    return found


def best_settings(groups: list[Group]) -> pd.DataFrame:
    """`best_settings.csv`: a row for each grid. `seeds` and `final_*` are the held-out ones."""
    rows: dict[Group, dict[str, Any]] = {}
    for grid in grids(groups):
        if len(grid) > 1:
            best, choosing = choose(grid)
            chosen_on, scored_on = best.only(choosing), held_out(grid)
            rows[best] = {
                "label": best.label,
                "task": best.task,
                "settings_tried": len(grid),
                "choosing_seeds": len(chosen_on.seeds),
                "choosing_mean": intervals.mean(chosen_on.final).value,
                "choosing_diverged": int(chosen_on.diverged.sum()),
            } | final_cells(scored_on)
    return tabulate(list(rows), rows.__getitem__)
