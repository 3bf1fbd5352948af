"""What holds for every agent."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import probe, run_of, trained

import jaxrl
from jaxrl.agents.registry import AGENTS
from jaxrl.training import loop

VARIANTS = {name: cls(hidden=(8,)) for name, cls in AGENTS.items()} | {
    "beta a2c": jaxrl.ActorCritic(hidden=(8,), distribution="beta", rollout_steps=4),
    "no baseline": jaxrl.Reinforce(hidden=(8,), baseline=False, normalize_advantages=True),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_contract(name):
    assert jaxrl.check_agent(VARIANTS[name]) is None


class LoudActor(jaxrl.DDPG):
    def act(self, state, obs, key=None):
        return 100 * super().act(state, obs, key)


class TracedShape(jaxrl.DDPG):
    width: int = 4

    def init(self, key, spec):
        return jnp.zeros(self.width)


@pytest.mark.parametrize(("cls", "rule"), [(LoudActor, "within"), (TracedShape, "static")])
def test_a_broken_agent_is_told_its_fault(cls, rule):
    with pytest.raises(AssertionError, match=rule):
        jaxrl.check_agent(cls(hidden=(4,)))


FAST = {"hidden": (8,), "lr": 0.01, "gamma": 0.9}
REPLAY = FAST | {"tau": 0.2, "batch_size": 16, "warmup_steps": 20}


@pytest.mark.parametrize(
    ("agent", "discrete"),
    [
        (jaxrl.DDPG(**REPLAY), False),
        (jaxrl.TD3(**REPLAY, n_step=3, reward_scale=0.5), False),
        (jaxrl.SAC(**REPLAY, alpha=0.0, tune_alpha=False), False),
        (jaxrl.SAC(**REPLAY, alpha=0.0, tune_alpha=False), True),
        (jaxrl.ActorCritic(**FAST, rollout_steps=2), True),
    ],
    ids=["ddpg", "td3", "sac", "discrete sac", "actor_critic"],
)
def test_a_time_limit_bootstraps_and_a_termination_does_not(agent, discrete):
    def value(**params):
        run = run_of(agent, env).replace(
            task=run_of(agent, (env[0], env[1].replace(**params))).task
        )
        policy, obs = loop.policy(run, trained(run, 3000).learned), jnp.zeros((1, 1))
        if isinstance(agent, jaxrl.ActorCritic):
            return policy.state.value(obs)[0]
        return policy.q(obs, policy.act(obs)).mean()

    env = probe(discrete)
    assert value() == pytest.approx(10, abs=0.3)
    assert value(ends_at=1.0) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("name", ["td3", "sac"])
def test_twin_critics_start_apart(name):
    agent = VARIANTS[name]
    state = agent.init(jax.random.key(0), jaxrl.Spec(3, 1, False, 5))
    first, second = agent.q(state, jnp.ones((4, 3)), jnp.zeros((4, 1)))
    assert np.all(first != second)
