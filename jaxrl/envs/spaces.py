"""Converting between an environment's observations and actions and an agent's."""

import dataclasses
import math
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from jaxrl.protocol import Spec


class Spaces(struct.PyTreeNode):
    """The bounds are leaves, since they can depend on a swept parameter."""

    low: Array | np.ndarray  # flat; empty for discrete actions
    high: Array | np.ndarray
    obs_shapes: tuple[tuple[int, ...], ...] = struct.field(pytree_node=False)  # of each leaf
    obs_choices: int | None = struct.field(pytree_node=False)  # if it is one discrete number
    action_shape: tuple[int, ...] = struct.field(pytree_node=False)
    action_choices: int | None = struct.field(pytree_node=False)
    time_limit: int = struct.field(pytree_node=False)

    @property
    def spec(self) -> Spec:
        return Spec(
            obs_size=self.obs_choices or sum(math.prod(shape) for shape in self.obs_shapes),
            action_size=self.action_choices or math.prod(self.action_shape),
            discrete=self.action_choices is not None,
            time_limit=self.time_limit,
        )

    def flatten_obs(self, obs: Any) -> Array:
        """One observation as a float32 vector."""
        if self.obs_choices:
            return jax.nn.one_hot(jnp.reshape(obs, ()), self.obs_choices, dtype=jnp.float32)
        return jnp.concatenate([jnp.ravel(x).astype(jnp.float32) for x in jax.tree.leaves(obs)])

    def to_env(self, action: Array) -> Array:
        """One action of an agent, in the environment's units."""
        if self.action_choices:
            return action
        scaled = (self.high + self.low) / 2 + action * (self.high - self.low) / 2
        return jnp.clip(scaled, self.low, self.high).reshape(self.action_shape)

    def from_env(self, action: Array) -> Array:
        if self.action_choices:
            return action.astype(jnp.int32)
        half_range = (self.high - self.low) / 2
        centred = action.reshape(-1) - (self.high + self.low) / 2
        return centred / jnp.where(half_range > 0, half_range, 1)

    def random_actions(self, key: Array, count: int) -> Array:
        if self.action_choices:
            return jax.random.randint(key, (count,), 0, self.action_choices)
        return jax.random.uniform(key, (count, self.spec.action_size), jnp.float32, -1, 1)

    def to_record(self) -> dict[str, Any]:
        fields = dataclasses.asdict(self.replace(low=self.low.tolist(), high=self.high.tolist()))
        shapes = [list(shape) for shape in self.obs_shapes]
        return fields | {"obs_shapes": shapes, "action_shape": list(self.action_shape)}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        return cls(**record).replace(
            low=np.float32(record["low"]),
            high=np.float32(record["high"]),
            obs_shapes=tuple(tuple(shape) for shape in record["obs_shapes"]),
            action_shape=tuple(record["action_shape"]),
        )
