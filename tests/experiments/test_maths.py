"""The studies' own calculations, against values found another way."""

import gradient_variance
import jax
import jax.numpy as jnp
import numpy as np
import optimality
import overestimation
import pytest
import support
import td3_ablation
from scipy import linalg

import jaxrl


def test_value_iteration_over_two_steps_is_the_sum_by_hand() -> None:
    values = optimality.value_iteration((360, 321), 0.5, 2)
    # Level and at rest. Gravity adds 0.75 to the speed and the torque u adds 0.15 u.
    u = np.linspace(-2, 2, 9)
    speed = 0.75 + 0.15 * u
    second = (np.pi / 2 + 0.05 * speed) ** 2 + 0.1 * speed**2
    by_hand = -np.min((np.pi / 2) ** 2 + 0.001 * u**2 + 0.5 * second)
    assert values[270, 160] == pytest.approx(by_hand, abs=2e-4)


@pytest.fixture(scope="module")
def values() -> jax.Array:
    return optimality.value_iteration((360, 321), 1.0)


def test_values_near_the_top_are_the_linear_regulator_s(values: jax.Array) -> None:
    dynamics = np.array([[1 + 0.05 * 0.75, 0.05], [0.75, 1]])
    control = np.array([[0.05 * 0.15], [0.15]])
    cost = linalg.solve_discrete_are(dynamics, control, np.diag([1, 0.1]), [[0.001]])
    state = np.array([0.2, -0.5])  # where the regulator's torque stays within its bounds
    assert optimality.look_up(values, *state) == pytest.approx(-state @ cost @ state, rel=0.05)


def test_the_greedy_policy_is_near_the_best_known_on_the_lattice(values: jax.Array) -> None:
    returns = optimality.episodes(optimality.greedy(values, 1.0))[2].sum(axis=0)
    # The references come from a finer grid, rolled out in Gymnasium.
    assert returns.mean() == pytest.approx(-137.8, abs=1)
    assert returns.std() == pytest.approx(74.5, abs=1.5)


def test_the_squared_mean_is_not_raised_by_noise() -> None:
    samples = jnp.array([3.0, 4.0]) + 10 * jax.random.normal(jax.random.key(0), (20_000, 8, 2))
    # Squaring the mean of 8 samples would give 25 + 200 / 8.
    assert jax.vmap(gradient_variance.squared_mean)(samples).mean() == pytest.approx(25, abs=1.5)
    assert jax.vmap(gradient_variance.variance)(samples).mean() == pytest.approx(200, rel=0.02)


def test_the_ablation_has_every_combination_once() -> None:
    arms = td3_ablation.arms(jaxrl.TD3())
    switches = {name: (a.policy_delay, a.target_noise, a.num_critics) for name, a in arms.items()}
    assert len(set(switches.values())) == 8
    assert vars(arms["base"]) == vars(jaxrl.DDPG())
    assert switches["base + delay"] == (2, 0, 1) and switches["td3 - delay"] == (1, 0.2, 2)


@pytest.mark.parametrize(("ends_at", "true"), [(1e9, 10), (2, (1.9 + 1) / 2)])
def test_true_values_pass_the_time_limit_but_not_a_termination(ends_at: float, true: float) -> None:
    """Reward 1 at each step, γ 0.9 and a limit of 5 steps."""
    agent = jaxrl.DDPG(hidden=(4,), batch_size=4, warmup_steps=4, gamma=0.9, reward_scale=0.1)
    envs = {"probe": support.probe(ends_at=ends_at)}
    curves = jaxrl.sweep(agent, envs, 1, 8, probe=overestimation.probe, progress=False).curves
    np.testing.assert_allclose(curves["true"], true, rtol=1e-4)


def test_a_rollout_is_in_the_agent_s_units_and_samples_on_request() -> None:
    def probe(run: jaxrl.Snapshot, key: jax.Array) -> dict[str, jax.Array]:
        still, sampled = (run.rollout(key, 3, sampled=flag) for flag in (False, True))
        return {
            "last_obs": still.next_obs[-1].mean(),
            "reward": still.reward.mean(),
            "still": still.action.std(axis=1).max(),
            "sampled": sampled.action.std(axis=1).min(),
        }

    agent = jaxrl.SAC(hidden=(4,), batch_size=4, warmup_steps=4, reward_scale=0.5)
    envs = {"probe": support.probe(clock=1.0)}
    row = jaxrl.sweep(agent, envs, 1, 8, probe=probe, progress=False).curves.iloc[0]
    assert (row["last_obs"], row["reward"]) == (5, 0.5)
    assert row["still"] < 1e-6 and row["sampled"] > 0.01
