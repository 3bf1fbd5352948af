"""The ensemble of Q-functions that TD3 and SAC both learn."""

from collections.abc import Callable
from typing import TypeVar

import chex
import jax
import jax.numpy as jnp
from jax import Array

from jaxrl.agents.settings import ReplaySettings
from jaxrl.nn.distributions import pick
from jaxrl.nn.model import Model
from jaxrl.protocol import Batch, Metrics, Spec

State = TypeVar("State")


def create(agent: ReplaySettings, key: Array, spec: Spec) -> Model:
    """Critics map (s, a) to Q or, with discrete actions, s to the Q of each action."""
    inputs = spec.obs_size + (0 if spec.discrete else spec.action_size)
    outputs = spec.action_size if spec.discrete else 1
    network = agent.make_network(outputs, layer_norm=agent.layer_norm, dropout=agent.dropout)
    return Model.create(key, network, inputs, agent.make_optimizer(), agent.num_critics)


def q_values(critics: Model, obs: Array, action: Array, key: Array | None = None) -> Array:
    """Q(s, a) of each critic: (critics, batch)."""
    if jnp.issubdtype(action.dtype, jnp.integer):
        return pick(critics(obs, key=key), action)
    return critics(obs, action, key=key)[..., 0]


def for_target(agent: ReplaySettings, critics: Model, key: Array) -> Model:
    """The critics whose minimum is the target: all of them, or REDQ's random few."""
    if agent.target_critics is None:
        return critics
    order = jax.random.permutation(key, agent.num_critics)
    return critics.subset(order[: agent.target_critics])


def fit(
    agent: ReplaySettings, critics: Model, batch: Batch, next_value: Array, key: Array
) -> tuple[Model, Metrics]:
    """One step on each critic's squared error against y = r + γ(1 - d) next_value."""
    chex.assert_equal_shape([batch.reward, batch.discount, next_value])
    y = batch.reward + batch.discount * next_value

    def loss(critics: Model) -> tuple[Array, Array]:
        q = q_values(critics, batch.obs, batch.action, key)
        return jnp.mean((q - y) ** 2, axis=1).sum(), q.mean()

    critics, error, q_mean = critics.descend(loss, agent.make_optimizer())
    return critics, {
        "critic_loss": error / agent.num_critics,
        "q_mean": q_mean / agent.reward_scale,
    }


def delayed(
    delay: int, count: Array, state: State, update: Callable[[State], tuple[State, Metrics]]
) -> tuple[State, Metrics]:
    """Apply `update` after every `delay`-th critic update, and otherwise skip it."""
    if delay == 1:
        return update(state)
    update = jax.jit(update)  # traced once, for its metrics' names and for the branch
    unmeasured = {name: jnp.float32(jnp.nan) for name in update.eval_shape(state)[1]}
    return jax.lax.cond(count % delay == 0, update, lambda state: (state, unmeasured), state)
