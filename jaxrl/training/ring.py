"""The ring buffer that every agent's transitions pass through, and the ways to read it.

Transition number t is row t modulo the number of rows, so the environments' steps interleave and
the next step of the same one is `num_envs` further on. The count of transitions added belongs to
the caller: kept here, it would differ between mapped runs as far as the compiler knows.
"""

from typing import Self

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from jaxrl.protocol import Batch, Spec

_RUNNING, _TRUNCATED, _TERMINATED = 0.0, 1.0, 2.0


class Ring(struct.PyTreeNode):
    rows: Array  # obs, next_obs, action, reward and ending, packed so that a sample is one gather
    spec: Spec = struct.field(pytree_node=False)
    num_envs: int = struct.field(pytree_node=False)

    @classmethod
    def create(cls, capacity: int, spec: Spec, num_envs: int) -> Self:
        width = 2 * spec.obs_size + (1 if spec.discrete else spec.action_size) + 2
        return cls(jnp.zeros((capacity, width), jnp.float32), spec, num_envs)

    def add(
        self,
        added: Array,
        obs: Array,
        action: Array,
        reward: Array,
        next_obs: Array,
        terminated: Array,
        ended: Array,
    ) -> Self:
        """Append one step of every environment, after `added` earlier transitions."""
        ending = jnp.where(terminated, _TERMINATED, jnp.where(ended, _TRUNCATED, _RUNNING))
        columns = [x.reshape(self.num_envs, -1) for x in (obs, next_obs, action, reward, ending)]
        new = jnp.concatenate(columns, axis=1, dtype=jnp.float32)
        at = (added + jnp.arange(self.num_envs)) % len(self.rows)
        rows = self.rows.at[at].set(new, unique_indices=True, mode="promise_in_bounds")
        return self.replace(rows=rows)

    def read(self, numbers: Array, gamma: float) -> Batch:
        rows = self.rows.at[numbers % len(self.rows)].get(mode="promise_in_bounds")
        size = self.spec.obs_size
        action = rows[..., 2 * size : -2]
        return Batch(
            obs=rows[..., :size],
            action=action[..., 0].astype(jnp.int32) if self.spec.discrete else action,
            reward=rows[..., -2],
            discount=jnp.where(rows[..., -1] == _TERMINATED, 0.0, jnp.float32(gamma)),
            next_obs=rows[..., size : 2 * size],
            ended=rows[..., -1] != _RUNNING,
            valid=numbers >= 0,
        )

    def sample(self, added: Array, key: Array, size: int, gamma: float, n_step: int = 1) -> Batch:
        """Uniform over what is held. Spare rows do not change the draw, so a ring can grow."""
        first = jax.random.randint(key, (size,), jnp.maximum(added - len(self.rows), 0), added)
        return (
            self.read(first, gamma) if n_step == 1 else self.read_ahead(added, first, gamma, n_step)
        )

    def read_ahead(self, added: Array, first: Array, gamma: float, n_step: int) -> Batch:
        """n-step transitions, cut short at an episode's end and at the newest step."""
        numbers = first + self.num_envs * jnp.arange(n_step)[:, None]
        steps = self.read(numbers, gamma)
        ends_before = jnp.cumsum(steps.ended, axis=0) - steps.ended
        used = (ends_before == 0) & (numbers < added)
        weights = jnp.float32(gamma) ** jnp.arange(n_step)
        last = used.sum(axis=0) - 1
        start = jax.tree.map(lambda x: x[0], steps)
        end = jax.tree.map(lambda x: x[last, jnp.arange(len(first))], steps)
        return start.replace(
            reward=jnp.sum(weights[:, None] * steps.reward, axis=0, where=used),
            discount=weights[last] * end.discount,
            next_obs=end.next_obs,
            ended=end.ended,
        )

    def latest(self, added: Array, gamma: float) -> Batch:
        """Every row, oldest first, shaped (time, envs)."""
        numbers = added - len(self.rows) + jnp.arange(len(self.rows))
        return self.read(numbers.reshape(-1, self.num_envs), gamma)

    def episodes(self, added: Array, gamma: float, steps: int) -> Batch:
        """As `latest`, with only the episodes that ended in the last `steps` steps valid."""
        batch = self.latest(added, gamma)
        length = len(batch.ended)
        ends = jnp.where(batch.ended & batch.valid, jnp.arange(length)[:, None], length)
        own_end = jax.lax.cummin(ends, axis=0, reverse=True)
        return batch.replace(valid=batch.valid & (length - steps <= own_end) & (own_end < length))
