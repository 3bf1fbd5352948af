"""Bring sweeps, CSV files and DataFrames together, refusing what would be mixed up."""

import dataclasses
import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import pandas as pd

from jaxrl.analysis import grouping, tidy
from jaxrl.analysis.group import Group
from jaxrl.analysis.spreadsheet import read_csv
from jaxrl.errors import InputError
from jaxrl.storage.folder import Folder
from jaxrl.storage.manifest import Manifest


class SweepResults(Protocol):
    """What `jaxrl.sweep` returns."""

    @property
    def curves(self) -> pd.DataFrame: ...
    @property
    def manifest(self) -> Manifest: ...
    @property
    def machines(self) -> list[dict[str, Any]]: ...


Input: TypeAlias = str | os.PathLike[str] | pd.DataFrame | SweepResults


@dataclass(frozen=True)
class Source:
    name: str
    groups: list[Group]
    path: Path | None = None
    manifest: Manifest | None = None
    machines: list[dict[str, Any]] = field(default_factory=list)
    inferred: list[str] = field(default_factory=list)  # columns taken for settings unasked


def load(
    inputs: Input | Sequence[Input],
    *,
    names: Sequence[str] = (),
    pool: bool = False,
    settings: Sequence[str] | None = None,
    decimal: str | None = None,
) -> list[Group]:
    """The groups that every statistic and figure takes. The options are those of `report`."""
    return combine(read(inputs, names, settings, decimal), pool)


def read(
    inputs: Input | Sequence[Input],
    names: Sequence[str],
    settings: Sequence[str] | None,
    decimal: str | None,
) -> list[Source]:
    listed: list[Any] = list(inputs) if isinstance(inputs, list | tuple) else [inputs]
    if not listed:
        raise InputError("a report needs at least one sweep or CSV file")
    if names and len(names) != len(listed):
        raise InputError(f"give one name for each source: {len(listed)}, not {len(names)}")
    sources = [_read(item, number, settings, decimal) for number, item in enumerate(listed, 1)]
    found = {name for source in sources for group in source.groups for name in group.settings}
    if absent := [name for name in settings or () if name not in found]:
        raise InputError(f"no source has a column {absent[0]!r} that could be a setting")
    for source, name in zip(sources, names, strict=False):
        source.groups[:] = [
            dataclasses.replace(group, agent=f"{group.agent} [{name}]") for group in source.groups
        ]
    return sources


def _read(item: Any, number: int, settings: Sequence[str] | None, decimal: str | None) -> Source:
    if isinstance(item, pd.DataFrame):
        return _table(f"table {number}", item.reset_index(drop=True), settings, decimal)
    if isinstance(item, str | os.PathLike):
        name, path = os.fspath(item), Path(item).expanduser()
        if not path.exists():
            raise InputError(f"{name} does not exist")
        if not path.is_dir():
            return _table(name, path, settings, decimal)
        folder = Folder(path)
        # The rows first: a sweep that grows meanwhile then still has a plan for each of them.
        curves, manifest, machines = folder.curves(), folder.manifest(), folder.machines()
        return Source(name, grouping.from_sweep(curves, manifest), path, manifest, machines)
    if not hasattr(item, "manifest"):
        raise InputError(f"a source is a sweep, a path or a DataFrame, not {type(item).__name__}")
    groups = grouping.from_sweep(item.curves, item.manifest)
    return Source(f"sweep {number}", groups, None, item.manifest, item.machines)


def _table(
    name: str, table: Path | pd.DataFrame, settings: Sequence[str] | None, decimal: str | None
) -> Source:
    path = table if isinstance(table, Path) else None
    try:
        frame = tidy.tidy(read_csv(path, decimal) if path else table)
        swept = tidy.find_settings(frame, settings)
        tidy.refuse_duplicates(frame, swept)
        ours = tidy.written_by_sweep(frame)
        groups = grouping.from_table(frame, swept, starts=name if ours else None)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return Source(name, groups, path, inferred=[] if ours or settings is not None else swept)


def combine(sources: Sequence[Source], pool: bool) -> list[Group]:
    """All groups, with those that several sources hold other seeds of joined into one."""
    _refuse_clashes(sources, pool)
    pieces: dict[grouping.Key, list[Group]] = defaultdict(list)
    holders: dict[tuple[grouping.Key, int], Source] = {}
    for source in sources:
        for group in source.groups:
            key = grouping.key_of(group.agent, group.env, group.settings)
            pieces[key].append(group)
            for seed in group.seeds.tolist():
                if (first := holders.setdefault((key, seed), source)) is not source:
                    raise InputError(
                        f"duplicate runs: {first.name} and {source.name} both hold seed {seed} of "
                        f"{group.agent!r} on {group.task}; if they differ, label them with --names"
                    )
    groups = grouping.labelled([grouping.joined(same) for same in pieces.values()])
    if not any(len(group.steps) for group in groups):
        raise InputError("no run has been evaluated yet, so there is nothing to report")
    (task, label), count = Counter((g.task, g.label) for g in groups).most_common(1)[0]
    if count > 1:
        raise InputError(f"clashing labels: {label!r} names two different groups on {task}")
    return groups


def _refuse_clashes(sources: Sequence[Source], pool: bool) -> None:
    """A label must mean the same thing in every source that uses it."""
    tasks: dict[str, tuple[Source, str]] = {}
    agents: dict[tuple[str, str], tuple[Source, Group]] = {}
    for source in sources:
        for group in source.groups:
            if group.config:
                physics = grouping.physics(group.config)
                first, known = tasks.setdefault(group.task, (source, physics))
                if first is not source and known != physics:
                    raise InputError(
                        f"clashing labels: {group.task} has other parameters in {first.name} than "
                        f"in {source.name}, so their returns cannot be compared; report them apart"
                    )
            first, other = agents.setdefault((group.agent, group.task), (source, group))
            if first is source:
                continue
            both = (
                f"clashing labels: {first.name} and {source.name} both have {group.agent!r} on "
                f"{group.task}"
            )
            if differing := _differences(group, other):
                raise InputError(
                    f"{both}, and differ in {differing[0]}; tell them apart with --names"
                )
            if not (pool or (group.config and other.config)):
                raise InputError(
                    f"{both}; tell them apart with --names, or give --pool if they are different "
                    "seeds of one experiment"
                )


def _differences(one: Group, other: Group) -> list[str]:
    """The settings in which two groups are known to differ without their labels showing it."""
    if not (one.config and other.config):
        return []
    ours, theirs = ({"class": c.agent_class} | c.settings for c in (one.config, other.config))
    shown = one.settings.keys() | other.settings.keys()
    # Through `plain`, since a sweep read from disk has lists where one in memory has tuples.
    ours, theirs = (grouping.plain(list(s), list(s.values())) for s in (ours, theirs))
    return [n for n in ours | theirs if n not in shown and ours.get(n) != theirs.get(n)]
