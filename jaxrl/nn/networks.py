"""The default network, and a check on the user's own."""

from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxrl.errors import InputError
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


class Checked(nn.Module):
    """A user's network, refused if it is not what an agent can train."""

    inner: nn.Module
    outputs: int

    def setup(self) -> None:
        nn.share_scope(self, self.inner)

    def __call__(self, x: Array) -> Array:
        y, wanted = self.inner(x), (len(x), self.outputs)
        if y.shape != wanted:
            raise InputError(
                f"the network gave shape {y.shape}, where (batch, outputs) is {wanted}"
            )
        if other := set(self.variables) - {"params"}:
            raise InputError(f"a network may have only parameters, and this one has {min(other)}")
        return y
