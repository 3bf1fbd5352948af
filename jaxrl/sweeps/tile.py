"""A batch of runs on one device, which a worker thread advances."""

import time
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxrl.training.loop import Run, RunState


class Stretch(NamedTuple):
    ticks: int
    seconds: float
    measured: list[tuple[int, float, dict[str, np.ndarray]]]  # tick, clock time, columns


@dataclass(eq=False)
class Tile:
    members: range  # its runs' places in the wave; any further rows of `run` are padding
    device: Any
    functions: dict[str, Future[Any]]
    run: Run
    state: RunState | None
    tick: int
    measured: bool  # whether this tick's evaluation, if one is due, has been made
    busy: bool = False

    def advance(self, stop: int, warmup: int, period: int, end: int) -> Stretch:
        """Go on to tick `stop`, evaluating every `period` ticks and at `end`."""
        call = {name: future.result() for name, future in self.functions.items()}
        if self.state is None:
            self.state = call["init"](self.run)
        began, first, measured = time.monotonic(), self.tick, []
        while True:
            if not self.measured and (self.tick % period == 0 or self.tick == end):
                row = jax.device_get(call["evaluate"](self.run, self.state, np.int32(self.tick)))
                measured.append((self.tick, time.monotonic(), row))
            self.measured = True
            if self.tick == stop:
                jax.block_until_ready(self.state.obs)
                return Stretch(stop - first, time.monotonic() - began, measured)
            until = min(stop, (self.tick // period + 1) * period)
            name, until = (
                ("warm_up", min(until, warmup)) if self.tick < warmup else ("train", until)
            )
            fresh = np.bool_(self.tick % period == 0)
            self.state = call[name](
                self.run, self.state, np.int32(self.tick), np.int32(until), fresh
            )
            self.tick, self.measured = until, False
