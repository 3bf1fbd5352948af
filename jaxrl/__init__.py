"""Actor-critic reinforcement learning over many seeds at once.

Names load on first use, so that importing the package is instant and changes nothing in JAX.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jaxrl.agents.actor_critic import ActorCritic as ActorCritic
    from jaxrl.agents.reinforce import Reinforce as Reinforce
    from jaxrl.agents.sac import SAC as SAC
    from jaxrl.agents.td3 import DDPG as DDPG
    from jaxrl.agents.td3 import TD3 as TD3
    from jaxrl.analysis.report import report as report
    from jaxrl.sweeps.api import preset as preset
    from jaxrl.sweeps.api import sweep as sweep
    from jaxrl.sweeps.cluster import Slurm as Slurm
    from jaxrl.sweeps.results import load as load
    from jaxrl.training.evaluation import Snapshot as Snapshot

_MODULES = {
    "agents.actor_critic": ["ActorCritic"],
    "agents.reinforce": ["Reinforce"],
    "agents.sac": ["SAC", "REDQ", "DroQ"],
    "agents.settings": ["Settings", "ReplaySettings", "number", "setting", "with_default"],
    "agents.td3": ["TD3", "DDPG"],
    "analysis.report": ["report"],
    "nn.model": ["Model"],
    "protocol": ["Agent", "Batch", "Spec", "Replay", "Rollout", "Episodes"],
    "sweeps.api": ["sweep", "preset"],
    "sweeps.cluster": ["Slurm"],
    "sweeps.contract": ["check_agent"],
    "sweeps.results": ["load", "Results"],
    "training.evaluation": ["Snapshot"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'jaxrl' has no attribute {name!r}")
    return getattr(importlib.import_module(f"jaxrl.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
