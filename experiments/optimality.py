"""How far from optimal are the agents on Pendulum, where is the return lost, and why?

Value iteration on a grid gives V*. Policies are scored from a fixed lattice of starts, and each
step is charged V*(s) - r - V*(s'). Over an episode these add up to the return that was lost.
"""

import argparse
import functools
from collections.abc import Callable
from typing import Any

import gymnax
import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import study
from gymnax.environments.classic_control.pendulum import EnvState, angle_normalize
from jax import Array
from jax.scipy.ndimage import map_coordinates
from matplotlib.axes import Axes

import jaxrl
from jaxrl.analysis.figures import canvas

ENV, PARAMS = gymnax.make("Pendulum-v1")
Act = Callable[[Array], Array]  # (batch, 3) -> (batch, 1), as a run's `act`
SWING_UP = 80  # steps; the rest of an episode is balancing


class AnnealedSAC(jaxrl.SAC):
    """SAC whose learning rates fall to 0 over the last third of its updates."""

    last_update: float = jaxrl.number(30_000.0, "where the rates reach 0", "(0, inf)")

    def update(self, state: Any, batch: jaxrl.Batch, key: Array, count: Array) -> tuple[Any, dict]:
        share = jnp.clip(3 * (1 - count / self.last_update), 0, 1)
        slowed = self.replace(lr=share * self.lr, actor_lr=share * self.actor_lr)
        return jaxrl.SAC.update(slowed, state, batch, key, count)


def lattice() -> tuple[Array, Array]:
    """256 evenly spread starts, which give a policy's return without sampling noise."""
    i = np.arange(256)
    theta, speed = ((i + 0.5) / 128 - 1) * np.pi, 2 * ((0.6180339887 * i + 0.5) % 1) - 1
    return jnp.float32(theta), jnp.float32(speed)


@jnp.vectorize
def step(theta: Array, speed: Array, torque: Array) -> tuple[Array, Array, Array]:
    """The environment's own dynamics: the next angle and speed, and the reward."""
    _, new, reward, *_ = ENV.step_env(None, EnvState(0, theta, speed, torque), torque, PARAMS)
    return angle_normalize(new.theta), new.theta_dot, reward


def look_up(values: Array, theta: Array, speed: Array) -> Array:
    """Interpolate a table over angles [-π, π) and speeds [-8, 8]."""
    row = (theta / jnp.pi + 1) / 2 * values.shape[0]
    column = (speed / PARAMS.max_speed + 1) / 2 * (values.shape[1] - 1)
    return map_coordinates(values, [row, column], order=1, mode="wrap")


def q_values(values: Array, gamma: float, theta: Array, speed: Array, torque: Array) -> Array:
    theta, speed, reward = step(theta, speed, torque)
    return reward + gamma * look_up(values, theta, speed)


@functools.partial(jax.jit, static_argnums=0)
def value_iteration(shape: tuple[int, int], gamma: float, horizon: int = 200) -> Array:
    """The best discounted return over `horizon` steps, from each point of a grid."""
    theta = jnp.linspace(-jnp.pi, jnp.pi, shape[0], endpoint=False)[:, None]
    speed = jnp.linspace(-PARAMS.max_speed, PARAMS.max_speed, shape[1])
    torques = jnp.linspace(-PARAMS.max_torque, PARAMS.max_torque, 9)[:, None, None]

    def improve(_: int, values: Array) -> Array:
        return q_values(values, gamma, theta, speed, torques).max(axis=0)

    return jax.lax.fori_loop(0, horizon, improve, jnp.zeros(shape))


def greedy(values: Array, gamma: float) -> Act:
    torques = jnp.linspace(-PARAMS.max_torque, PARAMS.max_torque, 81)[:, None]

    def act(obs: Array) -> Array:
        theta = jnp.arctan2(obs[:, 1], obs[:, 0])
        return torques[q_values(values, gamma, theta, obs[:, 2], torques).argmax(axis=0)]

    return act


def episodes(act: Act) -> tuple[Array, Array, Array]:
    """Angles, speeds and rewards from the lattice, each (time, starts)."""

    def advance(state: tuple[Array, Array], _: None) -> tuple[tuple, tuple]:
        obs = jnp.stack([jnp.cos(state[0]), jnp.sin(state[0]), state[1]], axis=-1)
        theta, speed, reward = step(*state, act(obs)[:, 0])
        return (theta, speed), (*state, reward)

    return jax.lax.scan(advance, lattice(), length=PARAMS.max_steps_in_episode)[1]


def train(options: argparse.Namespace) -> dict[str, list[np.ndarray]]:
    """Each agent's angles, speeds and rewards from the lattice, each (seeds, time, starts)."""
    # A longer horizon, 3 times the updates and 48 times the data. Most of a full episode is spent
    # upright, so shorter ones fill the replay with swing-ups.
    longer = AnnealedSAC(**vars(study.PENDULUM_SAC)).replace(
        gamma=0.995, num_envs=16, updates_per_step=1 / 16, warmup_steps=3200
    )
    short = {ENV.name: (ENV, PARAMS.replace(max_steps_in_episode=50))}
    arms = {name: (name, ENV.name, 10_000) for name in ("ddpg", "td3", "sac")}
    arms["sac with annealing"] = (longer, short, 480_000)
    if options.quick:
        arms = {"sac": ("sac", ENV.name, 2000), "sac with annealing": (longer, short, 16_000)}
    seeds, found = 4 if options.quick else 32, {}
    roll_out = jax.jit(lambda run: episodes(run.act))
    for name, (agent, env, steps) in arms.items():
        results = study.sweep(agent, env, seeds, steps, options.out / name.split()[-1])
        runs = [roll_out(results.run(seed=seed)) for seed in range(seeds)]
        found[name] = [np.stack(part) for part in zip(*runs, strict=True)]
    return found


def draw_losses(ax: Axes, values: Array, theta: Array, speed: Array, reward: Array) -> Any:
    value = look_up(values, theta, speed)
    loss = (value[:, :-1] - reward[:, :-1] - value[:, 1:]) / reward[:, 0].size
    where = [theta[:, :-1].ravel(), speed[:, :-1].ravel()]
    cells = {"bins": 41, "range": [(-np.pi, np.pi), (-8.01, 8.01)], "rasterized": True}
    return ax.hist2d(*where, weights=loss.ravel(), cmap="RdBu_r", vmin=-0.15, vmax=0.15, **cells)[3]


def main() -> None:
    options = study.parse(study.flags("optimality", __doc__))
    shape = (90, 81) if options.quick else (720, 641)
    values = value_iteration(shape, 1.0)
    optimal = episodes(greedy(values, 1.0))[2]
    paths = train(options)
    rewards = {name: reward for name, (*_, reward) in paths.items()}
    # An agent that optimised its discounted return perfectly would score these.
    for gamma in (0.97, 0.987, 0.995):
        policy = greedy(value_iteration(shape, gamma), gamma)
        rewards[f"optimal for γ = {gamma}"] = episodes(policy)[2][None]
    rewards["optimal"] = optimal[None]

    rows, low = [], np.abs(lattice()[0]) > 2
    for name, reward in rewards.items():
        lost = np.asarray(optimal - reward) / len(low)
        rows.append(
            {"policy": name}
            | study.cells("return", reward.sum(axis=1).mean(axis=1))
            | study.cells("lost_from_low_starts", lost[:, :SWING_UP, low].sum(axis=(1, 2)))
            | study.cells("lost_from_high_starts", lost[:, :SWING_UP, ~low].sum(axis=(1, 2)))
            | study.cells("lost_balancing", lost[:, SWING_UP:].sum(axis=(1, 2)))
            | {"within_3_percent": float(np.mean(reward.sum(axis=1).mean(axis=1) >= -142))}
        )
    table = pd.DataFrame(rows)

    mapped = ["sac", "sac with annealing"]
    figure, (scores, *maps) = canvas.panels(["Return on the lattice", *mapped], height=2.3)
    reach = table["return_high"] - table["return"]
    scores.errorbar(table["return"], table["policy"], xerr=reach, fmt="o", ms=3)
    scores.axvline(-142, color="0.3", lw=0.6, ls=":")
    scores.set_yticks(range(len(table)), table["policy"])
    scores.invert_yaxis()
    for ax, name in zip(maps, mapped, strict=True):
        image = draw_losses(ax, values, *paths[name])
        ax.set_xlabel("Angle from upright", size=canvas.FONT)
    maps[0].set_ylabel("Angular velocity", size=canvas.FONT)
    figure.colorbar(image, extend="both").ax.tick_params(labelsize=canvas.SMALL_FONT)
    text = "Left: 95% intervals; dotted: 3% from optimal. Maps: return lost per episode, by state."
    study.finish(options.out, "optimality", table, canvas.add_caption(figure, text, drawn=True))


if __name__ == "__main__":
    main()
