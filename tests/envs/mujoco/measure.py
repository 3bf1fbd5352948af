"""Replays Gymnasium's steps in our tasks. As a script, prints the tables of docs/mujoco.md."""

import argparse
import functools
import time
from typing import NamedTuple

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from jaxrl.envs.mujoco import GYMNASIUM_IDS, make, physics
from jaxrl.envs.mujoco.base import no_mujoco_warnings

# The largest error allowed in any entry of the observation, and in the reward.
TOLERANCES = {
    "InvertedPendulum-v5": (2e-5, 0),
    "InvertedDoublePendulum-v5": (5e-3, 1e-3),
    "Reacher-v5": (1e-4, 1e-5),
    "HalfCheetah-v5": (5e-3, 1e-4),
    "Hopper-v5": (5e-3, 5e-4),
    "Walker2d-v5": (5e-3, 1e-4),
    "Ant-v5": (5e-3, 1e-4),
}


class Transitions(NamedTuple):
    qpos: np.ndarray
    qvel: np.ndarray
    torso_lead: np.ndarray
    action: np.ndarray
    obs: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray
    contacts: np.ndarray


def original(env_id, **kwargs):
    """Gymnasium's own environment, without the log file that its HalfCheetah would leave."""
    with no_mujoco_warnings():
        return gymnasium.make(env_id, **kwargs).unwrapped


def record(env_id, count, x=0.0, **kwargs):
    """Transitions of episodes in Gymnasium that start `x` metres out and take random actions.

    Each episode holds its actions for 1, 5 or 25 steps, which drives joints into their limits.
    One in four goes on after its end, so that fallen bodies are among the states.
    """
    env, rng, rows = original(env_id, **kwargs), np.random.default_rng(0), []
    data, episode = env.data, 0
    while len(rows) < count:
        env.reset(seed=episode)
        env.set_state(data.qpos + x * (np.arange(env.model.nq) == 0), data.qvel.copy())
        for step in range(100):
            if step % (1, 5, 25)[episode % 3] == 0:
                action = np.float32(rng.uniform(env.action_space.low, env.action_space.high))
            before = (data.qpos.copy(), data.qvel.copy(), data.xpos[1, 0] - data.qpos[0], action)
            obs, reward, terminated, _, _ = env.step(action)
            rows.append((*before, obs, reward, terminated, data.ncon))
            if terminated and episode % 4 != 1:
                break
        episode += 1
    return Transitions(*map(np.array, zip(*rows[:count], strict=True)))


@functools.cache
def _compiled_step(env_id):
    env, key = make(env_id)[0], jax.random.key(0)

    def step(fields, action, params):
        state = env.reset(key, params)[1]
        state = state.replace(**{name: fields[name] for name in fields if hasattr(state, name)})
        _, _, reward, terminated, _, info = env.step(key, state, action, params)
        return info["final_observation"], reward, terminated

    return jax.jit(step)


def replay(env_id, transitions, **settings):
    """Our observations, rewards and terminations from the same states and actions."""
    params, results = make(env_id)[1].replace(**settings), []
    for qpos, qvel, lead, action in zip(*map(np.float32, transitions[:4]), strict=True):
        fields = {"qpos": qpos, "qvel": qvel, "torso_lead": lead}
        results.append(jax.device_get(_compiled_step(env_id)(fields, action, params)))
    return tuple(map(np.array, zip(*results, strict=True)))


def compare(env_id, transitions, **settings):
    """Per transition: both errors, and whether the terminations differ. Then the excused steps.

    A step outside the tolerance is left out of the errors only if `_excuse` finds its cause.
    """
    obs, reward, terminated = replay(env_id, transitions, **settings)
    obs_error = np.abs(obs - transitions.obs).max(axis=1)
    kept, excused, env = np.ones(len(obs), bool), [], original(env_id)
    for row in np.flatnonzero(obs_error > TOLERANCES[env_id][0]):
        before = transitions.qpos[row], transitions.qvel[row], transitions.action[row]
        if cause := _excuse(env, *before, obs[row], TOLERANCES[env_id][0]):
            kept[row] = False
            excused.append((cause, round(float(obs_error[row]), 3)))
    reward_error = np.abs(reward - transitions.reward)
    return obs_error[kept], reward_error[kept], terminated != transitions.terminated, excused


def _excuse(env, qpos, qvel, action, ours, tolerance):
    """Why the tiniest error changes the outcome of this step, if it does."""
    # A contact's force jumps as it begins, and rounding decides which pass first feels it.
    for nudge in np.random.default_rng(0).uniform(-1e-6, 1e-6, (100, len(qpos))):
        env.set_state(qpos + nudge, qvel)
        if np.abs(env.step(action)[0] - ours).max() <= tolerance:
            return "jump"
    # Two capsules can overlap until their axes all but cross. Within a millimetre, the slightest
    # error in the nearest points turns the direction in which they push apart.
    env.set_state(qpos, qvel)
    for _ in range(env.frame_skip):
        env.do_simulation(action, 1)
        radii = env.model.geom_size[env.data.contact.geom, 0].sum(axis=1)
        if np.any(env.data.contact.dist < 1e-3 - radii):
            return "crossed"
    return None


def print_match(env_id, steps):
    transitions = record(env_id, steps or 20_000)
    obs, reward, differ, excused = compare(env_id, transitions)
    print(
        f"{env_id}: {np.mean(transitions.contacts > 0):.0%} in contact;",
        f"observation median {np.median(obs):.0e}, largest {obs.max():.0e};",
        f"reward largest {reward.max():.0e}; {differ.sum()} terminations differ;",
        f"{np.sum(obs > TOLERANCES[env_id][0])} outside the tolerance; excused {excused}",
    )


def print_speed(env_id, steps):
    steps = steps or 1000
    env, params = make(env_id)
    space = env.action_space(params)

    def rollout(key):
        def step(carry, key):
            action_key, step_key = jax.random.split(key)
            obs, state, reward, *_ = env.step(step_key, carry[1], space.sample(action_key), params)
            return (obs, state), reward + obs.sum()

        return jax.lax.scan(step, env.reset(key, params), jax.random.split(key, steps))[1]

    for width in (1, 10):
        keys = jax.random.split(jax.random.key(0), (1, width))
        started = time.process_time()
        program = jax.jit(jax.vmap(jax.vmap(rollout))).lower(keys).compile()
        compiling, runs = time.process_time() - started, []
        for _ in range(3):
            started = time.process_time()
            assert jnp.isfinite(program(keys).block_until_ready()).all()
            runs.append(time.process_time() - started)
        rate = width * steps / np.median(runs)
        print(f"{env_id}: {width} at once, {rate:,.0f} steps/s, compiled in {compiling:.0f} s")


def _advance_by_mjx_step(model, data, steps):
    return jax.lax.fori_loop(0, steps, lambda _, data: mjx.step(model, data), data)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["match", "speed"])
    parser.add_argument("ids", nargs="*", default=GYMNASIUM_IDS)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--mjx-step", action="store_true", help="use mjx.step as the physics")
    arguments = parser.parse_args()
    if arguments.mjx_step:
        physics.advance = _advance_by_mjx_step
    for task in arguments.ids:
        (print_match if arguments.table == "match" else print_speed)(task, arguments.steps)
