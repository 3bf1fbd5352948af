"""The one training loop. A sweep is these functions, mapped over runs.

The tick is an argument and not part of the state, so it stays a plain scalar under `vmap`: a
condition on it remains a branch, where one on a mapped value would run both sides.
"""

import enum
from typing import Any

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from jaxrl.envs.task import Task
from jaxrl.errors import InputError
from jaxrl.protocol import Agent, Batch, Episodes, Metrics, Replay, Spec
from jaxrl.training import keys
from jaxrl.training.normalizer import Normalizer
from jaxrl.training.policy import Policy
from jaxrl.training.ring import Ring
from jaxrl.training.schedule import Schedule


class Stream(enum.IntEnum):
    INIT, RESET, ACT, STEP, SAMPLE, UPDATE, EVALUATE, PROBE = range(8)


class Run(struct.PyTreeNode):
    """All that a run depends on."""

    agent: Agent
    task: Task
    seed: Any

    @property
    def schedule(self) -> Schedule:
        return Schedule.of(self.agent, self.task.spaces.spec)

    def key(self, stream: Stream, index: Array | int = 0) -> Array:
        """Randomness comes from the seed, its purpose and the time, so no key is carried."""
        return jax.random.fold_in(keys.for_stream(self.seed, int(stream)), index)


class Learned(struct.PyTreeNode):
    """What a trained policy needs."""

    agent: Any
    normalizer: Normalizer | None


class RunState(struct.PyTreeNode):
    learned: Learned
    ring: Ring
    env_state: Any
    obs: Array
    episode_return: Array  # so far, in each environment
    totals: dict[str, Array]  # (sum, count) of each diagnostic since the last evaluation


def policy(run: Run, learned: Learned) -> Policy:
    return Policy(run.agent, learned.agent, learned.normalizer, run.task.spaces)


def init_learned(agent: Agent, key: Array, spec: Spec) -> Learned:
    normalizer = Normalizer.create(spec.obs_size) if agent.normalize_obs else None
    return Learned(agent.init(key, spec), normalizer)


def init(run: Run, capacity: int) -> RunState:
    agent, spec = run.agent, run.task.spaces.spec
    learned = init_learned(agent, run.key(Stream.INIT), spec)
    ring = Ring.create(capacity, spec, agent.num_envs)
    reset_keys = jax.random.split(run.key(Stream.RESET), agent.num_envs)
    env_state, obs = jax.vmap(run.task.reset)(reset_keys)
    _, metrics = _update.eval_shape(run, learned, ring, jnp.int32(1), jnp.int32(1))
    for name in metrics.keys() & {"return", "diverged", "train_return"}:
        raise InputError(f"the agent's metric {name!r} is another column's name; rename it")
    totals = {name: jnp.zeros(2, jnp.float32) for name in ("train_return", *metrics)}
    return RunState(learned, ring, env_state, obs, jnp.zeros(len(obs), jnp.float32), totals)


def advance(
    run: Run, state: RunState, start: Array, stop: Array, fresh: Array, *, warmup: bool
) -> RunState:
    """Ticks `start` to `stop`, all within the warm-up or all after it.

    `fresh` restarts the diagnostics' averages.
    """

    def tick(now: Array, state: RunState) -> RunState:
        state = _collect(run, state, now, warmup)
        return state if warmup else _learn(run, state, now)

    totals = jax.tree.map(lambda total: jnp.where(fresh, 0.0, total), state.totals)
    return jax.lax.fori_loop(start, stop, tick, state.replace(totals=totals))


def _collect(run: Run, state: RunState, now: Array, warmup: bool) -> RunState:
    agent, task, learned = run.agent, run.task, state.learned
    if learned.normalizer is not None:
        learned = learned.replace(normalizer=learned.normalizer.add(state.obs, now))

    # Keeping a key for several ticks correlates exploration in time, for any kind of policy.
    act_key = run.key(Stream.ACT, now // run.schedule.noise_ticks)
    if warmup:
        action = task.spaces.random_actions(act_key, agent.num_envs)
    else:
        action = agent.act(learned.agent, policy(run, learned).normalize(state.obs), act_key)

    step_keys = jax.random.split(run.key(Stream.STEP, now), agent.num_envs)
    step = jax.vmap(task.step)(step_keys, state.env_state, action)
    added = now * agent.num_envs
    ring = state.ring.add(
        added, state.obs, action, step.reward, step.final_obs, step.terminated, step.ended
    )
    returns = state.episode_return + step.reward
    totals = _tally(state.totals, {"train_return": jnp.where(step.ended, returns, jnp.nan)})
    returns = jnp.where(step.ended, 0.0, returns)
    return RunState(learned, ring, step.env_state, step.obs, returns, totals)


def _learn(run: Run, state: RunState, now: Array) -> RunState:
    schedule, added = run.schedule, (now + 1) * run.agent.num_envs
    made = schedule.updates(now)

    def update(index: Array, carry: tuple[Learned, Any]) -> tuple[Learned, Any]:
        learned, metrics = _update(run, carry[0], state.ring, added, jnp.int32(made + index + 1))
        return learned, _tally(carry[1], metrics)

    # A count known when compiling spares an accelerator from asking the host about it.
    regular = schedule.rate.denominator == 1
    due = int(schedule.rate) if regular else schedule.updates(now + 1) - made
    learned, totals = jax.lax.fori_loop(0, due, update, (state.learned, state.totals))
    return state.replace(learned=learned, totals=totals)


@jax.jit  # so that it is traced once, for `init` and for `advance`
def _update(
    run: Run, learned: Learned, ring: Ring, added: Array, count: Array
) -> tuple[Learned, Metrics]:
    batch = recall(run, learned, ring, added, run.key(Stream.SAMPLE, count))
    agent_state, metrics = run.agent.update(
        learned.agent, batch, run.key(Stream.UPDATE, count), count
    )
    return learned.replace(agent=agent_state), metrics


def recall(run: Run, learned: Learned, ring: Ring, added: Array, key: Array) -> Batch:
    """The batch for an update. The ring holds raw values, since the normaliser keeps moving."""
    agent, memory = run.agent, run.agent.memory
    if isinstance(memory, Replay):
        batch = ring.sample(added, key, memory.batch_size, agent.gamma, memory.n_step)
    elif isinstance(memory, Episodes):
        batch = ring.episodes(added, agent.gamma, run.schedule.rate.denominator)
    else:
        batch = ring.latest(added, agent.gamma)
    normalize = policy(run, learned).normalize
    return batch.replace(
        obs=normalize(batch.obs),
        next_obs=normalize(batch.next_obs),
        reward=batch.reward * agent.reward_scale,
    )


def _tally(totals: dict[str, Array], values: Metrics) -> dict[str, Array]:
    """Add values to their (sum, count). NaN means that nothing was measured."""
    return totals | {
        name: totals[name] + jnp.stack([jnp.nansum(x), jnp.sum(~jnp.isnan(x))], dtype=jnp.float32)
        for name, x in values.items()
    }
