"""A gymnax-style environment with its parameters, as the training loop steps it."""

import functools
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from jaxrl.envs.spaces import Spaces
from jaxrl.errors import InputError


class Step(NamedTuple):
    env_state: Any
    obs: Array  # to act on next: after an episode's end, the first of a new one
    final_obs: Array  # where the action led
    reward: Array
    terminated: Array
    ended: Array  # terminated, or at the time limit


class Task(struct.PyTreeNode):
    """Real-valued parameters are leaves. Integers and flags may decide shapes, so are static."""

    spaces: Spaces
    numbers: tuple[Any, ...]  # the parameters' leaves, with None for the static ones
    constants: tuple[Any, ...] = struct.field(pytree_node=False)  # and the reverse
    structure: Any = struct.field(pytree_node=False)
    env: Any = struct.field(pytree_node=False)

    @classmethod
    def create(cls, env: Any, params: Any) -> Self:
        leaves, structure = jax.tree.flatten(params)
        static = [isinstance(leaf, int | str) for leaf in leaves]
        numbers = tuple(None if s else _as_array(x) for s, x in zip(static, leaves, strict=True))
        constants = tuple(x if s else None for s, x in zip(static, leaves, strict=True))
        return cls(_read_spaces(env, params), numbers, constants, structure, env)

    @property
    def params(self) -> Any:
        pairs = zip(self.numbers, self.constants, strict=True)
        return self.structure.unflatten([c if x is None else x for x, c in pairs])

    def reset(self, key: Array) -> tuple[Any, Array]:
        obs, state = self.env.reset(self._key(key), self.params)
        # Weakly typed leaves would change type at the first step, and compile the loop again.
        state = jax.tree.map(lambda x: jnp.asarray(x, jnp.asarray(x).dtype), state)
        return state, self.spaces.flatten_obs(obs)

    def step(self, key: Array, env_state: Any, action: Array) -> Step:
        outcome = self.env.step(self._key(key), env_state, self.spaces.to_env(action), self.params)
        if len(outcome) != 6 or "final_observation" not in outcome[-1]:
            raise InputError(
                "an environment's step must return (obs, state, reward, terminated, truncated, "
                'info) with info["final_observation"], as in gymnax 1.1'
            )
        obs, state, reward, terminated, truncated, info = outcome
        terminated = jnp.reshape(terminated, ()).astype(bool)
        return Step(
            env_state=jax.tree.map(lambda new, old: new.astype(old.dtype), state, env_state),
            obs=self.spaces.flatten_obs(obs),
            final_obs=self.spaces.flatten_obs(info["final_observation"]),
            reward=jnp.reshape(reward, ()).astype(jnp.float32),
            terminated=terminated,
            ended=terminated | jnp.reshape(truncated, ()).astype(bool),
        )

    def _key(self, key: Array) -> Array:
        """Others' environments get JAX's own type of key, which `jax.random.poisson` insists on."""
        if type(self.env).__module__.startswith(("gymnax.", "jaxrl.")):
            return key
        return jax.random.wrap_key_data(jax.random.key_data(key), impl="threefry2x32")


def _as_array(leaf: Any) -> np.ndarray:
    array = np.asarray(leaf)
    return array.astype(np.float32) if array.dtype == np.float64 else array


def _read_spaces(env: Any, params: Any) -> Spaces:
    limit = getattr(params, "max_steps_in_episode", None)
    if limit is None or not 1 <= limit <= 1_000_000:
        raise InputError(f"max_steps_in_episode must be from 1 to 1,000,000, not {limit}")
    actions = env.action_space(params)
    shape: tuple[int, ...]
    choices: int | None
    if hasattr(actions, "n"):
        shape, choices = (), int(actions.n)
        low = high = np.zeros(0, np.float32)
    elif hasattr(actions, "low"):
        shape, choices = tuple(int(n) for n in np.atleast_1d(actions.shape)), None
        low, high = (
            np.broadcast_to(np.asarray(bound, np.float32), shape).ravel()
            for bound in (actions.low, actions.high)
        )
        # Some environments write "unbounded" as the largest float.
        if not np.all(np.abs([low, high]) < 1e30):
            raise InputError(f"its actions are unbounded ({low} to {high}); give them bounds")
        if np.any(low > high):
            raise InputError(f"its lower action bounds {low} exceed its upper ones {high}")
    else:
        raise InputError(f"its actions are a {type(actions).__name__}; use a Box or a Discrete")

    # Declared observation spaces are not always true, so ask the environment itself.
    obs, _ = jax.eval_shape(functools.partial(_reset, env, params))
    obs_shapes = tuple(leaf.shape for leaf in jax.tree.leaves(obs))
    obs_choices = getattr(env.observation_space(params), "n", None) if obs_shapes == ((),) else None
    obs_choices = None if obs_choices is None else int(obs_choices)
    return Spaces(low, high, obs_shapes, obs_choices, shape, choices, int(np.ceil(limit)))


def _reset(env: Any, params: Any) -> Any:
    return env.reset(jax.random.key(0), params)
