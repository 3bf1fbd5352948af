"""Our seven tasks against Gymnasium's own."""

import dataclasses
import inspect

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

pytest.importorskip("mujoco.mjx")

from envs.mujoco import measure, trained

import jaxrl
from jaxrl.envs.mujoco import GYMNASIUM_IDS, make

every_task = pytest.mark.parametrize("env_id", GYMNASIUM_IDS)


def assert_match(env_id, transitions, **settings):
    obs, reward, differ, excused = measure.compare(env_id, transitions, **settings)
    obs_tolerance, reward_tolerance = measure.TOLERANCES[env_id]
    assert obs.max() <= obs_tolerance
    assert np.median(obs) <= 2e-5
    assert reward.max() <= reward_tolerance
    assert not differ.any()
    assert len(excused) <= 1 + len(obs) // 2000


@every_task
@pytest.mark.parametrize("count", [600, pytest.param(20_000, marks=pytest.mark.slow)])
def test_steps_match_gymnasium(env_id, count):
    transitions = measure.record(env_id, count)
    if make(env_id)[0].floor_coordinates:
        assert np.mean(transitions.contacts > 0) > 0.3
    assert transitions.terminated.any() == (env_id not in ("Reacher-v5", "HalfCheetah-v5"))
    assert_match(env_id, transitions)


@pytest.mark.parametrize("env_id", ["HalfCheetah-v5", "Ant-v5"])
def test_steps_match_far_from_the_origin(env_id):
    assert_match(env_id, measure.record(env_id, 200, x=700.0))


@every_task
def test_parameters_have_gymnasiums_names_defaults_and_effects(env_id):
    defaults = dataclasses.asdict(make(env_id)[1])
    assert defaults.pop("max_steps_in_episode") == gymnasium.spec(env_id).max_episode_steps
    theirs = inspect.signature(type(measure.original(env_id))).parameters
    assert defaults == {name: theirs[name].default for name in defaults}
    changed = {name: value * (2 + i) / 7 for i, (name, value) in enumerate(defaults.items())}
    assert_match(env_id, measure.record(env_id, 100, **changed), **changed)


@every_task
def test_spaces_and_step_length_match(env_id):
    (env, params), theirs = make(env_id), measure.original(env_id)
    assert env.observation_space(params).shape == theirs.observation_space.shape
    np.testing.assert_array_equal(env.action_space(params).low, theirs.action_space.low)
    np.testing.assert_array_equal(env.action_space(params).high, theirs.action_space.high)
    assert env.dt == theirs.dt


@every_task
def test_starts_are_distributed_and_observed_as_in_gymnasium(env_id):
    (env, params), theirs, count = make(env_id), measure.original(env_id), 3000
    keys = jax.random.split(jax.random.key(0), count)
    obs, state = jax.device_get(jax.vmap(env.reset, (0, None))(keys, params))
    expected = []
    for seed in range(count):
        their_obs = theirs.reset(seed=seed)[0]
        expected.append(np.concatenate([theirs.state_vector(), their_obs]))
    ours = np.hstack([state.qpos, state.qvel, obs])
    assert stats.ks_2samp(ours, np.float32(expected)).pvalue.min() > 1e-4
    for row in range(20):
        theirs.set_state(state.qpos[row], state.qvel[row])
        np.testing.assert_allclose(obs[row], theirs._get_obs(), atol=1e-6)


@every_task
def test_a_start_involves_no_physics(env_id):
    env, params = make(env_id)
    program = str(jax.make_jaxpr(env.reset)(jax.random.key(0), params))
    assert "dot_general" not in program and "cholesky" not in program


@pytest.mark.slow
@pytest.mark.parametrize("env_id", ["HalfCheetah-v5", "Hopper-v5", "Ant-v5"])
def test_the_state_carries_all_that_the_next_step_needs(env_id):
    (env, params), theirs = make(env_id), measure.original(env_id)
    key = jax.random.key(1)
    state = env.reset(key, params)[1]
    theirs.set_state(np.array(state.qpos), np.array(state.qvel))
    for action in np.random.default_rng(0).uniform(-0.3, 0.3, (8, env.num_actions)):
        obs, state, reward, *_ = env.step(key, state, action, params)
        their_obs, their_reward, *_ = theirs.step(action)
        np.testing.assert_allclose(state.qpos, theirs.data.qpos, atol=1e-4)
        np.testing.assert_allclose(obs, their_obs, atol=5e-3)
        np.testing.assert_allclose(reward, their_reward, atol=1e-4)


@pytest.mark.slow
def test_swept_runs_of_several_environments_end_and_restart():
    env, params = make("Reacher-v5")

    def episode_and_a_step(weight, key):
        swept = params.replace(reward_control_weight=weight)

        def step(state, key):
            obs, state, reward, _, truncated, info = env.step(key, state, jnp.ones(2), swept)
            return state, (reward, truncated, (obs != info["final_observation"]).any())

        return jax.lax.scan(step, env.reset(key, swept)[1], jax.random.split(key, 51))

    mapped = jax.vmap(jax.vmap(episode_and_a_step, (None, 0)), (0, None))
    keys = jax.random.split(jax.random.key(0), 3)
    state, (reward, truncated, restarted) = jax.jit(mapped)(jnp.array([0.0, 1.0]), keys)
    np.testing.assert_allclose(reward[0] - reward[1], 2, atol=1e-5)
    assert (truncated == (np.arange(51) == 49)).all()
    assert (restarted == truncated).all()
    assert (state.time == 1).all()


@every_task
def test_a_step_keeps_the_states_types(env_id):
    env, params = make(env_id)
    key, action = jax.random.key(0), jnp.zeros(env.num_actions)
    state = jax.eval_shape(env.reset, key, params)[1]
    assert jax.eval_shape(env.step, key, state, action, params)[1] == state
    assert not any(leaf.weak_type for leaf in jax.tree.leaves(state))


@pytest.mark.slow
def test_a_trained_policy_resumes_exactly_and_scores_the_same_in_gymnasium(tmp_path):
    def train(steps, **more):
        agent = jaxrl.TD3(hidden=(64, 64), batch_size=64, lr=1e-3)
        return jaxrl.sweep([agent], ["Reacher-v5"], 1, steps, progress=False, **more)

    train(2025, out=tmp_path)  # in mid-episode
    resumed, whole = train(4000, out=tmp_path).run(seed=0), train(4000).run(seed=0)
    jax.tree.map(np.testing.assert_array_equal, resumed.state, whole.state)
    here, there = trained.scores([resumed], "Reacher-v5", 10)[0]
    assert here.mean() > -20  # random actions score -43
    np.testing.assert_allclose(here, there, atol=0.01)
