"""Which groups a figure has room for, and the colour that stays with each."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from jaxrl.analysis.group import Group, by_task, ranked

# Okabe and Ito's colour-blind-safe set, less the yellow, which is too faint for a line.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
DASHES = ["-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2))]
# The built-in agents look the same in every figure of every report.
BUILT_IN = ["sac", "td3", "ddpg", "redq", "droq", "actor_critic", "reinforce"]
MOST_LINES = 14
MOST_SETTINGS = 6  # of a grid too large to draw whole
MOST_PANELS = 24


class Pen(NamedTuple):
    colour: str
    dashes: Any


Pens = Mapping[str, Pen]


def pens_for(groups: Iterable[Group], fixed: Pens | None = None) -> dict[str, Pen]:
    return pens_by_label({group.label: group.agent for group in groups}, fixed)


def pens_by_label(agent_of: Mapping[str, str], fixed: Pens | None = None) -> dict[str, Pen]:
    """A pen for each label not yet `fixed`. Dashes follow once the colours have run out."""
    agents = {label: agent.lower() for label, agent in agent_of.items()}
    every = [Pen(colour, dashes) for dashes, colour in product(DASHES, COLOURS)]
    pens = {label: pen for label, pen in (fixed or {}).items() if label in agents}
    # An agent's plain name has the first claim to its colour.
    for label in sorted(agents, key=lambda label: label.lower() != agents[label]):
        if label not in pens and agents[label] in BUILT_IN:
            own = every[BUILT_IN.index(agents[label])]
            if own not in pens.values():
                pens[label] = own
    free = [pen for pen in every if pen not in pens.values()] or every
    others = [label for label in agents if label not in pens]
    return pens | {label: free[index % len(free)] for index, label in enumerate(others)}


def drawable(groups: list[Group]) -> tuple[list[Group], str]:
    """The groups that fit in a figure, and a sentence about the others, if there are any."""
    tasks = by_task(groups)
    note = ""
    if len(tasks) > MOST_PANELS:
        note = f" Only the first {MOST_PANELS} of {len(tasks):,} environments are drawn."
        tasks = dict(list(tasks.items())[:MOST_PANELS])
        groups = [group for group in groups if group.task in tasks]
    agents = {group.label: group.agent for group in groups}
    if len(agents) <= MOST_LINES:
        return groups, note

    # Places can be averaged over tasks, as returns cannot.
    places = defaultdict(list)
    for rivals in tasks.values():
        for place, group in enumerate(ranked(rivals)):
            places[group.label].append(place / len(rivals))
    order = sorted(places, key=lambda label: float(np.mean(places[label])))
    # Each agent's best comes before any agent's second best.
    seen: Counter[str] = Counter()
    turn = {}
    for label in order:
        turn[label] = seen[agents[label]]
        seen[agents[label]] += 1
    room = min(max(len(seen), MOST_SETTINGS), MOST_LINES)
    kept = set(sorted(order, key=turn.__getitem__)[:room])
    kind = "agents" if len(seen) == len(agents) else "settings"
    turns = ", agent by agent" if 1 < len(seen) < len(agents) else ""
    note += (
        f" Only the best {room} of {len(agents):,} {kind} are drawn{turns};"
        " they were picked on these same seeds, which flatters them."
    )
    return [group for group in groups if group.label in kept], note
