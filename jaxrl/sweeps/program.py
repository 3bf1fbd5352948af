"""The compiled functions that a group of like-shaped runs shares."""

import functools
from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from typing import Any, Self

import jax
import numpy as np

from jaxrl.training import loop
from jaxrl.training.evaluation import Evaluation
from jaxrl.training.loop import Run, RunState

_TICK, _FLAG = jax.ShapeDtypeStruct((), np.int32), jax.ShapeDtypeStruct((), np.bool_)


@dataclass(frozen=True)
class Program:
    """Equal for runs that differ only in their numbers and seeds."""

    structure: Any
    leaves: tuple[jax.ShapeDtypeStruct, ...]
    capacity: int
    evaluation: Evaluation
    _compiled: dict[Any, dict[str, Future[Any]]] = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, run: Run, steps: int, evaluation: Evaluation) -> Self:
        leaves, structure = jax.tree.flatten(run)
        capacity = run.schedule.capacity
        if isinstance(run.agent.memory, loop.Replay):
            capacity = min(capacity, steps)
        shapes = tuple(jax.ShapeDtypeStruct(leaf.shape, leaf.dtype) for leaf in leaves)
        return cls(structure, shapes, capacity, evaluation)

    @functools.cached_property
    def run(self) -> Run:
        """The shapes of one run."""
        return self.structure.unflatten(self.leaves)

    @functools.cached_property
    def state(self) -> RunState:
        """The shapes of one run's state."""
        return _init.eval_shape(self.run, self.capacity)

    @functools.cached_property
    def columns(self) -> list[str]:
        return list(_evaluate.eval_shape(self.run, self.state, _TICK, self.evaluation))

    @functools.cached_property
    def state_bytes(self) -> int:
        return nbytes(self.state)

    @functools.cached_property
    def work_bytes(self) -> int:
        """An upper estimate of the gradients and activations that an update holds."""
        learned = self.state.learned
        units = sum(x.size // x.shape[-2] for x in jax.tree.leaves(learned) if x.ndim > 1)
        rows = max(self.run.schedule.batch_rows, self.run.agent.num_envs, self.evaluation.episodes)
        envs = nbytes(self.state.env_state) // self.run.agent.num_envs * self.evaluation.episodes
        return 2 * nbytes(learned) + 12 * rows * (units + self.state.ring.rows.shape[1]) + 4 * envs

    def lower(self, name: str, width: int, device: Any, platforms: Any = None) -> Any:
        """One of the functions, mapped over `width` runs."""
        sharding = jax.sharding.SingleDeviceSharding(device)
        run, state = jax.tree.map(
            lambda x: jax.ShapeDtypeStruct((width, *x.shape), x.dtype, sharding=sharding),
            (self.run, self.state),
        )
        function: Callable[..., Any]
        if name == "init":
            function, mapped, shared = lambda r: _init(r, self.capacity), (run,), ()
        elif name == "evaluate":
            function = functools.partial(_evaluate, evaluation=self.evaluation)
            mapped, shared = (run, state), (_TICK,)  # type: ignore[assignment]
        else:
            function = functools.partial(loop.advance, warmup=name == "warm_up")
            mapped, shared = (run, state), (_TICK, _TICK, _FLAG)  # type: ignore[assignment]
        jitted = jax.jit(
            _over_runs(function, width, len(mapped)),
            donate_argnums=(1,) if name in ("warm_up", "train") else (),
            out_shardings=sharding,
        )
        return jitted.trace(*mapped, *shared).lower(lowering_platforms=platforms)

    def compile(self, width: int, device: Any, pool: Executor) -> dict[str, Future[Any]]:
        """Start compiling, the slowest first, so that the others are traced meanwhile."""
        if (width, device) not in self._compiled:
            names = ["train", "init", "evaluate"] + ["warm_up"] * bool(self.run.schedule.warmup)
            self._compiled[width, device] = {
                name: pool.submit(
                    self.lower(name, width, device).compile, self._options(name, device)
                )
                for name in names
            }
        return self._compiled[width, device]

    def _options(self, name: str, device: Any) -> dict[str, Any]:
        if device.platform == "cpu" and name == "init":
            return {"xla_backend_optimization_level": 0}  # it runs once, and compiles in a third
        if device.platform == "cpu" and name == "train" and nbytes(self.state.learned) > 2**20:
            return {"xla_cpu_prefer_vector_width": 512}  # slower to compile; pays on wide layers
        return {}


def _over_runs(function: Callable[..., Any], width: int, mapped: int) -> Callable[..., Any]:
    """Map `function` over the leading axis of its first `mapped` arguments."""

    def tile(*arguments: Any) -> Any:
        def one(*own: Any) -> Any:
            return function(*own, *arguments[mapped:])

        if width > 1:
            return jax.vmap(one)(*arguments[:mapped])
        # The same as `vmap`, without its second pass over the traced program.
        result = one(*jax.tree.map(lambda x: jax.lax.squeeze(x, [0]), arguments[:mapped]))
        return jax.tree.map(lambda x: jax.lax.expand_dims(x, [0]), result)

    return tile


def nbytes(tree: Any) -> int:
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


_init = jax.jit(loop.init, static_argnums=1)


@functools.partial(jax.jit, static_argnames="evaluation")
def _evaluate(run: Run, state: RunState, tick: jax.Array, evaluation: Evaluation) -> Any:
    return evaluation(run, state, tick)
