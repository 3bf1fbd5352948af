"""An agent and its state, taking observations and giving actions in the environment's units."""

from typing import Any

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from jaxrl.envs.spaces import Spaces
from jaxrl.errors import InputError
from jaxrl.protocol import Agent
from jaxrl.training.normalizer import Normalizer


class Policy(struct.PyTreeNode):
    agent: Agent
    state: Any
    normalizer: Normalizer | None
    spaces: Spaces

    def act(self, obs: Any, key: Array | None = None) -> Array:
        """(batch, *obs) -> (batch, *action). Noiseless, or with a key sampled as in training."""
        action = self.agent.act(self.state, self.normalize(self._flatten(obs)), key)
        return jax.vmap(self.spaces.to_env)(action)

    def q(self, obs: Any, action: Any) -> Array:
        """Each critic's value, (critics, batch), with `reward_scale` undone."""
        if not hasattr(self.agent, "q"):
            raise InputError(f"{type(self.agent).__name__} learns no Q-function")
        obs, action = self.normalize(self._flatten(obs)), jnp.asarray(action)
        if action.shape != (len(obs), *self.spaces.action_shape):
            wanted = (len(obs), *self.spaces.action_shape)
            raise InputError(f"expected actions of shape {wanted}, got {action.shape}")
        action = jax.vmap(self.spaces.from_env)(action)
        return self.agent.q(self.state, obs, action) / self.agent.reward_scale

    def normalize(self, flat_obs: Array) -> Array:
        return flat_obs if self.normalizer is None else self.normalizer(flat_obs)

    def _flatten(self, obs: Any) -> Array:
        shapes = self.spaces.obs_shapes
        if len(shapes) == 1 and isinstance(obs, list):
            obs = jnp.asarray(obs)
        given = [jnp.shape(leaf) for leaf in jax.tree.leaves(obs)]
        if tuple(shape[1:] for shape in given) != shapes or () in given:
            wanted = ", ".join(str(("batch", *shape)).replace("'", "") for shape in shapes)
            raise InputError(f"expected observations of shape {wanted}, got {given[0]}")
        return jax.vmap(self.spaces.flatten_obs)(obs)
