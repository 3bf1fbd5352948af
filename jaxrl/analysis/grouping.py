"""Cut a table of curves into groups, and find the runs that diverged or did not finish."""

import dataclasses
import json
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxrl.analysis.group import DIVERGED, Group, align, is_physics, setting_text, with_settings
from jaxrl.errors import InputError
from jaxrl.storage.manifest import ConfigRecord, Manifest

Rows = dict[str, np.ndarray]
Key = tuple[str, str, tuple[tuple[str, str], ...]]


def from_sweep(curves: pd.DataFrame, manifest: Manifest) -> list[Group]:
    """The groups of a sweep in its own order, with the runs that have not started too."""
    planned: dict[int, dict[int, int]] = defaultdict(dict)
    for part in manifest.parts:
        for index, seed in part.runs:
            planned[index][seed] = part.steps
    found = _split(curves, manifest.swept)
    nothing = {"seed": np.zeros(0, int), "step": np.zeros(0, int), "return": np.zeros(0)}
    groups = []
    for index, config in enumerate(manifest.configs):
        settings = plain(manifest.swept, [config.swept.get(k) for k in manifest.swept])
        _, rows = found.pop(key_of(config.agent, config.env, settings), (None, nothing))
        group = _group(config.agent, config.env, settings, rows, planned[index])
        starts = (physics(config), manifest.eval_episodes)
        groups.append(dataclasses.replace(group, config=config, starts=starts))
    # Rows under a label that the user has changed since the sweep.
    groups += [_group(*key[:2], settings, rows, {}) for key, (settings, rows) in found.items()]
    return labelled(groups)


def from_table(curves: pd.DataFrame, swept: Sequence[str], starts: Hashable = None) -> list[Group]:
    """The groups of a table that comes without a manifest."""
    found = _split(curves, swept).items()
    groups = [_group(*key[:2], settings, rows, {}) for key, (settings, rows) in found]
    return labelled([dataclasses.replace(group, starts=starts) for group in groups])


def joined(pieces: Sequence[Group]) -> Group:
    """One group from several that hold different seeds of the same thing."""
    first = pieces[0]
    if len(pieces) == 1:
        return first
    table = pd.concat(pd.DataFrame(piece.rows) for piece in pieces).sort_values(["seed", "step"])
    planned = {
        seed: piece.last_step + 1 if unfinished else 0
        for piece in pieces
        for seed, unfinished in zip(piece.seeds.tolist(), piece.unfinished, strict=True)
    }
    rows = {name: table[name].to_numpy() for name in table}
    group = _group(first.agent, first.env, first.settings, rows, planned)
    starts = first.starts if len({piece.starts for piece in pieces}) == 1 else None
    return dataclasses.replace(group, config=first.config, starts=starts)


def physics(config: ConfigRecord) -> str:
    """Equal for two configs exactly when they ran the same environment."""
    return json.dumps([config.env_source, config.env_params], sort_keys=True)


def labelled(groups: list[Group]) -> list[Group]:
    """Name each group by its agent and by the settings in which that agent's groups differ."""
    choices: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for group in groups:
        choices[group.agent].append({k: v for k, v in group.settings.items() if not is_physics(k)})
    labels = {agent: iter(_labels(agent, options)) for agent, options in choices.items()}
    return [dataclasses.replace(group, label=next(labels[group.agent])) for group in groups]


def _labels(agent: str, options: list[dict[str, Any]]) -> list[str]:
    names = dict.fromkeys(name for option in options for name in option)
    varied = [name for name in names if len({option.get(name) for option in options}) > 1]
    shown = [{name: option[name] for name in varied if name in option} for option in options]
    short, exact = ([with_settings(agent, option, n) for option in shown] for n in (4, 12))
    return short if len(set(short)) == len(set(exact)) else exact


def plain(names: Sequence[str], values: Sequence[Any]) -> dict[str, Any]:
    """Settings as plain values. A column with gaps holds 2 as 2.0, and None as NaN or ''."""
    settings = {}
    for name, value in zip(names, values, strict=True):
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, list | tuple):
            value = "x".join(map(str, value))
        if isinstance(value, float) and value.is_integer() and abs(value) < 1e9:
            value = int(value)
        if not pd.isna(value) and value != "":
            settings[name] = value
    return settings


def key_of(agent: str, env: str, settings: dict[str, Any]) -> Key:
    return str(agent), str(env), tuple(sorted((k, setting_text(v)) for k, v in settings.items()))


def _split(curves: pd.DataFrame, swept: Sequence[str]) -> dict[Key, tuple[dict[str, Any], Rows]]:
    """Sort once, so that each group's rows are a view of the same arrays."""
    if curves.empty:
        return {}
    names = ["agent", "env", *swept]
    ids = curves.groupby(names, dropna=False, sort=False, observed=True).ngroup().to_numpy()
    seed, step = curves["seed"].to_numpy(np.int64), curves["step"].to_numpy(np.int64)
    order = np.lexsort((step, seed, ids))
    numeric = curves.drop(columns=[*names, "seed", "step"]).select_dtypes(["number", "bool"])
    columns = {
        name: curves[name].to_numpy(float, na_value=np.nan)[order] for name in ["return", *numeric]
    } | {"seed": seed[order], "step": step[order]}
    starts = np.flatnonzero(np.diff(ids[order], prepend=-1))
    heads = curves[names].iloc[order[starts]].itertuples(index=False, name=None)
    found = {}
    for head, start, stop in zip(heads, starts, [*starts[1:], len(order)], strict=True):
        settings = plain(swept, head[2:])
        key = key_of(head[0], head[1], settings)
        if key in found:
            raise InputError(f"{with_settings(head[0], settings)} is spelled in two ways")
        found[key] = settings, {name: values[start:stop] for name, values in columns.items()}
    return found


def _group(
    agent: str, env: str, settings: dict[str, Any], rows: Rows, planned: dict[int, int]
) -> Group:
    seeds = np.union1d(rows["seed"], np.fromiter(planned, np.int64))
    run, step, returns = seeds.searchsorted(rows["seed"]), rows["step"], rows["return"]

    def latest(where: np.ndarray | slice) -> np.ndarray:
        steps = np.full(len(seeds), -1)
        np.maximum.at(steps, run[where], step[where])
        return steps

    last, last_scored = latest(slice(None)), latest(np.isfinite(returns))
    # A gap that later returns follow is a missed evaluation; one that lasts is a divergence.
    failed = (step > last_scored[run]) | (rows.get("diverged", 0) == 1)
    failed_at = np.full(len(seeds), np.inf)
    np.minimum.at(failed_at, run[failed], step[failed])
    alive = np.isinf(failed_at)

    steps = _evaluations(step, run, last[alive])
    if len(steps):
        failed_at[~alive] = failed_at[~alive].clip(max=steps[-1])
    table = align(rows, returns, seeds, steps)
    table[steps >= failed_at[:, None]] = DIVERGED
    goal = np.array([planned.get(seed, 0) for seed in seeds.tolist()], int)
    unfinished = alive & (last < np.maximum(goal, steps.max(initial=0)))
    return Group(agent, env, settings, seeds, steps, table, unfinished, rows)


def _evaluations(step: np.ndarray, run: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The steps at which a group is scored, given where each of its healthy runs ends."""
    steps = np.unique(step)
    counts = np.bincount(run, minlength=1)
    if len(steps) == counts.max():
        return steps
    # Each run has steps of its own, as in a log written at episode ends. Follow the densest,
    # and stop where every run that ends within one interval of the furthest still has a value.
    densest = step[run == counts.argmax()]
    interval = np.diff(densest).max(initial=0)
    end = ends[ends > steps[-1] - interval].min(initial=steps[-1])
    return np.append(densest[densest < end], end)
