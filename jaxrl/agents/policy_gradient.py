"""What REINFORCE and actor-critic share: a policy, a value function, and one step on each."""

import chex
import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from jaxrl.agents.settings import Settings, number, setting, with_default
from jaxrl.nn.distributions import Beta, Distribution, Softmax, TanhGaussian
from jaxrl.nn.model import Model
from jaxrl.protocol import Batch, Metrics, Spec


class PolicyGradientState(struct.PyTreeNode):
    actor: Model
    critic: Model  # V(s)
    spec: Spec = struct.field(pytree_node=False)

    def value(self, obs: Array) -> Array:
        return _by_row(self.critic, obs)[..., 0]


class PolicyGradient(Settings):
    hidden: tuple[int, ...] = with_default(Settings, "hidden", (64, 64))
    lr: float = with_default(Settings, "lr", 1e-3)
    distribution: str = setting("gaussian", "of continuous actions", ("gaussian", "beta"))
    entropy_weight: float = number(0.0, "bonus for the policy's entropy", "[0, inf)")
    normalize_advantages: bool = setting(False, "standardise advantages within an update")

    def init(self, key: Array, spec: Spec) -> PolicyGradientState:
        actor_key, critic_key = jax.random.split(key)
        network = self.make_network(spec.action_size * (1 if spec.discrete else 2))
        actor = Model.create(actor_key, network, spec.obs_size, self.make_optimizer(actor=True))
        critic = Model.create(
            critic_key, self.make_network(1), spec.obs_size, self.make_optimizer()
        )
        return PolicyGradientState(actor, critic, spec)

    def policy(self, state: PolicyGradientState, obs: Array) -> Distribution:
        outputs = _by_row(state.actor, obs)
        if state.spec.discrete:
            return Softmax.from_outputs(outputs)
        return (Beta if self.distribution == "beta" else TanhGaussian).from_outputs(outputs)

    def act(self, state: PolicyGradientState, obs: Array, key: Array | None = None) -> Array:
        policy = self.policy(state, obs)
        return policy.mode() if key is None else policy.sample(key)

    def update_actor(
        self, state: PolicyGradientState, batch: Batch, advantage: Array, key: Array
    ) -> tuple[PolicyGradientState, Metrics]:
        """Ascend advantage · ∇log π(a|s), averaged over the batch's steps."""
        if self.normalize_advantages:
            advantage -= advantage.mean(where=batch.valid)
            advantage /= advantage.std(where=batch.valid) + 1e-8

        def loss(actor: Model) -> tuple[Array, Array]:
            policy = self.policy(state.replace(actor=actor), batch.obs)
            log_prob = policy.log_prob(batch.action)
            chex.assert_equal_shape([log_prob, advantage])
            entropy = policy.entropy(key).mean(where=batch.valid)
            gain = jnp.mean(advantage * log_prob, where=batch.valid)
            return -(gain + self.entropy_weight * entropy), entropy

        actor, actor_loss, entropy = state.actor.descend(loss, self.make_optimizer(actor=True))
        return state.replace(actor=actor), {"actor_loss": actor_loss, "entropy": entropy}

    def update_critic(
        self, state: PolicyGradientState, batch: Batch, target: Array
    ) -> tuple[PolicyGradientState, Metrics]:
        """Descend (target - V(s))² / 2, with the target held fixed."""

        def loss(critic: Model) -> tuple[Array, Array]:
            value = state.replace(critic=critic).value(batch.obs)
            chex.assert_equal_shape([value, target])
            error = jnp.mean((target - value) ** 2, where=batch.valid) / 2
            return error, value.mean(where=batch.valid)

        critic, error, value = state.critic.descend(loss, self.make_optimizer())
        metrics = {"critic_loss": error, "value_mean": value / self.reward_scale}
        return state.replace(critic=critic), metrics


def sum_ahead(values: Array, weights: Array) -> Array:
    """xₜ = valuesₜ + weightsₜ · xₜ₊₁ along the first axis, with 0 past its end."""

    def step(later: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
        total = now[0] + now[1] * later
        return total, total

    return jax.lax.scan(step, jnp.zeros_like(values[0]), (values, weights), reverse=True)[1]


def _by_row(model: Model, obs: Array) -> Array:
    """Networks take (batch, features), and rollouts are (time, envs, features)."""
    return model(obs.reshape(-1, obs.shape[-1])).reshape(*obs.shape[:-1], -1)
