"""The adapter against Playground's own environments. None of these downloads anything."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxrl.envs.mujoco import PLAYGROUND_IDS, make

playground = pytest.importorskip("mujoco_playground")

# Besides the cart: a moved target, a settling reset with contacts, and another integrator.
COMPARED = ["ReacherEasy", "CheetahRun", "FingerTurnEasy"]


def slow(env_ids):
    return [pytest.param(env_id, marks=pytest.mark.slow) for env_id in env_ids]


def test_the_ids_are_the_control_suites():
    assert sorted(PLAYGROUND_IDS) == sorted(playground.dm_control_suite.ALL_ENVS)


@pytest.mark.parametrize("env_id", slow(PLAYGROUND_IDS))
def test_every_task_fits_the_adapter(env_id):
    env, params = make(env_id)
    key, space = jax.random.key(0), env.action_space(params)
    obs, state = jax.eval_shape(env.reset, key, params)
    assert jax.eval_shape(env.step, key, state, space.low, params)[:2] == (obs, state)
    assert obs.shape == env.observation_space(params).shape
    assert (space.low == -1).all() and (space.high == 1).all()
    assert params.max_steps_in_episode == 1000
    # The adapter neither repeats actions nor keeps the state of actuators.
    assert env.task._config.action_repeat == 1 and env.mj_model.na == 0


@pytest.mark.parametrize("env_id", slow(["CartpoleBalance", *COMPARED]))
def test_trajectories_are_playgrounds(env_id):
    env, params = make(env_id)
    key, their_step = jax.random.key(0), jax.jit(env.task.step)
    (obs, state), theirs = env.reset(key, params), jax.jit(env.task.reset)(key)
    for action in np.random.default_rng(0).uniform(-1, 1, (20, env.num_actions)):
        np.testing.assert_allclose(obs, theirs.obs, atol=1e-3)
        obs, state, reward, *_ = env.step(key, state, action, params)
        theirs = their_step(theirs, action)
        np.testing.assert_allclose(reward, theirs.reward, atol=1e-4)


def test_only_ended_episodes_restart_and_only_then_is_a_reset_run(monkeypatch):
    from jaxrl.envs.mujoco.playground import Playground, State

    env, resets = Playground("CartpoleBalance"), []
    reset_env, params = env.reset_env, env.default_params

    def counted_reset(key, params):
        jax.debug.callback(lambda: resets.append(1))
        return reset_env(key, params)

    monkeypatch.setattr(env, "reset_env", counted_reset)
    keys = jax.random.split(jax.random.key(0), (1, 4))

    @jax.jit
    @jax.vmap
    @jax.vmap
    def step(key, time, speed):
        state = State(jnp.ones(2), jnp.full(2, speed), jnp.zeros(2), env.blank.mocap_pos, time)
        return env.step(key, state, jnp.zeros(1), params)

    _, state, *_ = step(keys, np.array([[0, 5, 500, 998]]), np.zeros((1, 4)))
    jax.effects_barrier()
    assert state.time.tolist() == [[1, 6, 501, 999]] and not resets

    times, speeds = np.array([[5, 999, 999, 5]]), np.array([[0, 0, 0, np.nan]])
    obs, state, reward, terminated, truncated, info = step(keys, times, speeds)
    jax.effects_barrier()
    assert resets
    assert state.time.tolist() == [[6, 0, 0, 0]]
    assert truncated.tolist() == [[False, True, True, False]]
    assert terminated.tolist() == [[False, False, False, True]]
    last = info["final_observation"][0]
    np.testing.assert_array_equal(last[:3], np.tile(obs[0, 0], (3, 1)))
    assert (obs[0, 1] != last[1]).any() and (obs[0, 1] != obs[0, 2]).any()
    assert np.isfinite(last).all() and np.isfinite(reward).all() and np.isfinite(obs).all()
