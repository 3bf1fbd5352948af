"""A sweep's curves and its trained agents, from memory or from its folder."""

import functools
import math
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp

from jaxrl import references, values
from jaxrl.agents import registry
from jaxrl.envs.spaces import Spaces
from jaxrl.errors import InputError, StorageError, unknown
from jaxrl.protocol import Agent
from jaxrl.storage import seals
from jaxrl.storage.folder import Folder
from jaxrl.storage.manifest import ConfigRecord, Manifest
from jaxrl.sweeps import checkpoint
from jaxrl.sweeps.trained import TrainedRun
from jaxrl.training import loop
from jaxrl.training.loop import Learned

if TYPE_CHECKING:
    import pandas as pd


class Results:
    """`curves` is the table of `curves.csv`, and `run` gives one trained agent."""

    def __init__(
        self,
        curves: "pd.DataFrame",
        manifest: Manifest,
        machines: list[dict[str, Any]],
        source: Folder | Mapping[int, Learned],
        agents: list[Agent] | None = None,
        trust: bool = False,
    ) -> None:
        self.curves, self.manifest, self.machines = curves, manifest, machines
        self._source, self._agents, self._trust = source, agents, trust
        self._read_part = functools.lru_cache(maxsize=1)(self._read_part)  # type: ignore[method-assign]

    def __repr__(self) -> str:
        runs = sum(len(part.runs) for part in self.manifest.parts)
        return f"<Results of {runs} runs in {len(self.manifest.configs)} configurations>"

    def run(self, **columns: Any) -> TrainedRun:
        """The one run with these values of `agent`, `env`, `seed` and any settings."""
        part, place = self._find(columns)
        config, seed = self.manifest.parts[part].runs[place]
        record = self.manifest.configs[config]
        step, everyone = self._read_part(part)
        learned = jax.tree.map(lambda leaf: jnp.asarray(leaf[place]), everyone)
        spaces = Spaces.from_record(record.spec)
        agent = self._agent(config)
        trusted = self._trust or self._agents is not None
        return TrainedRun(
            agent, learned.agent, learned.normalizer, spaces, record, seed, step, trusted
        )

    def _find(self, wanted: dict[str, Any]) -> tuple[int, int]:
        described = [_columns(record) for record in self.manifest.configs]
        known = {"seed"}.union(*described)
        for name in wanted.keys() - known:
            raise unknown("column", name, sorted(known))
        seed = wanted.pop("seed", None)
        fits = [all(_same(have.get(k), v) for k, v in wanted.items()) for have in described]
        found = [
            (index, place, {**described[config], "seed": own_seed})
            for index, part in enumerate(self.manifest.parts)
            for place, (config, own_seed) in enumerate(part.runs)
            if fits[config] and seed in (None, own_seed)
        ]
        asked = wanted if seed is None else wanted | {"seed": seed}
        if not found:
            raise InputError(f"no run has {', '.join(f'{k}={v!r}' for k, v in asked.items())}")
        if len(found) > 1:
            names = ("agent", "env", "seed", *self.manifest.swept)
            differ = [k for k in names if len({repr(run.get(k)) for *_, run in found}) > 1]
            raise InputError(f"{len(found)} runs match; also give {' and '.join(differ)}")
        return found[0][:2]

    def _agent(self, config: int) -> Agent:
        if self._agents is not None:
            return self._agents[config]
        record = self.manifest.configs[config]
        builtin = {references.name_of(cls): cls for cls in registry.AGENTS.values()}
        named = [record.agent_class] * (record.agent_class not in builtin)
        named += filter(None, [record.settings.get("network")])
        if named and not self._trust:
            raise references.untrusted(named[0])
        cls = builtin.get(record.agent_class) or references.resolve(record.agent_class)
        return registry.configure(cls(), record.settings)

    def _read_part(self, index: int) -> tuple[int, Learned]:
        part = self.manifest.parts[index]
        if not isinstance(self._source, Folder):
            return part.steps, self._source[index]
        config = part.runs[0][0]
        spec = Spaces.from_record(self.manifest.configs[config].spec).spec
        agent, files = self._agent(config), self._source.part(index)
        if not (steps := files.saved_steps()):
            raise InputError("this run has no checkpoint yet")
        path = files.checkpoint(steps[0])
        if not seals.is_intact(path / seals.POLICY):
            raise StorageError(
                f"the checkpoint {path} is damaged; run the sweep again to remake it"
            )
        shapes = jax.eval_shape(lambda: loop.init_learned(agent, jax.random.key(0), spec))
        return steps[0], checkpoint.restore_policy(path, shapes, len(part.runs))


def load(path: str | os.PathLike[str], *, trust: bool = False) -> Results:
    """Open a sweep's folder, finished or not. Nothing in it is executed.

    `trust` lets `run` import the agent or network that the folder names, if it is not jaxrl's.
    """
    folder = Folder(path)
    return Results(folder.curves(), folder.manifest(), folder.machines(), folder, trust=trust)


def _columns(record: ConfigRecord) -> dict[str, Any]:
    params = {f"env.{name}": value for name, value in record.env_params.items()}
    return record.settings | params | {"agent": record.agent, "env": record.env}


def _same(have: Any, wanted: Any) -> bool:
    wanted = values.plain(tuple(wanted) if isinstance(wanted, list) else wanted)
    if isinstance(have, int | float) and not isinstance(have, bool):
        try:
            return math.isclose(have, float(wanted), rel_tol=1e-12)
        except (TypeError, ValueError):
            return False
    if have is None or isinstance(have, bool):
        return str(wanted).lower() in (str(have).lower(), "nan" if have is None else None)
    return have == str(wanted)
