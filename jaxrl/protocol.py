"""What the training loop and an agent know of each other."""

from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

from flax import struct
from jax import Array

Metrics = dict[str, Array]


@dataclass(frozen=True)
class Spec:
    """An environment as agents see it: flat observations, and actions in [-1, 1] or 0 to n-1."""

    obs_size: int
    action_size: int  # dimensions if continuous, choices if discrete
    discrete: bool
    time_limit: int


class Batch(struct.PyTreeNode):
    """Transitions. The leading shape is (batch,) from a replay, and (time, envs) otherwise."""

    obs: Array
    action: Array
    reward: Array  # scaled; over n steps, their discounted sum
    discount: Array  # the weight of next_obs's value: γ, or γⁿ, and 0 after a true termination
    next_obs: Array  # at an episode's end, its real last observation
    ended: Array  # whether the episode stopped here, by termination or by the time limit
    valid: Array  # false for rows that only pad whole episodes to a fixed length


@dataclass(frozen=True)
class Replay:
    """Learn from uniform samples of the latest transitions, after a random warm-up."""

    buffer_size: int
    batch_size: int
    warmup_steps: int
    updates_per_step: float
    n_step: int
    noise_steps: int


@dataclass(frozen=True)
class Rollout:
    """Learn once every `steps` steps of each environment, from just those steps."""

    steps: int


@dataclass(frozen=True)
class Episodes:
    """Learn once every `steps` steps (None: the time limit), from the episodes ended in them."""

    steps: int | None


class Agent(Protocol):
    """A frozen `flax.struct` dataclass of settings, with pure methods.

    Numbers are its leaves, so the methods may see them as tracers. Its state is any pytree of
    arrays. Off-policy agents usually add `q(state, obs, action) -> (critics, batch)`.
    """

    actions: ClassVar[tuple[str, ...]]  # those it suits, of "continuous" and "discrete"

    @property
    def gamma(self) -> float: ...
    @property
    def num_envs(self) -> int: ...
    @property
    def reward_scale(self) -> float: ...
    @property
    def normalize_obs(self) -> bool: ...
    @property
    def memory(self) -> Replay | Rollout | Episodes: ...

    def init(self, key: Array, spec: Spec) -> Any:
        """A new state."""

    def act(self, state: Any, obs: Array, key: Array | None = None) -> Array:
        """Actions for a batch of observations: exploring with a key, noiseless without."""

    def update(self, state: Any, batch: Batch, key: Array, count: Array) -> tuple[Any, Metrics]:
        """The next state and scalar metrics, NaN where not measured this time.

        `count` numbers the updates from 1. It is the same for all runs that are mapped together,
        so a `lax.cond` on it really skips work.
        """
