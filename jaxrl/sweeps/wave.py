"""Parts that are in memory together, cut into tiles that keep nearly in step."""

import itertools
import math
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from typing import Any

import jax
import numpy as np

from jaxrl.storage.rows import Rows, join, select
from jaxrl.sweeps.grid import Config
from jaxrl.sweeps.part import Part
from jaxrl.sweeps.tile import Stretch, Tile

_FIRST_STRIDE = 4


class Wave:
    """The parts are open, and share their program, their step and their end.

    All tiles head for one `goal`, and the first to arrive moves it on. Holding the goal therefore
    brings them to the same tick, where they can be saved.
    """

    def __init__(
        self,
        parts: list[Part],
        configs: list[Config],
        width: int,
        devices: Iterator[Any],
        compiler: Executor,
    ) -> None:
        first = parts[0]
        self.parts, self.program = parts, first.program
        self.schedule, self.num_envs = self.program.run.schedule, self.program.run.agent.num_envs
        self.period, self.end = first.eval_every // self.num_envs, first.steps // self.num_envs
        self.goal, self.stride, self.held = first.step // self.num_envs, _FIRST_STRIDE, False
        self.runs = np.array([run for part in parts for run in part.runs])
        self.owner = np.repeat(np.arange(len(parts)), [len(part.runs) for part in parts])
        self.saved_at = time.monotonic()

        before = join(part.rows() for part in parts)
        self.seconds_before = max(before.get("seconds", []), default=0.0)
        flagged = zip(
            *(before.get(name, ()) for name in ("config", "seed", "diverged")), strict=True
        )
        diverged = {(config, seed) for config, seed, flag in flagged if flag}
        self.diverged = np.array([tuple(run) in diverged for run in self.runs])

        spans = [range(i, min(i + width, len(self.runs))) for i in range(0, len(self.runs), width)]
        placed = [(span, next(devices)) for span in spans]
        functions = {d: self.program.compile(width, d, compiler) for _, d in placed}
        states = _concatenate([part.restore() for part in parts]) if first.step else None
        measured = all(first.step in part.rows().get("step", ()) for part in parts)
        self.tiles = []
        for span, device in placed:
            padded = np.minimum(np.arange(span.start, span.start + width), span.stop - 1)
            runs = [configs[c].run.replace(seed=np.uint32(s)) for c, s in self.runs[padded]]
            run = jax.device_put(jax.tree.map(lambda *xs: np.stack(xs), *runs), device)
            rows = slice(span.start, span.stop) if len(span) == width else padded  # spares a copy
            state = states and jax.device_put(_take(states, rows), device)
            self.tiles.append(
                Tile(span, device, functions[device], run, state, self.goal, measured)
            )

    def compiling(self) -> list[Any]:
        functions = {id(tile.functions): tile.functions for tile in self.tiles}.values()
        return [future for each in functions for future in each.values() if not future.done()]

    def dispatch(self) -> Iterator[tuple[Tile, tuple[int, int, int, int]]]:
        """The idle tiles that have work, each with the arguments of its next `advance`."""
        idle = [tile for tile in self.tiles if not tile.busy]
        if not self.held and any(tile.tick == self.goal for tile in idle):
            warmup = self.schedule.warmup
            self.goal = min(self.goal + self.stride, warmup if self.goal < warmup else self.end)
            if self.goal == warmup:
                self.stride = _FIRST_STRIDE  # updating is far slower than acting at random
        for tile in idle:
            if tile.tick < self.goal or not (tile.measured or self.held):
                tile.busy = True
                yield tile, (self.goal, self.schedule.warmup, self.period, self.end)

    def record(self, tile: Tile, stretch: Stretch, pace: float, began: float) -> list[Rows]:
        """Take in a finished stretch, and size later ones to last `pace` seconds."""
        tile.busy = False
        if stretch.ticks and (tile.tick > self.schedule.warmup or self.goal < self.schedule.warmup):
            fitting = math.ceil(stretch.ticks * pace / max(stretch.seconds, 1e-6))
            self.stride = min(fitting, max(self.stride, 16 * stretch.ticks))
        members, batches = np.array(tile.members), []
        for tick, clock, columns in stretch.measured:
            rows = {name: column[: len(members)] for name, column in columns.items()}
            self.diverged[members] |= rows["diverged"]
            everyone = np.ones(len(members), int)
            rows |= {
                "config": self.runs[members, 0],
                "seed": self.runs[members, 1],
                "step": everyone * tick * self.num_envs,
                "return": np.where(self.diverged[members], np.nan, rows["return"]),
                "updates": everyone * self.schedule.updates(tick),
                "seconds": everyone * round(self.seconds_before + clock - began, 3),
                "diverged": self.diverged[members],
            }
            for owner in np.unique(self.owner[members]):
                self.parts[owner].batches.append(select(rows, self.owner[members] == owner))
            batches.append(rows)
        return batches

    @property
    def at_rest(self) -> bool:
        return all(tile.tick == self.goal and not tile.busy for tile in self.tiles)

    @property
    def finished(self) -> bool:
        return self.goal == self.end and self.at_rest and all(t.measured for t in self.tiles)

    def save(self) -> None:
        step = self.goal * self.num_envs
        if step > self.parts[0].step:
            states = [self.parts[0].worth_keeping(tile.state) for tile in self.tiles]
            everyone = _concatenate(jax.device_get(states))
            ends = itertools.accumulate(len(part.runs) for part in self.parts)
            for part, end in zip(self.parts, ends, strict=True):
                part.save(step, _take(everyone, slice(end - len(part.runs), end)))
        else:
            for part in self.parts:
                part.write_rows()
        self.held, self.saved_at = False, time.monotonic()


def _take(tree: Any, index: Any) -> Any:
    return jax.tree.map(lambda leaf: leaf[index], tree)


def _concatenate(trees: Sequence[Any]) -> Any:
    return trees[0] if len(trees) == 1 else jax.tree.map(lambda *xs: np.concatenate(xs), *trees)
