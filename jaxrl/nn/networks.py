"""The default network."""

from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxrl.nn.matmul import matmul

Module = nn.Module

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "relu": jax.nn.relu,
    "tanh": jnp.tanh,
    "elu": jax.nn.elu,
    "gelu": jax.nn.gelu,
    "swish": jax.nn.swish,
}


class Linear(nn.Module):
    """A dense layer that starts as PyTorch's does, which the authors' results were made with."""

    outputs: int
    dtype: str

    @nn.compact
    def __call__(self, x: Array) -> Array:
        bound = x.shape[-1] ** -0.5

        def uniform(key: Array, shape: tuple[int, ...]) -> Array:
            return jax.random.uniform(key, shape, jnp.float32, -bound, bound)

        kernel = self.param("kernel", uniform, (x.shape[-1], self.outputs))
        bias = self.param("bias", uniform, (self.outputs,))
        return matmul(x.astype(self.dtype), kernel.astype(self.dtype)) + bias.astype(self.dtype)


class MLP(nn.Module):
    outputs: int
    hidden: tuple[int, ...]
    activation: str = "relu"
    layer_norm: bool = False
    dropout: float | None = None
    dtype: str = "float32"

    @nn.compact
    def __call__(self, x: Array) -> Array:
        for width in self.hidden:
            x = Linear(width, self.dtype)(x)
            if self.dropout is not None:
                x = nn.Dropout(self.dropout, deterministic=not self.has_rng("dropout"))(x)
            if self.layer_norm:
                x = nn.LayerNorm(dtype=self.dtype)(x)
            x = ACTIVATIONS[self.activation](x)
        # Always float32: bfloat16 would round a Q of 200 to the nearest 1.
        return Linear(self.outputs, "float32")(x)
