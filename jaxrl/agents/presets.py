"""Named settings: the authors' (`paper`), and the project's own for an environment (`tuned`)."""

import functools
import json
from importlib import resources
from typing import Any, NamedTuple

from jaxrl.agents import registry
from jaxrl.errors import InputError, unknown
from jaxrl.protocol import Agent, Replay

PRESETS = ("tuned", "paper")
_LONG_WARMUP = ("HalfCheetah-v5", "Hopper-v5", "Walker2d-v5", "Ant-v5")
_PAPER_TASKS = (*_LONG_WARMUP, "InvertedPendulum-v5", "InvertedDoublePendulum-v5", "Reacher-v5")


class Preset(NamedTuple):
    agent: Agent
    name: str | None  # None for the user's own settings
    steps: int
    eval_every: int


@functools.cache
def tuned() -> dict[str, dict[str, dict[str, Any]]]:
    """environment -> agent -> its budget in `steps`, and the `settings` that differ."""
    return json.loads(resources.files(__package__).joinpath("tuned.json").read_text("utf-8"))


def find(agent: str, env: str, name: str | None = None) -> Preset:
    """By default the tuned preset where there is one, and otherwise the paper's."""
    if name is not None and name not in PRESETS:
        raise unknown("preset", name, PRESETS)
    base = registry.configure(registry.make(agent), {})
    if agent not in registry.AGENTS:
        return _with_budget(base, None, env)
    entry = tuned().get(env, {}).get(agent)
    if entry and name != "paper":
        preset = _with_budget(registry.configure(base, entry["settings"]), "tuned", env)
        return preset._replace(steps=entry["steps"])
    if name == "tuned":
        have = ", ".join(env for env, agents in tuned().items() if agent in agents)
        raise InputError(f"{agent} has no tuned preset for {env}, only for {have}")
    if env in _LONG_WARMUP and isinstance(base.memory, Replay):
        base = registry.configure(base, {"warmup_steps": 25_000})
    return _with_budget(base, "paper", env)


def identify(agent: Agent, env: str) -> Preset:
    """The preset that an agent built in Python equals, or else default budgets for it."""
    name = registry.name_of(agent)
    candidates = [find(name, env), find(name, env, "paper")] if name in registry.AGENTS else []
    return next((p for p in candidates if p.agent == agent), _with_budget(agent, None, env))


def _with_budget(agent: Agent, name: str | None, env: str) -> Preset:
    if not isinstance(agent.memory, Replay):
        return Preset(agent, name, 500_000, 10_000)
    if env in _PAPER_TASKS:
        return Preset(agent, name, 1_000_000, 5_000)
    return Preset(agent, name, 20_000 if env == "Pendulum-v1" else 100_000, 1_000)
