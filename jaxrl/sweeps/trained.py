"""One trained run, and its policy as a file that needs no jaxrl."""

import os
from pathlib import Path
from typing import Any

import jax
import jax.export
import numpy as np
from flax import struct

from jaxrl.storage.manifest import ConfigRecord
from jaxrl.storage.tables import write_atomic
from jaxrl.training.policy import Policy


class TrainedRun(Policy):
    """Has `act`, `q`, `state` and `agent`."""

    config: ConfigRecord = struct.field(pytree_node=False)
    seed: int  # a leaf, so that one `jax.jit` of a function of a run serves every seed
    step: int = struct.field(pytree_node=False)
    trusted: bool = struct.field(pytree_node=False)  # whether code that `config` names may run

    def __repr__(self) -> str:
        return f"<{self.config.title}, seed {self.seed}, after {self.step:,} steps>"

    def play(
        self, path: str | os.PathLike[str], episodes: int = 1, env: tuple[Any, Any] | None = None
    ) -> list[float]:
        """Write a GIF of the run's first evaluation episodes, and give their returns.

        `env` is needed if the sweep was given its environment as an object.
        """
        from jaxrl.sweeps import film

        return film.record(self, Path(path), episodes, env)

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write the noiseless policy, with its normaliser and action scaling.

        `jax.export.deserialize(bytearray(file.read())).call(obs)` then acts on a float32 batch of
        any size. An observation made of several arrays is passed as one argument for each.
        """
        (batch,) = jax.export.symbolic_shape("batch")
        obs = [
            jax.ShapeDtypeStruct((batch, *shape), np.float32) for shape in self.spaces.obs_shapes
        ]
        act = jax.jit(lambda *leaves: self.act(leaves))
        exported = jax.export.export(act, platforms=("cpu", "cuda", "tpu"))(*obs)
        write_atomic(Path(path), bytes(exported.serialize()))
