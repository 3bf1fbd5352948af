import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxrl import Spec
from jaxrl.training.ring import Ring

KEY = jax.random.key(0)


def filled(capacity, endings, rewards=None):
    """`endings` is (ticks, envs) of 0, 1 (time limit) or 2 (terminated). Item i observes i."""
    endings = np.asarray(endings)
    items = np.arange(endings.size, dtype=np.float32).reshape(endings.shape)
    rewards = np.ones_like(items) if rewards is None else rewards
    ring = Ring.create(capacity, Spec(1, 1, False, 9), endings.shape[1])
    for item, reward, ending in zip(items, rewards, endings, strict=True):
        ring = ring.add(int(item[0]), item, item, reward, item + 0.5, ending == 2, ending > 0)
    return ring


def test_a_full_ring_samples_exactly_the_newest():
    batch = filled(10, np.zeros((4, 3))).sample(12, KEY, 1000, 0.9)
    assert set(batch.obs[:, 0].tolist()) == set(range(2, 12))
    np.testing.assert_array_equal(batch.next_obs, batch.obs + 0.5)


def test_spare_rows_do_not_change_a_sample():
    small, large = (filled(n, np.zeros((4, 3))).sample(12, KEY, 200, 0.9) for n in (12, 50))
    np.testing.assert_array_equal(small.obs, large.obs)
    assert set(large.obs[:, 0].tolist()) == set(range(12))


def test_three_step_return():
    ring = filled(20, np.array([[0, 0, 0, 2, 0, 1, 0, 0]]).T)
    batch = ring.read_ahead(8, jnp.array([0, 2, 4, 6]), 0.9, 3)
    # Whole; to a termination; to a time limit; to the write position.
    assert batch.reward + batch.discount * 5 == pytest.approx([6.355, 1.9, 5.95, 5.95])
    assert batch.next_obs[:, 0].tolist() == [2.5, 3.5, 5.5, 7.5]


endings = st.lists(st.sampled_from([0, 0, 0, 1, 2]), min_size=24, max_size=24)


@settings(max_examples=25)
@given(endings)
def test_n_step_follows_one_environment_round_the_ring(flat):
    rewards = np.random.default_rng(0).normal(size=24).astype(np.float32)
    ring = filled(15, np.reshape(flat, (12, 2)), rewards.reshape(12, 2))
    batch = ring.read_ahead(24, jnp.arange(9, 24), 0.5, 4)
    for row, first in enumerate(range(9, 24)):
        total, weight = 0.0, 1.0
        for item in range(first, min(first + 8, 24), 2):
            total, weight = total + weight * rewards[item], weight * 0.5 * (flat[item] != 2)
            if flat[item]:
                break
        got = batch.reward[row], batch.discount[row], batch.next_obs[row, 0]
        assert got == pytest.approx((total, weight, item + 0.5), abs=1e-6)


@settings(max_examples=10)
@given(st.lists(st.integers(1, 4), min_size=12, max_size=12))
def test_each_ended_episode_is_given_whole_and_once(lengths):
    ends = np.cumsum(lengths) - 1
    history, seen = np.isin(np.arange(12), ends)[:, None], []
    for now in range(3, 13, 3):  # updates every 3 steps, with a time limit of 4
        batch = filled(3 + 4 - 1, history[:now]).episodes(now, 0.9, 3)
        seen += batch.obs[batch.valid][:, 0].tolist()
        assert seen == list(range(max(ends[ends < now], default=-1) + 1))
