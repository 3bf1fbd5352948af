import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from jaxrl.nn.distributions import Beta, Softmax, TanhGaussian

KEY = jax.random.key(0)


@pytest.mark.parametrize(("pre_tanh", "expected"), [(1.0, -0.5514), (20.0, -162.305)])
def test_tanh_gaussian_density_and_gradient(pre_tanh, expected):
    def log_prob(mean):
        return TanhGaussian(mean, jnp.zeros(1)).from_noise(jnp.array([pre_tanh]))[1]

    assert log_prob(jnp.zeros(1)) == pytest.approx(expected, abs=1e-3)
    assert np.isfinite(jax.grad(log_prob)(jnp.zeros(1))).all()


@pytest.mark.parametrize("kind", [TanhGaussian, Beta])
def test_density_integrates_to_one_and_matches_samples(kind):
    outputs, grid = jnp.array([0.4, -0.7]), np.linspace(-1, 1, 20_001)[1:-1]
    policy = kind.from_outputs(jnp.tile(outputs, (len(grid), 1)))
    log_density = np.asarray(policy.log_prob(grid[:, None]), float)
    mass = np.exp(log_density) * (grid[1] - grid[0])
    assert mass.sum() == pytest.approx(1, abs=1e-3)
    assert policy.sample(KEY).mean() == pytest.approx((mass * grid).sum(), abs=0.015)
    assert policy.entropy(KEY).mean() == pytest.approx(-(mass * log_density).sum(), abs=0.015)


def test_beta_is_scipys_stretched():
    policy, scipys = Beta(jnp.array([2.0]), jnp.array([5.0])), stats.beta(2, 5, loc=-1, scale=2)
    assert policy.log_prob(jnp.array([0.1])) == pytest.approx(scipys.logpdf(0.1), rel=1e-5)
    assert policy.mode()[0] == pytest.approx(scipys.mean())


def test_a_diverged_beta_still_returns():
    assert Beta.from_outputs(jnp.array([jnp.nan, jnp.inf])).sample(KEY).shape == (1,)


def test_softmax():
    policy = Softmax.from_outputs(jnp.log(jnp.array([[1.0, 3.0]])))
    assert policy.mode() == 1
    assert policy.log_prob(jnp.array([0])) == pytest.approx(np.log(0.25))
    assert policy.entropy(KEY) == pytest.approx(stats.entropy([0.25, 0.75]))
