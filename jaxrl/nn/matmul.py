"""A layer's matrix product, with a weight gradient that is fast on CPU."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.lax import optimization_barrier


@jax.custom_vjp
def matmul(x: Array, kernel: Array) -> Array:
    """(batch, inputs) @ (inputs, outputs)."""
    return x @ kernel


def _cpu_kernel_gradient(x: Array, g: Array) -> Array:
    # XLA's fast CPU kernel cannot read its left side transposed, so transpose for real: the
    # barriers stop the compiler from undoing that. For a thin last layer, g is the cheaper side.
    if g.shape[1] < min(16, x.shape[1]):
        return optimization_barrier(optimization_barrier(g.T) @ x).T
    return optimization_barrier(x.T) @ g


def _backward(saved: tuple[Array, Array], g: Array) -> tuple[Array, Array]:
    x, kernel = saved
    return jnp.einsum("bo,io->bi", g, kernel), jax.lax.platform_dependent(
        x, g, cpu=_cpu_kernel_gradient, default=lambda x, g: x.T @ g
    )


matmul.defvjp(lambda x, kernel: (x @ kernel, (x, kernel)), _backward)
