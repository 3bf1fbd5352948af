"""Finding agents by name, and changing and checking their settings."""

import dataclasses
import functools
import typing
from collections.abc import Mapping
from typing import Any

import jax

from jaxrl import references, values
from jaxrl.agents.actor_critic import ActorCritic
from jaxrl.agents.reinforce import Reinforce
from jaxrl.agents.sac import REDQ, SAC, DroQ
from jaxrl.agents.td3 import DDPG, TD3
from jaxrl.errors import InputError, unknown
from jaxrl.protocol import Agent, Spec

AGENTS: dict[str, Any] = {
    "ddpg": DDPG,
    "td3": TD3,
    "sac": SAC,
    "redq": REDQ,
    "droq": DroQ,
    "actor_critic": ActorCritic,
    "reinforce": Reinforce,
}
_REQUIRED = [name for name in (*Agent.__annotations__, *vars(Agent)) if not name.startswith("_")]


def make(name: str) -> Agent:
    """The agent with its default settings. `module:attribute` may be an agent or make one."""
    if ":" in name:
        return references.build(name)
    if name not in AGENTS:
        raise unknown("agent", name, AGENTS)
    return AGENTS[name]()


def name_of(agent: Agent) -> str:
    builtin = (name for name, cls in AGENTS.items() if cls is type(agent))
    return next(builtin, type(agent).__name__)


def settings_of(agent: Any) -> dict[str, Any]:
    if isinstance(agent, type):
        raise InputError(f"pass an agent and not its class: {agent.__name__}()")
    missing = [name for name in _REQUIRED if not hasattr(agent, name)]
    if missing or not dataclasses.is_dataclass(agent):
        lacks = ", ".join(missing) or "the fields of a flax.struct dataclass"
        raise InputError(f"{agent!r} is not an agent: it lacks {lacks}")
    if jax.tree_util.all_leaves([agent]):
        raise InputError(f"{type(agent).__name__} must be a pytree; subclass jaxrl.Settings")
    return {field.name: getattr(agent, field.name) for field in dataclasses.fields(agent)}


def read_setting(agent: Any, name: str, value: Any) -> Any:
    kinds = _kinds(agent.__class__)
    if name not in kinds:
        raise unknown("setting", name, kinds)
    return values.read(name, value, *kinds[name])


def configure(agent: Any, changes: Mapping[str, Any]) -> Agent:
    """The agent with these changes, and with all of its settings checked."""
    wanted = settings_of(agent) | dict(changes)
    agent = dataclasses.replace(
        agent, **{name: read_setting(agent, name, value) for name, value in wanted.items()}
    )
    if hasattr(agent, "conflict") and (conflict := agent.conflict()):
        raise InputError(conflict)
    return agent


def check_suits(agent: Agent, spec: Spec, env: str) -> None:
    kind = "discrete" if spec.discrete else "continuous"
    if kind not in agent.actions:
        suitable = ", ".join(name for name, cls in AGENTS.items() if kind in cls.actions)
        raise InputError(
            f"{name_of(agent)} needs {' or '.join(agent.actions)} actions, and those of {env} "
            f"are {kind}; agents that suit it: {suitable}"
        )


@functools.cache
def _kinds(cls: type) -> dict[str, tuple[Any, Any]]:
    hints = typing.get_type_hints(cls)
    return {f.name: (hints[f.name], f.metadata.get("within", "")) for f in dataclasses.fields(cls)}
