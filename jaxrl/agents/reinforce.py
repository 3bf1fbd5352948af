"""REINFORCE (Williams, 1992; Sutton and Barto, 2018, sections 13.3 and 13.4)."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxrl.agents.policy_gradient import PolicyGradient, PolicyGradientState, sum_ahead
from jaxrl.agents.settings import setting
from jaxrl.protocol import Batch, Episodes, Metrics


class Reinforce(PolicyGradient):
    """The Monte Carlo policy gradient, from whole episodes."""

    baseline: bool = setting(True, "subtract a learned V(s) from the return")
    rollout_steps: int | None = setting(
        None, "steps of each environment between updates; none: the time limit", "[1, 100000]"
    )

    @property
    def memory(self) -> Episodes:
        return Episodes(self.rollout_steps)

    def returns(self, batch: Batch) -> Array:
        """G: the discounted reward from each step to the end of its episode."""
        return sum_ahead(batch.reward, batch.discount * ~batch.ended)

    def advantage(self, state: PolicyGradientState, batch: Batch) -> Array:
        return self.returns(batch) - (state.value(batch.obs) if self.baseline else 0.0)

    def update(
        self, state: PolicyGradientState, batch: Batch, key: Array, count: Array
    ) -> tuple[PolicyGradientState, Metrics]:
        # As is usual, step t's term is not weighted by the textbook's γᵗ.
        new, metrics = self.update_actor(state, batch, self.advantage(state, batch), key)
        if self.baseline:
            new, critic_metrics = self.update_critic(new, batch, self.returns(batch))
            metrics |= critic_metrics
        # A rollout shorter than the time limit may see no episode end, and then teaches nothing.
        return jax.tree.map(lambda a, b: jnp.where(batch.valid.any(), a, b), new, state), metrics
