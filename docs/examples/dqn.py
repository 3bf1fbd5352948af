"""Q-learning with a replay and a target network (DQN), as an agent defined outside jaxrl."""

from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

import jaxrl
from jaxrl import Batch, Model, ReplaySettings, Spec, number


class State(NamedTuple):
    q: Model  # an observation -> the value of each action
    target: Model


class DQN(ReplaySettings):
    actions: ClassVar[tuple[str, ...]] = ("discrete",)

    epsilon: float = number(0.1, "the share of random actions", "[0, 1]")

    def init(self, key: Array, spec: Spec) -> State:
        network = self.make_network(spec.action_size)
        q = Model.create(key, network, spec.obs_size, self.make_optimizer())
        return State(q, q.target())

    def act(self, state: State, obs: Array, key: Array | None = None) -> Array:
        values = state.q(obs)
        greedy = values.argmax(axis=-1)
        if key is None:
            return greedy
        coin_key, choice_key = jax.random.split(key)
        explore = jax.random.bernoulli(coin_key, self.epsilon, greedy.shape)
        random = jax.random.randint(choice_key, greedy.shape, 0, values.shape[-1])
        return jnp.where(explore, random, greedy)

    def update(
        self, state: State, batch: Batch, key: Array, count: Array
    ) -> tuple[State, dict[str, Array]]:
        y = batch.reward + batch.discount * state.target(batch.next_obs).max(axis=-1)

        def loss(q: Model) -> tuple[Array, Array]:
            taken = jnp.take_along_axis(q(batch.obs), batch.action[:, None], axis=1)[:, 0]
            return jnp.mean((taken - y) ** 2), taken.mean()

        q, error, q_mean = state.q.descend(loss, self.make_optimizer())
        metrics = {"critic_loss": error, "q_mean": q_mean / self.reward_scale}
        return State(q, state.target.follow(q, self.tau)), metrics


cartpole = DQN(
    hidden=(64, 64),
    batch_size=64,
    lr=2e-3,
    gamma=0.997,
    tau=0.05,
    n_step=8,
    num_envs=8,
    updates_per_step=1 / 8,
    reward_scale=0.1,
    normalize_obs=True,
)

if __name__ == "__main__":
    jaxrl.check_agent(cartpole)
    results = jaxrl.sweep({"dqn": cartpole}, ["CartPole-v1"], seeds=8, steps=100_000)
    print(results.curves.groupby("step")["return"].median().tail(1))
