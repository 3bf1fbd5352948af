"""The comparisons in plain sentences."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from jaxrl.analysis import intervals
from jaxrl.analysis.group import Group, by_task, ranked
from jaxrl.analysis.significance import FEWEST_SEEDS, MOST_SEEDS
from jaxrl.analysis.wording import counted, listed, number, p_value


def pair_sentence(row: Mapping[str, Any]) -> str:
    """The verdict on one row of `compare`, followed by whatever qualifies it."""
    first, second = row["first"], row["second"]
    where = f"On {row['env']} at step {row['step']:,}"
    if math.isnan(row["p"]):
        claim = (
            f"there is no verdict on {first} and {second}: a test needs {FEWEST_SEEDS} seeds of "
            f"each, and they have {row['seeds_first']} and {row['seeds_second']}"
        )
    elif row["different"]:
        claim = (
            f"{first} is better than {second} ({_evidence(row)}). A run of {first} beats a run "
            f"of {second} with probability {row['prob_improvement']:.2f}"
        )
    else:
        outlook = _outlook(row["seeds_needed"])
        claim = f"these seeds cannot tell {first} and {second} apart ({_evidence(row)}); {outlook}"
    return " ".join([f"{where}, {claim}.", *_caveats(row)])


def _outlook(needed: float) -> str:
    if math.isinf(needed):
        return f"a gap this small would take more than {MOST_SEEDS:,} seeds"
    rounded = int(needed) if needed < 100 else 10 * math.ceil(needed / 10)
    return f"about {rounded:,} seeds of each would, if the gap is as large as it looks"


def _evidence(row: Mapping[str, Any]) -> str:
    seeds = listed(dict.fromkeys([row["seeds_first"], row["seeds_second"]]))
    p = p_value(row["p_holm"])
    test = f"{row['test']} on {seeds} seeds, p {p if p.startswith('<') else f'= {p}'}"
    if row["p_holm"] > row["p"]:
        test += " after Holm's correction"
    if math.isnan(row["difference"]):
        return test
    low, high = number(row["difference_low"]), number(row["difference_high"])
    return f"difference {number(row['difference'])}, 95% interval {low} to {high}; {test}"


def _caveats(row: Mapping[str, Any]) -> list[str]:
    caveats = [
        f"{row[f'diverged_{side}']} of {row[f'seeds_{side}']} runs of {row[side]} diverged, "
        "which ranks worst."
        for side in ("first", "second")
        if row[f"diverged_{side}"]
    ]
    if row["left_out"]:
        caveats.append(f"This leaves out {counted(row['left_out'], 'unfinished run')}.")
    if row["interpolated"]:
        caveats.append("They were evaluated at different steps, so one is interpolated.")
    if row["only_tuned"]:
        other = row["second"] if row["only_tuned"] == row["first"] else row["first"]
        caveats.append(
            f"{row['only_tuned']} is tuned and {other} is untuned as far as is known, "
            "so the gap may be one of tuning."
        )
    return caveats


def headlines(groups: list[Group], comparisons: pd.DataFrame) -> dict[str, str]:
    """One verdict for each task: who leads, and over whom that lead is sure."""
    pairs = dict(list(comparisons.groupby("env")))
    verdicts = {}
    for task, rivals in by_task(groups).items():
        leader = ranked(rivals)[0]
        if task not in pairs:
            verdicts[task] = _alone(leader)
        elif len(pairs[task]) == 1:
            verdicts[task] = pairs[task]["verdict"].iloc[0]
        else:
            verdicts[task] = _lead(leader, pairs[task])
    return verdicts


def _alone(group: Group) -> str:
    start = f"On {group.task} at step {group.last_step:,}, {group.label}"
    runs = int((~np.isnan(group.final)).sum())
    if not runs:
        return f"On {group.task}, no run has been evaluated yet."
    if group.diverged.any():
        return f"{start} has diverged in {group.diverged.sum()} of {counted(runs, 'run')}."
    center, low, high = intervals.mean(group.final)
    bounds = f" (95% interval {number(low)} to {number(high)})" if runs > 1 else ""
    return f"{start} has a mean return of {number(center)} over {counted(runs, 'seed')}{bounds}."


def _lead(leader: Group, pairs: pd.DataFrame) -> str:
    own = pairs[(pairs["first"] == leader.label) | (pairs["second"] == leader.label)]
    ahead, different, tested = own["first"] == leader.label, own["different"], own["p"].notna()
    others = own["second"].where(ahead, own["first"])
    lost = own["diverged_second"].where(ahead, own["diverged_first"])
    others = others.where(lost == 0, others + " [" + lost.astype(str) + " diverged]")
    unsure = tested & ~different
    closest = "for the closest, " if unsure.sum() > 1 else ""
    outlook = f"; {closest}{_outlook(own['seeds_needed'][unsure].max())}" if unsure.any() else ""
    claims = {
        "It is better than {}.": others[different & ahead],
        "It is worse than {}.": others[different & ~ahead],
        "These seeds cannot tell it from {}" + f"{outlook}.": others[unsure],
        "There are too few seeds to test it against {}.": others[~tested],
        "Against {}, only one side is known to be tuned.": others[own["only_tuned"] != ""],
    }
    sentences = [f"On {leader.task} at step {leader.last_step:,}, {leader.label} ranks first."]
    if (steps := sorted(set(own["step"]))) != [leader.last_step]:
        common = listed(f"{step:,}" for step in steps)
        sentences.append(f"Each comparison is at the pair's last common step: {common}.")
    sentences += [claim.format(listed(names)) for claim, names in claims.items() if len(names)]
    return " ".join(sentences)
