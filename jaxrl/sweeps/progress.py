"""Progress on standard error: a bar on a terminal, and plain lines elsewhere."""

import datetime
import math
import time
from collections import defaultdict
from typing import Self

import numpy as np
import rich.progress
from rich.console import Console

from jaxrl.storage.manifest import Manifest
from jaxrl.storage.rows import Rows


class Progress:
    def __init__(self, manifest: Manifest, done: int, total: int, visible: bool) -> None:
        """`done` and `total` count environment steps, over all runs."""
        self.manifest, self.done, self.total, self.visible = manifest, done, total, visible
        self.returns: dict[tuple[str, str], dict[tuple[int, int], float]] = defaultdict(dict)
        self.stretches, self.last_line = 0, ""
        self.first = (math.inf, done)  # the time and the steps from which the rate is measured
        self.console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        self.live = visible and (self.console.is_terminal or self.console.is_jupyter)
        self.bar = rich.progress.Progress(
            rich.progress.BarColumn(bar_width=20),
            rich.progress.TextColumn("{task.description}", markup=False),
            console=Console(stderr=True),
            disable=not self.live,
            refresh_per_second=4,
        )
        self.task = self.bar.add_task("compiling", total=total, completed=done)
        self.began = self.shown = time.monotonic()

    def __enter__(self) -> Self:
        if self.live:
            self.bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.show(force=True)
        if self.live:
            self.bar.stop()

    def add(self, steps: int, batches: list[Rows], learning: bool) -> None:
        self.done, self.stretches = self.done + steps, self.stretches + learning
        if learning and self.stretches == 8:  # the first are short, and compete with compiling
            self.first = (time.monotonic(), self.done)
        for rows in batches if self.visible else ():
            for config, seed, value in zip(
                rows["config"], rows["seed"], rows["return"], strict=True
            ):
                record = self.manifest.configs[config]
                self.returns[record.agent, record.env][config, seed] = value

    def show(self, force: bool = False) -> None:
        now = time.monotonic()
        # A log of a long sweep needs fewer lines an hour than that of a short one.
        pause = 0.25 if self.live else min(300, max(2, (now - self.began) / 10))
        if self.visible and (force or now - self.shown >= pause):
            self.shown = now
            if self.live:
                self.bar.update(self.task, completed=self.done, description=self._line(now))
            elif (line := self._line(now)) != self.last_line:
                self.console.print(line)
                self.last_line = line

    def _line(self, now: float) -> str:
        fields = [f"{min(1, self.done / max(self.total, 1)):4.0%}"]
        seconds, steps = now - self.first[0], self.done - self.first[1]
        if seconds > 0.5 and steps > 0:
            left = datetime.timedelta(
                seconds=round(max(0, self.total - self.done) * seconds / steps)
            )
            fields += [f"{steps / seconds:,.0f} steps/s", f"{left} left"]
        elif not self.returns:
            fields.append("compiling")
        several_envs = len({env for _, env in self.returns}) > 1
        for (agent, env), latest in list(self.returns.items())[-4:]:
            finite = [value for value in latest.values() if not math.isnan(value)]
            name = f"{agent}/{env}" if several_envs else agent
            fields.append(f"{name} {np.mean(finite):.1f}" if finite else f"{name} diverged")
        return "  ".join(fields)
