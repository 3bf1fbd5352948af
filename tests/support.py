"""Environments with known answers, and tiny sweeps, shared by the tests."""

import functools
import subprocess
import sys

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from flax import struct
from gymnax.environments import environment, spaces

import jaxrl
from jaxrl.envs.task import Task
from jaxrl.training import loop


@struct.dataclass
class ProbeParams(environment.EnvParams):
    max_steps_in_episode: int = 5
    low: float = -1.0
    high: float = 1.0
    clock: float = 0.0  # 1 makes the observation count steps
    cost: float = 0.0  # of the squared action, measured on [-1, 1]
    ends_at: float = 1e9  # a true termination


class Probe(environment.Environment):
    """Reward 1 at each step, given with shape (1,)."""

    def __init__(self, discrete=False):
        self.discrete = discrete

    def reset_env(self, key, params):
        return jnp.zeros(1), environment.EnvState(time=0)

    def step_env(self, key, state, action, params):
        time = state.time + 1
        unit = (2 * action - params.low - params.high) / (params.high - params.low)
        reward = jnp.ones(1) - params.cost * jnp.sum(unit**2)
        obs = jnp.ones(1) * time * params.clock
        return obs, environment.EnvState(time=time), reward, time >= params.ends_at, {}

    def action_space(self, params):
        return spaces.Discrete(2) if self.discrete else spaces.Box(params.low, params.high, (2,))


def probe(discrete=False, **params):
    return Probe(discrete), ProbeParams(**params)


def table(outputs, hidden):
    """With one-hot observations, a table of zeros."""
    return nn.Dense(outputs, use_bias=False, kernel_init=nn.initializers.zeros)


def run_of(agent, env, seed=0):
    return loop.Run(agent, Task.create(*env), np.uint32(seed))


@functools.partial(jax.jit, static_argnames=("ticks", "capacity"))
def trained(run, ticks, capacity=None):
    """One run's state after `ticks`, straight from the loop."""
    warmup = min(run.schedule.warmup, ticks)
    state = loop.init(run, capacity or min(run.schedule.capacity, 4096))
    state = loop.advance(run, state, 0, warmup, False, warmup=True)
    return loop.advance(run, state, warmup, ticks, False, warmup=False) if ticks > warmup else state


# Most tests of sweeps use this one shape, so that they share what is compiled.
TINY = {"hidden": (8,), "batch_size": 8, "warmup_steps": 50, "normalize_obs": True}
TINY_FLAGS = ["--agents", "td3", "--envs", "Pendulum-v1", "--preset", "paper"]
TINY_FLAGS += ["--eval-episodes", "2", "--set", "hidden=8", "batch_size=8", "warmup_steps=50"]
TINY_FLAGS += ["normalize_obs=true", "buffer_size=300"]


def tiny(seeds=2, steps=300, *, agent=None, **options):
    agent = agent or jaxrl.TD3(**TINY, buffer_size=300)
    defaults = {"eval_every": 100, "eval_episodes": 2, "progress": False}
    return jaxrl.sweep({"td3": agent}, ["Pendulum-v1"], seeds, steps, **defaults | options)


def command(*arguments, **options):
    return subprocess.Popen(
        [sys.executable, "-m", "jaxrl", *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def assert_same_curves(first, second):
    first, second = (x.drop(columns="seconds").reset_index(drop=True) for x in (first, second))
    pd.testing.assert_frame_equal(first, second, check_exact=True)


def assert_identical(first, second):
    for a, b in zip(jax.tree.leaves(first), jax.tree.leaves(second), strict=True):
        np.testing.assert_array_equal(a, b)


def lattice_return(run):
    """The mean return from 256 evenly spread Pendulum starts, on the textbook's dynamics."""
    i = np.arange(256)
    angle, speed = ((i + 0.5) / 128 - 1) * np.pi, 2 * ((0.6180339887 * i + 0.5) % 1) - 1
    total, act = 0.0, jax.jit(run.act)
    for _ in range(200):
        torque = np.asarray(act(np.stack([np.cos(angle), np.sin(angle), speed], 1)))[:, 0]
        total -= ((angle + np.pi) % (2 * np.pi) - np.pi) ** 2 + 0.1 * speed**2 + 0.001 * torque**2
        speed = np.clip(speed + 0.05 * (15 * np.sin(angle) + 3 * torque), -8, 8)
        angle = angle + 0.05 * speed
    return total.mean()
