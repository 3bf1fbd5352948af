"""TD3 (Fujimoto, van Hoof and Meger, 2018), and DDPG as TD3 without its three changes."""

from typing import ClassVar

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from jaxrl.agents import critics
from jaxrl.agents.settings import ReplaySettings, number, setting, with_default
from jaxrl.nn.model import Model
from jaxrl.protocol import Batch, Metrics, Spec


class TD3State(struct.PyTreeNode):
    actor: Model
    critics: Model
    target_actor: Model
    target_critics: Model


class TD3(ReplaySettings):
    """Twin delayed DDPG: a deterministic actor, and critics that resist overestimation."""

    actions: ClassVar[tuple[str, ...]] = ("continuous",)

    exploration_noise: float = number(0.1, "deviation, in half action ranges", "[0, inf)")
    policy_delay: int = setting(2, "critic updates per actor and target update", "[1, 10000]")
    target_noise: float = number(0.2, "deviation on the target action", "[0, inf)")
    target_noise_clip: float = number(0.5, "bound on that noise", "[0, inf)")
    saturation_penalty: float = number(0.0, "on the actor's outputs beyond ±3", "[0, inf)")

    def init(self, key: Array, spec: Spec) -> TD3State:
        actor_key, critic_key = jax.random.split(key)
        network = self.make_network(spec.action_size)
        actor = Model.create(actor_key, network, spec.obs_size, self.make_optimizer(actor=True))
        q = critics.create(self, critic_key, spec)
        return TD3State(actor, q, actor.target(), q.target())

    def act(self, state: TD3State, obs: Array, key: Array | None = None) -> Array:
        action = jnp.tanh(state.actor(obs))
        if key is None:
            return action
        return jnp.clip(
            action + self.exploration_noise * jax.random.normal(key, action.shape), -1, 1
        )

    def q(self, state: TD3State, obs: Array, action: Array) -> Array:
        return critics.q_values(state.critics, obs, action)

    def update(
        self, state: TD3State, batch: Batch, key: Array, count: Array
    ) -> tuple[TD3State, Metrics]:
        noise_key, subset_key, *dropout_keys = jax.random.split(key, 5)

        # Clipped double Q-learning: bootstrap from the most pessimistic target critic.
        next_action = self.target_action(state, batch.next_obs, noise_key)
        targets = critics.for_target(self, state.target_critics, subset_key)
        next_q = critics.q_values(targets, batch.next_obs, next_action, dropout_keys[0]).min(axis=0)
        fitted, metrics = critics.fit(self, state.critics, batch, next_q, dropout_keys[1])
        state = state.replace(critics=fitted)

        # Delayed policy updates: the actor and all targets wait for the critics to settle.
        state, actor_metrics = critics.delayed(
            self.policy_delay, count, state, lambda s: self.update_actor(s, batch, dropout_keys[2])
        )
        return state, metrics | actor_metrics

    def target_action(self, state: TD3State, next_obs: Array, key: Array) -> Array:
        """Target policy smoothing: similar actions should have similar values."""
        action = jnp.tanh(state.target_actor(next_obs))
        noise = self.target_noise * jax.random.normal(key, action.shape)
        noise = jnp.clip(noise, -self.target_noise_clip, self.target_noise_clip)
        return jnp.clip(action + noise, -1, 1)

    def update_actor(self, state: TD3State, batch: Batch, key: Array) -> tuple[TD3State, Metrics]:
        first_critic = state.critics.member(0)

        def loss(actor: Model) -> tuple[Array, None]:
            output = actor(batch.obs)
            value = first_critic(batch.obs, jnp.tanh(output), key=key).mean()
            # Not in the paper: a fast actor can land where tanh is flat, and never come back.
            excess = jnp.mean(jnp.maximum(jnp.abs(output) - 3, 0) ** 2)
            return self.saturation_penalty * excess - value, None

        actor, actor_loss, _ = state.actor.descend(loss, self.make_optimizer(actor=True))
        return state.replace(
            actor=actor,
            target_actor=state.target_actor.follow(actor, self.tau),
            target_critics=state.target_critics.follow(state.critics, self.tau),
        ), {"actor_loss": actor_loss}


class DDPG(TD3):
    """Deep deterministic policy gradient: the TD3 paper's "our DDPG"."""

    num_critics: int = with_default(TD3, "num_critics", 1)
    policy_delay: int = with_default(TD3, "policy_delay", 1)
    target_noise: float = with_default(TD3, "target_noise", 0.0)
