"""Telling others about new rows: the folder's files, the user's callbacks and the progress bar."""

import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from jaxrl.storage.folder import Folder
from jaxrl.storage.manifest import Manifest
from jaxrl.storage.rows import Rows, to_curves
from jaxrl.sweeps.part import Part
from jaxrl.sweeps.progress import Progress
from jaxrl.sweeps.tile import Stretch, Tile
from jaxrl.sweeps.wave import Wave

if TYPE_CHECKING:
    import pandas as pd

Callback = Callable[["pd.DataFrame"], object]


class _Timer:
    """Due every `seconds`, or less often if its work would take over 2% of the time."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self.due = seconds, time.monotonic() + seconds

    def run(self, work: Callable[[], object]) -> None:
        if (began := time.monotonic()) >= self.due:
            try:
                work()
            finally:
                self.due = began + max(self.seconds, 50 * (time.monotonic() - began))


class Watcher:
    def __init__(
        self,
        manifest: Manifest,
        folder: Folder | None,
        callbacks: Sequence[Callback],
        progress: Progress,
        gather: bool = True,
    ) -> None:
        self.manifest, self.folder, self.callbacks = manifest, folder, list(callbacks)
        self.progress, self.gather, self.began = progress, gather, time.monotonic()
        self.unreported: list[Rows] = []
        self.report_timer, self.rows_timer, self.gather_timer = _Timer(1), _Timer(2), _Timer(10)

    def advanced(self, wave: Wave, tile: Tile, stretch: Stretch, batches: list[Rows]) -> None:
        self.unreported += batches if self.callbacks else []
        steps = stretch.ticks * wave.num_envs * len(tile.members)
        self.progress.add(steps, batches, learning=tile.tick > wave.schedule.warmup)

    def refresh(self, parts: list[Part]) -> None:
        self.progress.show()
        if self.folder is not None:
            self.rows_timer.run(lambda: list(map(Part.write_rows, parts)))
            if self.gather:
                self.gather_timer.run(self.folder.gather)
        self.report_timer.run(self.report)

    def report(self) -> None:
        if self.unreported:
            rows, self.unreported = to_curves(self.unreported, self.manifest), []
            callbacks, self.callbacks = self.callbacks, []  # one that fails is not called again
            for callback in callbacks:
                callback(rows)
            self.callbacks = callbacks
