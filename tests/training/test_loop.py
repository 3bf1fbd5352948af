import math
from fractions import Fraction

import gymnax
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_identical, probe, run_of, trained

import jaxrl
from jaxrl.training import keys, loop
from jaxrl.training.evaluation import Evaluation
from jaxrl.training.normalizer import Normalizer
from jaxrl.training.schedule import Schedule

SMALL = {"hidden": (4,), "batch_size": 4}


def test_the_real_last_observation_is_stored_and_rewards_are_flat():
    run = run_of(jaxrl.TD3(**SMALL), probe(clock=1.0))
    ring = trained(run, 6, 6).ring
    batch = ring.latest(6, 0.9)
    assert batch.obs.ravel().tolist() == [0, 1, 2, 3, 4, 0]
    assert batch.next_obs.ravel().tolist() == [1, 2, 3, 4, 5, 1]
    assert (batch.discount == np.float32(0.9)).all()
    assert ring.sample(6, jax.random.key(0), 4, 0.9).reward.shape == (4,)


def test_termination_wins_over_a_time_limit_at_the_same_step():
    run = run_of(jaxrl.TD3(**SMALL), probe(ends_at=5.0))
    assert trained(run, 5, 5).ring.latest(5, 0.5).discount.ravel().tolist() == [0.5] * 4 + [0]


def test_evaluation_is_unscaled_and_training_returns_start_missing():
    agent = jaxrl.TD3(**SMALL, reward_scale=0.1, normalize_obs=True)
    env = {"probe": probe(clock=1.0, max_steps_in_episode=200)}
    results = jaxrl.sweep([agent.replace(warmup_steps=50)], env, 1, 200, eval_every=100)
    assert results.curves["return"].tolist() == [200, 200, 200]
    np.testing.assert_array_equal(results.curves["train_return"], [np.nan, np.nan, 200])
    assert results.curves["updates"].tolist() == [0, 50, 150]
    # Only the 200 training observations, 0 to 199, have been seen.
    assert results.run().normalizer.mean[0] == pytest.approx(99.5)


def test_evaluation_counts_only_the_first_episode():
    run = run_of(jaxrl.ActorCritic(hidden=(4,)), probe(True, ends_at=3.0))
    assert jax.jit(Evaluation(4))(run, trained(run, 0), 0)["return"] == 3


class Recorder(jaxrl.ReplaySettings):
    """Keeps the key and the batch of each update."""

    def init(self, key, spec):
        return jnp.zeros((7, 1 + self.batch_size))

    def act(self, state, obs, key=None):
        return jnp.zeros((len(obs), 2))

    def update(self, state, batch, key, count):
        return state.at[count].set(jnp.append(batch.action[:, 0], jax.random.normal(key))), {}


def test_consecutive_updates_get_other_noise_and_other_batches():
    run = run_of(Recorder(batch_size=8, warmup_steps=100, updates_per_step=3.0), probe())
    seen = np.asarray(trained(run, 102).learned.agent)[1:]
    assert len(np.unique(seen[:, :-1], axis=0)) == len(np.unique(seen[:, -1])) == 6


@pytest.mark.parametrize(
    "agent",
    [
        jaxrl.SAC(**SMALL, warmup_steps=5, num_envs=3, updates_per_step=0.5, buffer_size=50),
        jaxrl.Reinforce(hidden=(4,), num_envs=2, rollout_steps=7, normalize_obs=True),
    ],
    ids=["sac", "reinforce"],
)
def test_stopping_half_way_changes_no_leaf(agent):
    env, params = gymnax.make("CartPole-v1")
    run = run_of(agent, (env, params.replace(max_steps_in_episode=12)))
    start = trained(run, run.schedule.warmup)
    advance = jax.jit(lambda state, a, b: loop.advance(run, state, a, b, False, warmup=False))
    first = run.schedule.warmup
    halves = advance(jax.device_get(advance(start, first, 31)), 31, 60)
    assert_identical(halves, advance(start, first, 60))


@given(
    st.fractions(Fraction(1, 100), 20, max_denominator=100),
    st.integers(1, 64),
    st.integers(0, 5000),
    st.integers(0, 1_000_000),
)
def test_updates_follow_transitions(ratio, envs, warmup, tick):
    agent = jaxrl.SAC(num_envs=envs, updates_per_step=float(ratio), warmup_steps=warmup)
    schedule = Schedule.of(agent, jaxrl.Spec(1, 1, False, 5))
    expected = math.floor(max(0, tick - math.ceil(warmup / envs)) * envs * ratio)
    assert schedule.updates(tick) == schedule.updates(jnp.int32(tick)) == expected


def test_normalizer_matches_numpy():
    batches = np.random.default_rng(0).normal(50, 3, size=(40, 4, 2)).astype(np.float32)
    normalizer = Normalizer.create(2)
    for index, batch in enumerate(batches):
        normalizer = normalizer.add(batch, jnp.int32(index))
    np.testing.assert_allclose(normalizer.mean, batches.mean((0, 1)), rtol=1e-5)
    np.testing.assert_allclose(normalizer.variance, batches.var((0, 1)), rtol=1e-3)


def test_keys_give_the_bits_of_jaxs_own():
    def draws(key):
        first, *rest = jax.random.split(jax.random.fold_in(key, 2**31 - 1), 4)
        return (
            jax.random.normal(first, (3, 5)),
            jax.random.randint(rest[0], (9,), 0, 1000),
            jax.random.bits(rest[1], (7,), np.uint8),
            jax.random.key_data(jax.random.split(rest[2], (2, 3))),
        )

    seeds = np.array([0, 1, 77, 2**32 - 1], np.uint32)
    ours, theirs = (
        jax.jit(jax.vmap(lambda seed, make=make: draws(make(seed))))(seeds)
        for make in (lambda seed: keys.for_stream(seed, 0), jax.random.key)
    )
    assert_identical(ours, theirs)
