"""The checks that every agent must pass to be trained by the loop."""

import contextlib
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxrl.agents import registry
from jaxrl.protocol import Agent, Batch, Replay, Spec


class ContractError(AssertionError):
    """An agent breaks a rule of `jaxrl.Agent`."""


def check_agent(agent: Agent) -> None:
    """Raise an AssertionError that names the first rule the agent breaks, if it breaks one."""
    agent = registry.configure(agent, {})
    kinds = set(agent.actions)
    _require(bool(kinds) and kinds <= {"continuous", "discrete"}, "list the `actions` it suits")
    for kind in agent.actions:
        _check(agent, Spec(obs_size=5, action_size=3, discrete=kind == "discrete", time_limit=6))


def _check(agent: Agent, spec: Spec) -> None:
    keys, obs = jax.random.split(jax.random.key(0), 3), _batch(spec, (64,)).obs
    batch = _batch(spec, (8,) if isinstance(agent.memory, Replay) else (4, 2))

    def exercise(agent: Any, key: jax.Array, count: jax.Array) -> Any:
        state = agent.init(key, spec)
        new, metrics = agent.update(state, batch, key, count)
        return state, new, metrics, agent.act(state, obs), agent.act(state, obs, key)

    # Three runs at once, as in a sweep: the first and the last have the same key.
    stacked = jax.tree.map(lambda leaf: np.stack([leaf] * 3), agent)
    with _rule("work under jit and vmap, with its numbers traced (mark shapes as static)"):
        quickly = {"xla_backend_optimization_level": 0}
        mapped = jax.jit(jax.vmap(exercise, (0, 0, None)), compiler_options=quickly)
        # A count that every delay up to 10, and 20, divides.
        outcome = mapped(stacked, keys[jnp.array([0, 1, 0])], jnp.int32(2520))
    state, new, metrics, noiseless, sampled = jax.device_get(outcome)

    def layout(tree: Any) -> Any:
        return jax.tree.structure(tree), [(x.shape, x.dtype) for x in jax.tree.leaves(tree)]

    def differs(first: Any, second: Any) -> bool:
        return any(jax.tree.leaves(jax.tree.map(lambda a, b: (a != b).any(), first, second)))

    def one(index: int) -> Any:
        return jax.tree.map(lambda leaf: leaf[index], new)

    _require(layout(new) == layout(state), "keep its state's structure, shapes and types")
    _require(all(np.isfinite(x).all() for x in jax.tree.leaves(new)), "keep its state finite")
    _require(differs(new, state), "change its state in an update")
    _require(differs(one(0), one(1)), "give other keys other states")
    same = jax.tree.map(lambda a, b: np.allclose(a, b, atol=1e-5), one(0), one(2))
    _require(all(jax.tree.leaves(same)), "take all of its randomness from its keys")
    scalars = isinstance(metrics, dict) and all(x.shape == (3,) for x in metrics.values())
    _require(scalars, "report a dict of scalar metrics")
    for action in (noiseless, sampled):
        if spec.discrete:
            whole = np.issubdtype(action.dtype, np.integer) and action.shape == (3, 64)
            _require(whole and ((action >= 0) & (action < 3)).all(), "act with 0 to n-1, (batch,)")
        else:
            inside = action.shape == (3, 64, 3) and (np.abs(action) <= 1).all()
            _require(inside, "act within [-1, 1], with shape (batch, action_size)")
    if hasattr(agent, "q"):
        q = jax.eval_shape(agent.q, one(0), obs, noiseless[0])
        _require(q.ndim == 2 and q.shape[1] == 64, "give Q-values of shape (critics, batch)")


def _batch(spec: Spec, shape: tuple[int, ...]) -> Batch:
    rng = np.random.default_rng(0)
    action = rng.uniform(-1, 1, (*shape, spec.action_size))
    ended = np.arange(np.prod(shape)).reshape(shape) % 4 == 3
    return Batch(
        obs=jnp.float32(rng.normal(size=(*shape, spec.obs_size))),
        action=jnp.int32(action.argmax(-1)) if spec.discrete else jnp.float32(action),
        reward=jnp.float32(rng.normal(size=shape)),
        discount=jnp.float32(0.9 * ~ended),
        next_obs=jnp.float32(rng.normal(size=(*shape, spec.obs_size))),
        ended=jnp.asarray(ended),
        valid=jnp.ones(shape, bool),
    )


def _require(holds: object, rule: str) -> None:
    if not holds:
        raise ContractError(f"an agent must {rule}")


@contextlib.contextmanager
def _rule(rule: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise ContractError(f"an agent must {rule}: {error}") from error
