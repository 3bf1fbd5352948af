"""Soft actor-critic (Haarnoja et al., 2018, arXiv:1812.05905)."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import optax
from flax import struct
from jax import Array

from jaxrl.agents import critics
from jaxrl.agents.settings import ReplaySettings, number, setting, with_default
from jaxrl.nn.distributions import Softmax, TanhGaussian
from jaxrl.nn.model import Model
from jaxrl.protocol import Batch, Metrics, Spec


class SACState(struct.PyTreeNode):
    actor: Model
    critics: Model
    target_critics: Model
    log_alpha: Array
    alpha_opt_state: optax.OptState
    spec: Spec = struct.field(pytree_node=False)

    def policy(self, obs: Array) -> TanhGaussian | Softmax:
        return (Softmax if self.spec.discrete else TanhGaussian).from_outputs(self.actor(obs))


class SAC(ReplaySettings):
    """Soft actor-critic: a stochastic actor that maximises return plus α times its entropy."""

    alpha: float = number(1.0, "temperature: its first value, or its fixed one", "[0, inf)")
    tune_alpha: bool = setting(True, "move alpha until the entropy is target_entropy")
    target_entropy: float | None = number(
        None, "none: -dim(A) on [-1, 1], or half of log n for n discrete actions"
    )
    actor_delay: int = setting(1, "critic updates per actor and alpha update", "[1, 10000]")
    actor_q: str = setting("min", "what the actor maximises, over the critics", ("min", "mean"))

    def conflict(self) -> str | None:
        if self.tune_alpha and self.alpha == 0:
            return "alpha=0 cannot be tuned, since its logarithm is; set tune_alpha=false"
        return super().conflict()

    def init(self, key: Array, spec: Spec) -> SACState:
        actor_key, critic_key = jax.random.split(key)
        network = self.make_network(spec.action_size * (1 if spec.discrete else 2))
        actor = Model.create(actor_key, network, spec.obs_size, self.make_optimizer(actor=True))
        q = critics.create(self, critic_key, spec)
        log_alpha = jnp.log(jnp.float32(self.alpha if self.tune_alpha else 1.0))
        return SACState(actor, q, q.target(), log_alpha, optax.adam(self.lr).init(log_alpha), spec)

    def act(self, state: SACState, obs: Array, key: Array | None = None) -> Array:
        policy = state.policy(obs)
        return policy.mode() if key is None else policy.sample(key)

    def q(self, state: SACState, obs: Array, action: Array) -> Array:
        return critics.q_values(state.critics, obs, action)

    def temperature(self, state: SACState) -> Array:
        return jnp.exp(state.log_alpha) if self.tune_alpha else jnp.float32(self.alpha)

    def update(
        self, state: SACState, batch: Batch, key: Array, count: Array
    ) -> tuple[SACState, Metrics]:
        subset_key, target_key, critic_key, actor_key = jax.random.split(key, 4)

        targets = critics.for_target(self, state.target_critics, subset_key)
        next_value, _ = self.soft_value(state, targets, jnp.min, batch.next_obs, target_key)
        fitted, metrics = critics.fit(self, state.critics, batch, next_value, critic_key)
        state = state.replace(critics=fitted)

        state, actor_metrics = critics.delayed(
            self.actor_delay, count, state, lambda s: self.update_actor(s, batch, actor_key)
        )
        state = state.replace(target_critics=state.target_critics.follow(fitted, self.tau))
        return state, metrics | actor_metrics | {"alpha_mean": self.temperature(state)}

    def soft_value(
        self, state: SACState, q: Model, over_critics: Callable[..., Array], obs: Array, key: Array
    ) -> tuple[Array, Array]:
        """V(s) = E[Q(s, a) - α log π(a|s)], and the entropy in it, for each observation."""
        policy = state.policy(obs)
        dropout_key = jax.random.fold_in(key, 1)
        if isinstance(policy, Softmax):
            # Few enough actions to sum over (Christodoulou, 2019).
            value = policy.expectation(over_critics(q(obs, key=dropout_key), axis=0))
            entropy = policy.entropy(key)
        else:
            action, log_prob = policy.sample_and_log_prob(jax.random.fold_in(key, 0))
            value = over_critics(critics.q_values(q, obs, action, dropout_key), axis=0)
            entropy = -log_prob
        return value + self.temperature(state) * entropy, entropy

    def update_actor(self, state: SACState, batch: Batch, key: Array) -> tuple[SACState, Metrics]:
        over_critics = jnp.min if self.actor_q == "min" else jnp.mean

        def loss(actor: Model) -> tuple[Array, Array]:
            trial = state.replace(actor=actor)
            value, entropy = self.soft_value(trial, state.critics, over_critics, batch.obs, key)
            return -value.mean(), entropy.mean()

        actor, actor_loss, entropy = state.actor.descend(loss, self.make_optimizer(actor=True))
        state = state.replace(actor=actor)
        if self.tune_alpha:
            state = self.update_alpha(state, entropy)
        return state, {"actor_loss": actor_loss, "entropy": entropy}

    def update_alpha(self, state: SACState, entropy: Array) -> SACState:
        n = state.spec.action_size
        default = 0.5 * math.log(n) if state.spec.discrete else -n
        target = default if self.target_entropy is None else self.target_entropy
        # The paper's gradient for α, applied to log α so that α stays positive.
        step, opt_state = optax.adam(self.lr).update(entropy - target, state.alpha_opt_state)
        return state.replace(log_alpha=state.log_alpha + step, alpha_opt_state=opt_state)


class REDQ(SAC):
    """SAC with ten critics and twenty updates a step (Chen et al., 2021)."""

    num_critics: int = with_default(SAC, "num_critics", 10)
    target_critics: int | None = with_default(SAC, "target_critics", 2)
    updates_per_step: float = with_default(SAC, "updates_per_step", 20.0)
    actor_delay: int = with_default(SAC, "actor_delay", 20)
    actor_q: str = with_default(SAC, "actor_q", "mean")


class DroQ(REDQ):
    """REDQ with dropout and LayerNorm in two critics, in place of ten (Hiraoka et al., 2022)."""

    num_critics: int = with_default(SAC, "num_critics", 2)
    target_critics: int | None = with_default(SAC, "target_critics", None)
    dropout: float | None = with_default(SAC, "dropout", 0.01)
    layer_norm: bool = with_default(SAC, "layer_norm", True)
