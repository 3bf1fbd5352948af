import gymnax
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from support import Probe, ProbeParams, run_of

import jaxrl
from jaxrl.agents.registry import AGENTS
from jaxrl.envs import drawing
from jaxrl.sweeps.program import Program
from jaxrl.training import loop
from jaxrl.training.evaluation import Evaluation

ENVS = [name for name in gymnax.registered_envs if name != "MNISTBandit-bsuite"]


def trace(env, agent):
    run = run_of(agent, gymnax.make(env))
    if ("discrete" if run.task.spaces.spec.discrete else "continuous") not in agent.actions:
        with pytest.raises(ValueError, match="agents that suit it: sac, redq, droq, actor_critic"):
            jaxrl.sweep([agent], [env], dry_run=True)
        return
    program = Program.of(jax.tree.map(jnp.asarray, run), 2000, Evaluation())
    after = jax.eval_shape(
        lambda run, state: loop.advance(run, state, 0, 1, False, warmup=False), run, program.state
    )
    assert after == program.state  # weak types too, or the loop would compile twice
    assert "return" in program.columns


@pytest.mark.parametrize("env", ENVS)
def test_every_environment_traces(env):
    names = list(AGENTS)
    trace(env, AGENTS[names[2 + ENVS.index(env) % 5]](hidden=(4,)))
    assert isinstance(drawn(env), np.ndarray)


@pytest.mark.slow
@pytest.mark.parametrize("env", ENVS)
@pytest.mark.parametrize("agent", AGENTS)
def test_every_pair_traces(env, agent):
    trace(env, AGENTS[agent](hidden=(4,)))


def drawn(env):
    task = run_of(jaxrl.SAC(), gymnax.make(env)).task
    shapes = jax.eval_shape(task.reset, jax.random.key(0))
    state, obs = jax.tree.map(lambda x: np.ones(x.shape, x.dtype), shapes)
    (frame,) = drawing.frames(task, [state], [obs])
    assert (frame.shape, frame.dtype) == ((256, 256, 3), np.uint8)
    return frame


@pytest.mark.parametrize(
    ("env", "obs"),
    [("FrozenLake-misc", [0, 5]), ("Catch-bsuite", np.zeros((2, 10, 5)))],
)
def test_scalar_and_grid_observations_train(env, obs):
    agent = jaxrl.ActorCritic(hidden=(4,), rollout_steps=5)
    results = jaxrl.sweep([agent], [env], 1, 50, progress=False)
    assert results.curves["return"].notna().all()
    assert results.run().act(obs).shape == (2,)


class Shop(Probe):
    """Observes a dict, and draws from a distribution that wants JAX's own keys."""

    def reset_env(self, key, params):
        obs, state = super().reset_env(key, params)
        return {"stock": obs, "demand": jax.random.poisson(key, 3.0)}, state

    def step_env(self, key, state, action, params):
        obs, *rest = super().step_env(key, state, action, params)
        return {"stock": obs, "demand": jax.random.poisson(key, 3.0)}, *rest


def test_a_users_environment_with_a_dict_of_observations():
    env = {"shop": (Shop(), ProbeParams())}
    run = jaxrl.sweep([jaxrl.ActorCritic(hidden=(4,))], env, 1, 20, progress=False).run()
    assert run.act({"stock": np.zeros((3, 1)), "demand": np.arange(3)}).shape == (3, 2)
