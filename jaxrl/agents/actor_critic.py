"""Actor-critic (Sutton and Barto, 2018, section 13.5), and A2C (after Mnih et al., 2016)."""

from jax import Array

from jaxrl.agents.policy_gradient import PolicyGradient, PolicyGradientState, sum_ahead
from jaxrl.agents.settings import number, setting
from jaxrl.protocol import Batch, Metrics, Rollout


class ActorCritic(PolicyGradient):
    """One-step actor-critic; with several environments and a longer rollout, A2C."""

    rollout_steps: int = setting(1, "steps of each environment in an update", "[1, 100000]")
    gae_lambda: float = number(1.0, "1: n-step returns; 0: one-step errors", "[0, 1]")

    @property
    def memory(self) -> Rollout:
        return Rollout(self.rollout_steps)

    def conflict(self) -> str | None:
        if self.normalize_advantages and self.num_envs * self.rollout_steps == 1:
            return "normalize_advantages needs several steps in an update; raise rollout_steps"
        return None

    def advantage(self, state: PolicyGradientState, batch: Batch) -> Array:
        delta = batch.reward + batch.discount * state.value(batch.next_obs) - state.value(batch.obs)
        # The errors telescope: with λ = 1 their sum is the n-step return less V(s).
        return sum_ahead(delta, self.gae_lambda * batch.discount * ~batch.ended)

    def update(
        self, state: PolicyGradientState, batch: Batch, key: Array, count: Array
    ) -> tuple[PolicyGradientState, Metrics]:
        advantage = self.advantage(state, batch)
        state, critic_metrics = self.update_critic(state, batch, state.value(batch.obs) + advantage)
        state, actor_metrics = self.update_actor(state, batch, advantage, key)
        return state, critic_metrics | actor_metrics
