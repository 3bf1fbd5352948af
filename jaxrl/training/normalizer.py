"""Running statistics of observations."""

from typing import Self

import jax.numpy as jnp
from flax import struct
from jax import Array


class Normalizer(struct.PyTreeNode):
    mean: Array
    variance: Array

    @classmethod
    def create(cls, size: int) -> Self:
        return cls(jnp.zeros(size, jnp.float32), jnp.ones(size, jnp.float32))

    def add(self, obs: Array, batches_before: Array) -> Self:
        """Merge in one more batch of the same size (Chan, Golub and LeVeque's update)."""
        share = 1 / (batches_before + 1).astype(jnp.float32)
        shift = obs.mean(axis=0) - self.mean
        growth = obs.var(axis=0) + (1 - share) * shift**2 - self.variance
        return self.replace(mean=self.mean + share * shift, variance=self.variance + share * growth)

    def __call__(self, obs: Array) -> Array:
        # The clip is for a feature that has been constant so far and then changes.
        return jnp.clip((obs - self.mean) / jnp.sqrt(self.variance + 1e-8), -10, 10)
