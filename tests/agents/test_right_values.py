"""Faults that have shipped in other libraries, each with the value that is right."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import assert_identical, probe, run_of, table, trained

import jaxrl
from jaxrl.training import loop

KEY = jax.random.key(0)


def centred_td3(**settings):
    """A run on bounds ±2 whose actors give exactly 0."""
    run = run_of(jaxrl.TD3(network=table, **settings), probe(low=-2.0, high=2.0))
    return run, loop.policy(run, loop.init_learned(run.agent, KEY, run.task.spaces.spec))


def test_target_noise_is_scaled_clipped_and_drawn_for_each_row():
    run, policy = centred_td3()
    action = run.agent.target_action(policy.state, jnp.zeros((20_000, 1)), KEY)
    noise = np.asarray(jax.vmap(run.task.spaces.to_env)(action))
    assert (noise.min(), noise.max()) == (-1, 1)
    assert np.quantile(noise, 0.8413) == pytest.approx(0.4, abs=0.01)
    assert len(np.unique(noise[:, 0])) > 19_000


def test_exploration_is_uncorrelated_between_dimensions():
    noise = np.asarray(centred_td3()[1].act(jnp.zeros((20_000, 1)), KEY))
    assert noise.std() == pytest.approx(0.2, abs=0.005)
    assert abs(np.corrcoef(noise.T)[0, 1]) < 0.03


def test_held_noise_lasts_its_steps_in_the_warm_up_and_after():
    run, _ = centred_td3(noise_steps=4, warmup_steps=8, batch_size=4, actor_lr=1e-30)
    actions = np.asarray(trained(run, 16, 16).ring.latest(16, 1.0).action[:, 0, 0]).reshape(4, 4)
    assert np.ptp(actions, axis=1).max() < 1e-20
    assert len(set(actions[:, 0])) == 4


def test_lopsided_bounds():
    env = probe(low=np.array([0.0, -3.0]), high=np.array([10.0, -1.0]))
    run = run_of(jaxrl.TD3(hidden=(4,), exploration_noise=5.0), env)
    units = jnp.array([[-1.0, -1], [0, 0], [1, 1]])
    acted = jax.vmap(run.task.spaces.to_env)(units)
    np.testing.assert_array_equal(acted, [[0, -3], [5, -2], [10, -1]])
    np.testing.assert_array_equal(jax.vmap(run.task.spaces.from_env)(acted), units)
    policy = loop.policy(run, loop.init_learned(run.agent, KEY, run.task.spaces.spec))
    noisy = policy.act(jnp.zeros((500, 1)), KEY)
    assert (noisy.min(0).tolist(), noisy.max(0).tolist()) == ([0, -3], [10, -1])


def test_alpha_does_not_depend_on_the_bounds():
    agent = jaxrl.SAC(hidden=(8,), batch_size=8, warmup_steps=10, lr=0.02, alpha=0.05)
    env, params = probe(cost=1.0)

    def path(bound):
        run = run_of(agent, (env, params.replace(low=-bound, high=bound)))
        state = trained(run, 50)
        return state.learned.agent.log_alpha, state.totals["alpha_mean"][0]

    np.testing.assert_allclose(path(1.0), path(100.0), rtol=1e-3)
    assert abs(path(1.0)[0] - np.log(0.05)) > 0.1


def test_delay_counts_updates_and_a_skipped_one_changes_nothing():
    agent = jaxrl.TD3(hidden=(4,), batch_size=4, num_envs=4, warmup_steps=4, updates_per_step=0.25)
    run = run_of(agent, probe(cost=1.0))
    ten = trained(run, 11, 64)
    eleven = jax.jit(lambda: loop.advance(run, ten, 11, 12, False, warmup=False))()
    before, after = ten.learned.agent, eleven.learned.agent
    assert [m.opt_state[0].count for m in (before.critics, before.actor)] == [10, 5]
    assert after.critics.opt_state[0].count == 11
    assert_identical(before.replace(critics=None), after.replace(critics=None))


def test_actor_critic_by_hand():
    agent = jaxrl.ActorCritic(network=table, optimizer="sgd", actor_lr=0.1, lr=0.5, gamma=0.9)
    s0, s1 = jnp.eye(2)

    def learn(state, obs, action, reward, next_obs, terminal):
        row = (obs, action, reward, 0.0 if terminal else 0.9, next_obs, terminal, True)
        batch = jaxrl.Batch(*(jnp.asarray(x)[None, None] for x in row))
        return agent.update(state, batch, KEY, 1)[0], agent.advantage(state, batch)[0, 0]

    state, delta = learn(agent.init(KEY, jaxrl.Spec(2, 2, True, 9)), s0, 0, 2.0, s1, False)
    assert (delta, state.value(s0)) == (2, 1)
    np.testing.assert_allclose(state.actor(s0[None])[0], [0.1, -0.1], atol=1e-7)
    assert np.exp(agent.policy(state, s0).log_probs[0]) == pytest.approx(0.550, abs=5e-4)

    state, delta = learn(state, s1, 1, 5.0, s1, True)
    assert (delta, state.value(s1)) == (5, 2.5)
    assert state.actor(s1[None])[0, 1] == pytest.approx(0.25)

    state, delta = learn(state, s0, 0, 2.0, s1, False)
    assert (delta, state.value(s0)) == (3.25, 2.625)


def test_reinforce_learns_nothing_until_an_episode_ends():
    run = run_of(jaxrl.Reinforce(hidden=(4,), rollout_steps=2), probe(True))
    early, later = trained(run, 4), trained(run, 6)
    assert [s.learned.agent.actor.opt_state[0].count for s in (early, later)] == [0, 1]
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(later))
