"""JAX's default random keys, bit for bit, in a form that suits the CPU compiler.

On CPU, JAX writes each use of Threefry as a loop of a dozen small kernels. A training step has
some twenty uses, which then take a tenth of its time and a third of its compilation. Written out
flat, each is one kernel. The barriers keep chains of them from fusing into a huge one.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend.random import define_prng_impl

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))


@jax.jit
def _threefry(key: Array, counter: Array) -> tuple[Array, Array]:
    """Threefry-2x32 with 20 rounds (Salmon, Moraes, Dror and Shaw, 2011), of (0, counter)."""
    schedule = (key[0], key[1], key[0] ^ key[1] ^ np.uint32(0x1BD11BDA))
    x, y = jnp.broadcast_to(schedule[0], counter.shape), counter + schedule[1]
    for group in range(5):
        for turn in _ROTATIONS[group % 2]:
            x = lax.add(x, y)
            left, right = np.uint32(turn), np.uint32(32 - turn)
            y = lax.bitwise_xor(x, lax.shift_left(y, left) | lax.shift_right_logical(y, right))
        x = x + schedule[(group + 1) % 3]
        y = y + (schedule[(group + 2) % 3] + np.uint32(group + 1))
    return x, y


def _count(shape: tuple[int, ...]) -> Array:
    return lax.iota(np.uint32, math.prod(shape)).reshape(shape)


def _derive(key: Array, counter: Array) -> Array:
    # Stacking the two words would split the kernel; computing both twice and choosing does not.
    x, y = _threefry(key, jnp.broadcast_to(counter[..., None], (*counter.shape, 2)))
    return lax.optimization_barrier(jnp.where(jnp.arange(2) == 0, x, y))


def _bits(key: Array, width: int, shape: tuple[int, ...]) -> Array:
    x, y = _threefry(key, _count(shape))
    bits = x.astype(np.uint64) << 32 | y if width == 64 else (x ^ y).astype(f"uint{width}")
    return lax.optimization_barrier(bits)


_FLAT = define_prng_impl(
    key_shape=(2,),
    seed=lambda seed: jnp.stack([jnp.uint32(0), jnp.uint32(seed)]),
    split=lambda key, shape: _derive(key, _count(tuple(shape))),
    random_bits=_bits,
    fold_in=lambda key, data: _derive(key, jnp.uint32(data)),
    name="flat_threefry2x32",
    tag="flat",
)


def for_stream(seed: Array, stream: int) -> Array:
    """A key is any two words, so each pair is its own generator. Stream 0 is `key(seed)`."""
    return jax.random.wrap_key_data(jnp.stack([jnp.uint32(stream), jnp.uint32(seed)]), impl=_FLAT)
