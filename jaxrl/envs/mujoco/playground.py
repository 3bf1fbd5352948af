"""MuJoCo Playground's control-suite tasks behind the gymnax interface."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import mujoco_playground
from flax import struct
from mujoco import mjx
from mujoco_playground import dm_control_suite

from jaxrl.envs.mujoco.base import MujocoEnv, no_mujoco_warnings
from jaxrl.envs.mujoco.task import Params

# The fields of `mjx.Data` that a step reads. It computes all the others.
KEPT = ("qpos", "qvel", "qacc_warmstart", "mocap_pos")


class State(struct.PyTreeNode):
    qpos: jax.Array
    qvel: jax.Array
    # Playground stops the solver after a few iterations, so its first guess affects the result.
    qacc_warmstart: jax.Array
    # Where the target is, in tasks that have one.
    mocap_pos: jax.Array
    time: jax.Array


class Playground(MujocoEnv):
    pose_fields = ("qpos", "mocap_pos")

    def __init__(self, env_id: str) -> None:
        config = dm_control_suite.get_default_config(env_id)
        with no_mujoco_warnings():
            # Playground's default, Warp, is made for NVIDIA GPUs. JAX runs anywhere.
            self.task = dm_control_suite.load(env_id, config, {"impl": "jax"})
        self.defaults = Params(max_steps_in_episode=config.episode_length)
        self.blank = mjx.make_data(self.task.mj_model, impl="jax")
        super().__init__(self.task.mj_model, self.task.dt, self.task.observation_size)

    @property
    def default_params(self) -> Any:
        return self.defaults

    def reset_env(self, key: jax.Array, params: Any) -> tuple[jax.Array, State]:
        start = self.task.reset(key)
        return start.obs, _remember(start.data, jnp.zeros((), jnp.int32))

    def step_env(
        self, key: jax.Array, state: State, action: Any, params: Any
    ) -> tuple[jax.Array, State, jax.Array, jax.Array, dict]:
        data = self.blank.replace(**{name: getattr(state, name) for name in KEPT})
        before = mujoco_playground.State(data, None, None, None, metrics={}, info={})
        after = self.task.step(before, jnp.asarray(action, data.ctrl.dtype))
        # `done` is never the time limit: it means that the simulation produced NaN. Those must
        # not reach a learner, where they would survive being multiplied by zero.
        diverged = after.done > 0
        obs, reward = jnp.where(diverged, 0, after.obs), jnp.where(diverged, 0, after.reward)
        return obs, _remember(after.data, state.time + 1), reward, diverged, {}

    @functools.partial(jax.jit, static_argnames="self")
    def step(self, key: jax.Array, state: State, action: Any, params: Any = None) -> tuple:
        """gymnax's `step`, except that it resets only when an episode has ended.

        A reset here costs a physics pass, or 200 steps for CheetahRun. Under `vmap` a `cond`
        runs both of its branches, but a `while_loop` is skipped if no environment needs it.
        """
        params = self.defaults if params is None else params
        last_obs, state, reward, terminated, _ = self.step_env(key, state, action, params)
        truncated = self.is_truncated(state, params)

        def restart(carry: tuple) -> tuple:
            # The key changes in the loop, or XLA could move the reset out in front of it.
            key, reset_key = jax.random.split(carry[1])
            return False, key, *self.reset(reset_key, params)

        ended = (terminated | truncated, key, last_obs, state)
        _, _, obs, state = jax.lax.while_loop(lambda carry: carry[0], restart, ended)
        info = {"terminated": terminated, "truncated": truncated, "final_observation": last_obs}
        return obs, state, reward, terminated, truncated, info


def _remember(data: mjx.Data, time: jax.Array) -> State:
    return State(**{name: getattr(data, name) for name in KEPT}, time=time)
