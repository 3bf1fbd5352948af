"""Settings that agents share. Each is declared once, with its meaning and its range."""

import dataclasses
from collections.abc import Callable
from typing import Any, ClassVar

import optax
from flax import struct

from jaxrl.errors import InputError
from jaxrl.nn.model import Optimizer
from jaxrl.nn.networks import ACTIVATIONS, MLP, Checked, Module
from jaxrl.protocol import Replay


def setting(default: Any, doc: str, within: str | tuple[str, ...] = "", static: bool = True) -> Any:
    """A field. `within` is an interval such as "(0, 1]", or the choices.

    A static setting decides shapes or control flow, so each of its values is compiled apart.
    """
    return dataclasses.field(
        default=default, metadata={"doc": doc, "within": within, "pytree_node": not static}
    )


def number(default: float | None, doc: str, within: str = "") -> Any:
    """A setting whose values all share one compiled program."""
    return setting(default, doc, within, static=False)


def with_default(agent: type, name: str, default: Any) -> Any:
    """An inherited setting with another default."""
    field = next(field for field in dataclasses.fields(agent) if field.name == name)
    return dataclasses.field(default=default, metadata=field.metadata)


class Settings(struct.PyTreeNode):
    """What every agent can be told. Subclasses are frozen dataclasses and pytrees."""

    actions: ClassVar[tuple[str, ...]] = ("continuous", "discrete")

    hidden: tuple[int, ...] = setting((256, 256), "widths of the hidden layers", "[1, 16384]")
    lr: float = number(3e-4, "learning rate", "(0, inf)")
    actor_lr: float | None = number(None, "the actor's learning rate; none: lr", "(0, inf)")
    gamma: float = number(0.99, "discount", "[0, 1]")
    num_envs: int = setting(1, "environments stepped side by side in a run", "[1, 65536]")
    reward_scale: float = number(1.0, "multiplies rewards, for learning only", "(0, inf)")
    normalize_obs: bool = setting(False, "standardise observations by running statistics")
    activation: str = setting("relu", "of the hidden layers", tuple(ACTIVATIONS))
    optimizer: str = setting("adam", "sgd is plain gradient steps", ("adam", "sgd"))
    max_grad_norm: float | None = number(None, "clip each gradient to this norm", "(0, inf)")
    precision: str = setting("float32", "of the hidden layers' arithmetic", ("float32", "bfloat16"))
    network: Callable[[int, tuple[int, ...]], Module] | None = setting(
        None, "makes a flax module from (outputs, hidden), in place of the default MLP"
    )

    def make_network(self, outputs: int, **options: Any) -> Module:
        if self.network is not None:
            if isinstance(self.network, Module):
                raise InputError("network must make a module from (outputs, hidden), not be one")
            return Checked(self.network(outputs, self.hidden), outputs)
        return MLP(outputs, self.hidden, self.activation, dtype=self.precision, **options)

    def make_optimizer(self, actor: bool = False) -> Optimizer:
        # Built at each use, since the rate may be a tracer that differs between runs.
        lr = self.actor_lr if actor and self.actor_lr is not None else self.lr
        step = optax.adam(lr) if self.optimizer == "adam" else optax.sgd(lr)
        if self.max_grad_norm is not None:
            step = optax.chain(optax.clip_by_global_norm(self.max_grad_norm), step)
        return step  # not optax.flatten: its concatenation can triple an update's time on CPU


class ReplaySettings(Settings):
    """The settings of agents that learn Q-functions from a replay buffer."""

    tau: float = number(0.005, "how far targets move to the online networks", "(0, 1]")
    batch_size: int = setting(256, "transitions in an update", "[1, 1048576]")
    buffer_size: int = setting(1_000_000, "transitions that the replay keeps", "[1, 1000000000]")
    warmup_steps: int = setting(1000, "random steps before the first update", "[0, 1000000000]")
    updates_per_step: float = setting(1.0, "critic updates per transition", "[0.0001, 1000]")
    n_step: int = setting(1, "rewards summed before bootstrapping", "[1, 1000]")
    noise_steps: int = setting(1, "steps for which exploration noise is held", "[1, 100000]")
    num_critics: int = setting(2, "Q-functions; the target takes their minimum", "[1, 100]")
    layer_norm: bool = setting(False, "LayerNorm in the critics")
    dropout: float | None = setting(None, "dropout rate in the critics", "[0, 1)")
    target_critics: int | None = setting(
        None, "take the minimum over this many random critics; none: all", "[1, 100]"
    )

    @property
    def memory(self) -> Replay:
        return Replay(**{f.name: getattr(self, f.name) for f in dataclasses.fields(Replay)})

    def conflict(self) -> str | None:
        """Why these settings cannot go together, if they cannot."""
        if (self.target_critics or 0) > self.num_critics:
            return f"target_critics={self.target_critics} exceeds num_critics={self.num_critics}"
        if self.buffer_size < self.num_envs * self.n_step:
            return f"buffer_size={self.buffer_size} is less than num_envs × n_step"
        if self.network is not None and (self.layer_norm or self.dropout):
            return "layer_norm and dropout belong to the default MLP; put them in your network"
        return None
