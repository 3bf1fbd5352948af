"""Agents in our tasks. As a script, prints their scores and timings for docs/mujoco.md."""

import argparse
import functools
import time

import gymnasium
import jax
import numpy as np

import jaxrl
from jaxrl.analysis import intervals
from jaxrl.envs.mujoco import GYMNASIUM_IDS, make
from jaxrl.envs.mujoco.base import no_mujoco_warnings
from jaxrl.envs.task import Task
from jaxrl.training import loop
from jaxrl.training.evaluation import episode_returns, keys_at


def scores(runs, env_id, episodes):
    """Returns here and in Gymnasium, from the same starts: (runs, 2, episodes)."""
    task, keys = Task.create(*make(env_id)), jax.random.split(jax.random.key(0), episodes)
    starts = jax.device_get(jax.vmap(task.reset)(keys_at(keys, 0))[0])
    here = jax.jit(lambda run: episode_returns(task, run, keys))
    with no_mujoco_warnings():
        env = gymnasium.make(env_id)

    def there(act, qpos, qvel):
        env.reset()
        env.unwrapped.set_state(qpos, qvel)
        obs, total, ended = env.unwrapped._get_obs(), 0.0, False
        while not ended:
            obs, reward, terminated, truncated, _ = env.step(np.asarray(act(obs[None]))[0])
            total, ended = total + reward, terminated or truncated
        return total

    found = []
    for run in runs:
        play = functools.partial(there, jax.jit(run.act))
        found.append([here(run), list(map(play, starts.qpos, starts.qvel))])
    return np.array(found)


def print_scores(folder):
    results = jaxrl.load(folder)
    runs = [results.run(seed=seed) for seed in results.curves.seed.unique()]
    env_id = runs[0].config.env_source
    here, there = scores(runs, env_id, 50).swapaxes(0, 1)
    gap = intervals.mean((here - there).ravel())
    print(
        f"{env_id}: {here.mean():.6g} here, {there.mean():.6g} in Gymnasium;",
        f"difference {gap.value:.2g} [{gap.low:.2g}, {gap.high:.2g}]",
    )


def print_share(env_id, ticks=500):
    """A warm-up step is physics and little else. A training step is the same, and an update."""
    run = loop.Run(jaxrl.preset("td3", env_id), Task.create(*make(env_id)), np.uint32(0))
    state, seconds = jax.jit(loop.init, static_argnums=1)(run, 2 * ticks), []
    for start, warmup in [(0, True), (ticks, False)]:
        arguments = run, state, start, start + ticks, True
        program = jax.jit(functools.partial(loop.advance, warmup=warmup)).lower(*arguments)
        program, tries = program.compile(), []
        for _ in range(3):
            started = time.process_time()
            state = jax.block_until_ready(program(*arguments))
            tries.append(time.process_time() - started)
        seconds.append(np.median(tries))
    print(f"{env_id}: physics is {seconds[0] / seconds[1]:.1%} of training")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["scores", "share"])
    parser.add_argument("which", nargs="*", default=GYMNASIUM_IDS, help="sweep folders, or ids")
    arguments = parser.parse_args()
    for one in arguments.which:
        (print_scores if arguments.table == "scores" else print_share)(one)
