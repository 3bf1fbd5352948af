"""Policies' distributions over a batch of actions. Continuous actions lie in [-1, 1]."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import betaln, digamma

# Densities are infinite or zero on the bounds, which float32 samples can reach.
_EDGE = 1 - 1e-6


class TanhGaussian(NamedTuple):
    """a = tanh(μ + σε), independent across dimensions."""

    mean: Array
    log_std: Array

    @classmethod
    def from_outputs(cls, outputs: Array) -> "TanhGaussian":
        mean, log_std = jnp.split(outputs, 2, axis=-1)
        return cls(mean, jnp.clip(log_std, -20.0, 2.0))  # the SAC authors' bounds

    def mode(self) -> Array:
        return jnp.tanh(self.mean)

    def sample(self, key: Array) -> Array:
        return self.sample_and_log_prob(key)[0]

    def sample_and_log_prob(self, key: Array) -> tuple[Array, Array]:
        """Reparameterised: gradients flow through both."""
        return self.from_noise(jax.random.normal(key, self.mean.shape))

    def log_prob(self, action: Array) -> Array:
        pre_tanh = jnp.arctanh(jnp.clip(action, -_EDGE, _EDGE))
        return self.from_noise((pre_tanh - self.mean) * jnp.exp(-self.log_std))[1]

    def entropy(self, key: Array) -> Array:
        """A one-sample estimate; there is no closed form."""
        return -self.sample_and_log_prob(key)[1]

    def from_noise(self, noise: Array) -> tuple[Array, Array]:
        """The action that ε gives, and its log-density."""
        u = self.mean + jnp.exp(self.log_std) * noise
        gaussian = -0.5 * noise**2 - self.log_std - 0.5 * math.log(2 * math.pi)
        # log(1 - tanh²u), in a form that stays finite where tanh u rounds to 1.
        log_slope = 2 * (math.log(2) - u - jax.nn.softplus(-2 * u))
        return jnp.tanh(u), jnp.sum(gaussian - log_slope, axis=-1)


class Beta(NamedTuple):
    """A Beta distribution stretched over [-1, 1] (Chou, Maturana and Scherer, 2017)."""

    a: Array
    b: Array

    @classmethod
    def from_outputs(cls, outputs: Array) -> "Beta":
        # Above 1, the density has one peak and is finite.
        return cls(*jnp.split(1 + jax.nn.softplus(outputs), 2, axis=-1))

    def mode(self) -> Array:
        """The noiseless action, which for a Beta is its mean."""
        return 2 * self.a / (self.a + self.b) - 1

    def sample(self, key: Array) -> Array:
        # The sampler rejects in a loop, which must also end in a run that has diverged.
        a, b = (jnp.nan_to_num(x, nan=1.0, posinf=1.0) for x in self)
        return 2 * jax.random.beta(key, a, b) - 1

    def log_prob(self, action: Array) -> Array:
        x = (jnp.clip(action, -_EDGE, _EDGE) + 1) / 2
        log_density = (self.a - 1) * jnp.log(x) + (self.b - 1) * jnp.log1p(-x)
        return jnp.sum(log_density - betaln(self.a, self.b) - math.log(2), axis=-1)

    def entropy(self, key: Array) -> Array:
        a, b = self
        spread = (a + b - 2) * digamma(a + b) - (a - 1) * digamma(a) - (b - 1) * digamma(b)
        return jnp.sum(betaln(a, b) + spread + math.log(2), axis=-1)


class Softmax(NamedTuple):
    log_probs: Array

    @classmethod
    def from_outputs(cls, outputs: Array) -> "Softmax":
        return cls(jax.nn.log_softmax(outputs))

    def mode(self) -> Array:
        return jnp.argmax(self.log_probs, axis=-1)

    def sample(self, key: Array) -> Array:
        return jax.random.categorical(key, self.log_probs)

    def log_prob(self, action: Array) -> Array:
        return pick(self.log_probs, action)

    def expectation(self, values: Array) -> Array:
        return jnp.sum(jnp.exp(self.log_probs) * values, axis=-1)

    def entropy(self, key: Array) -> Array:
        return -self.expectation(self.log_probs)


Distribution = TanhGaussian | Beta | Softmax


def pick(values: Array, action: Array) -> Array:
    """From one value per discrete action, (..., batch, actions), those of the actions taken."""
    return jnp.sum(jnp.where(action[..., None] == jnp.arange(values.shape[-1]), values, 0), -1)
