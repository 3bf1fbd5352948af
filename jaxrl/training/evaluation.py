"""Measuring a run without changing it: returns, diagnostics and the user's probes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxrl.envs import registry
from jaxrl.envs.task import Task
from jaxrl.errors import InputError
from jaxrl.protocol import Batch, Metrics
from jaxrl.training import loop
from jaxrl.training.loop import Run, RunState, Stream
from jaxrl.training.policy import Policy


class Snapshot(Policy):
    """What a probe is given: a run at an evaluation, with `act`, `q`, `agent` and `state`."""

    _run: Run
    _run_state: RunState
    step: Array  # environment steps so far

    @property
    def env(self) -> Any:
        return self._run.task.env

    @property
    def env_params(self) -> Any:
        return self._run.task.params

    def batch(self, key: Array) -> Batch:
        """What an update would learn from now, in the agent's units."""
        state = self._run_state
        return loop.recall(self._run, state.learned, state.ring, self.step, key)

    def rollout(
        self, key: Array, episodes: int, *, sampled: bool = False, time_limit: int | None = None
    ) -> Batch:
        """New episodes of this policy, shaped (time, episodes), in the agent's units.

        Steps after an episode's end are not `valid`. A longer `time_limit` shows the rewards
        that a critic, which bootstraps through the environment's own limit, has to predict.
        """
        task = self._run.task if time_limit is None else _with_limit(self._run.task, time_limit)
        env_key, act_key = jax.random.split(key)
        keys = jax.random.split(env_key, episodes)

        def step(carry: Any, time: Array) -> tuple[Any, Batch]:
            env_state, obs, running = carry
            obs = self.normalize(obs)
            noise = jax.random.fold_in(act_key, time) if sampled else None
            action = self.agent.act(self.state, obs, noise)
            new = jax.vmap(task.step)(keys_at(keys, time), env_state, action)
            return (new.env_state, new.obs, running & ~new.ended), Batch(
                obs=obs,
                action=action,
                reward=new.reward * self.agent.reward_scale,
                discount=jnp.where(new.terminated, 0.0, jnp.float32(self.agent.gamma)),
                next_obs=self.normalize(new.final_obs),
                ended=new.ended,
                valid=running,
            )

        start = (*jax.vmap(task.reset)(keys_at(keys, 0)), jnp.ones(episodes, bool))
        return jax.lax.scan(step, start, 1 + jnp.arange(time_limit or task.spaces.time_limit))[1]


Probe = Callable[[Snapshot, Array], Metrics]


@dataclass(frozen=True, eq=False)  # so that each sweep traces its probe anew
class Evaluation:
    episodes: int = 10
    sampled: bool = False
    probe: Probe | None = None

    def __call__(self, run: Run, state: RunState, tick: Array) -> Metrics:
        """One row of `curves.csv`."""
        policy = loop.policy(run, state.learned)
        # The same starts at every evaluation and for every agent, and other ones for each seed.
        keys = jax.random.split(run.key(Stream.EVALUATE), self.episodes)
        mean_return = episode_returns(run.task, policy, keys, self.sampled).mean()
        leaves = jax.tree.leaves((state.learned, mean_return, state.episode_return))
        finite = jnp.isfinite(jnp.concatenate([jnp.ravel(leaf) for leaf in leaves])).all()
        row = {"return": mean_return, "diverged": ~finite}
        row |= {name: total[0] / total[1] for name, total in state.totals.items()}
        if self.probe is None:
            return row
        step = tick * run.agent.num_envs
        snapshot = Snapshot(**vars(policy), _run=run, _run_state=state, step=step)
        return row | _checked(self.probe(snapshot, run.key(Stream.PROBE, tick)), row)


def keys_at(keys: Array, time: Array | int) -> Array:
    """Each episode's key for its reset, at time 0, or for a step."""
    return jax.vmap(jax.random.fold_in, (0, None))(keys, time)


def episode_returns(task: Task, policy: Policy, keys: Array, sampled: bool = False) -> Array:
    """The undiscounted return of one episode for each key. Stops once they have all ended."""

    def unfinished(carry: Any) -> Array:
        time, _, _, _, running = carry
        return running.any() & (time <= task.spaces.time_limit)

    def step(carry: Any) -> Any:
        time, env_state, obs, returns, running = carry
        act_key = jax.random.fold_in(keys[0], time + task.spaces.time_limit) if sampled else None
        action = policy.agent.act(policy.state, policy.normalize(obs), act_key)
        new = jax.vmap(task.step)(keys_at(keys, time), env_state, action)
        returns += jnp.where(running, new.reward, 0.0)
        return time + 1, new.env_state, new.obs, returns, running & ~new.ended

    env_state, obs = jax.vmap(task.reset)(keys_at(keys, 0))
    start = (1, env_state, obs, jnp.zeros(len(keys), jnp.float32), jnp.ones(len(keys), bool))
    return jax.lax.while_loop(unfinished, step, start)[3]


def _with_limit(task: Task, time_limit: int) -> Task:
    # Not `Task.create`, which reads the parameters' values: here they may be tracers.
    params = registry.configure(task.params, {"max_steps_in_episode": time_limit})
    leaves, structure = jax.tree.flatten(params)
    return task.replace(numbers=tuple(leaves), constants=(None,) * len(leaves), structure=structure)


def _checked(measured: Any, taken: Metrics) -> Metrics:
    if not isinstance(measured, dict):
        raise InputError("a probe must return a dict from column names to scalars")
    for name, value in measured.items():
        if name in taken:
            raise InputError(f"the probe's {name!r} is already a column; rename it")
        if jnp.shape(value) != ():
            raise InputError(f"the probe's {name!r} has shape {jnp.shape(value)}, not a scalar's")
    return {name: jnp.float32(value) for name, value in measured.items()}
