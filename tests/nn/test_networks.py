import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from jaxrl.nn.matmul import matmul
from jaxrl.nn.model import Model
from jaxrl.nn.networks import MLP

KEY = jax.random.key(0)


@pytest.mark.parametrize(("inputs", "outputs"), [(20, 2), (3, 20), (20, 20)])
def test_matmul_gradients(inputs, outputs):
    rng = np.random.default_rng(0)
    x, kernel, g = (rng.normal(size=s) for s in [(7, inputs), (inputs, outputs), (7, outputs)])
    with jax.default_matmul_precision("highest"):  # a GPU's default rounds to 10 bits
        dx, dkernel = jax.vjp(matmul, jnp.float32(x), jnp.float32(kernel))[1](jnp.float32(g))
    np.testing.assert_allclose(dx, g @ kernel.T, atol=1e-5)
    np.testing.assert_allclose(dkernel, x.T @ g, atol=1e-5)


def test_dropout_is_on_only_with_a_key_and_differs_between_members():
    model = Model.create(KEY, MLP(1, (32,), dropout=0.5), 2, optax.sgd(1), members=2)
    twins, x = model.subset(jnp.array([0, 0])), jnp.ones((4, 2))
    assert np.ptp(twins(x)) == 0
    assert len(np.unique(twins(x, key=KEY))) == 8


def test_layer_norm_removes_the_scale_of_a_layer():
    model = Model.create(KEY, MLP(1, (32,), layer_norm=True), 2, optax.sgd(1))
    first = jax.tree.map(lambda leaf: 50 * leaf, model.params["Linear_0"])
    scaled = model.replace(params=model.params | {"Linear_0": first})
    np.testing.assert_allclose(scaled(jnp.ones((1, 2))), model(jnp.ones((1, 2))), atol=1e-4)


def test_bfloat16_keeps_parameters_and_outputs_in_float32():
    low, high = (
        Model.create(KEY, MLP(1, (32, 32), dtype=dtype), 2, optax.sgd(1))
        for dtype in ("bfloat16", "float32")
    )
    x = jax.random.normal(KEY, (16, 2))
    assert {leaf.dtype for leaf in jax.tree.leaves((low.params, low(x)))} == {np.dtype("float32")}
    assert 0 < np.abs(low(x) - high(x)).max() < 0.02
