"""A part while it is being trained: its rows, its lock and its checkpoints."""

import contextlib
import logging
import shutil
from typing import Any

import numpy as np

from jaxrl.storage import rows as tables
from jaxrl.storage import seals
from jaxrl.storage.folder import Folder
from jaxrl.storage.rows import Rows
from jaxrl.sweeps import checkpoint
from jaxrl.sweeps.plan import Plan
from jaxrl.training.loop import Learned, RunState

log = logging.getLogger("jaxrl")


class Part:
    """Without a folder, the rows and the final policies stay in memory."""

    def __init__(self, plan: Plan, index: int, folder: Folder | None) -> None:
        record = plan.manifest.parts[index]
        self.index, self.runs, self.steps = index, record.runs, record.steps
        self.program = plan.programs[index]
        self.eval_every = plan.configs[self.runs[0][0]].record.eval_every
        self.files = None if folder is None else folder.part(index)
        self.keep_replay = plan.request.keep_replay
        self.step = max(self.files.saved_steps(), default=0) if self.files else 0  # as last saved
        self.batches: list[Rows] = []
        self.learned: Learned | None = None
        self._held = contextlib.ExitStack()

    def open(self) -> None:
        """Take the lock, and go back to the newest checkpoint that is undamaged."""
        if self.files is None:
            return
        self._held.enter_context(self.files.lock())
        self.step = 0
        for step in self.files.saved_steps():
            path = self.files.checkpoint(step)
            if all(seals.is_intact(path / item) for item in (seals.POLICY, seals.TRAINING)):
                self.step = step
                break
            log.warning(f"The checkpoint {path} is damaged; going back to the last good state.")
            shutil.rmtree(path)
        if rows := self.files.rows():
            # An earlier end between two evaluations has a row that a longer sweep never has.
            due = (rows["step"] % self.eval_every == 0) | (rows["step"] == self.steps)
            self.batches = [tables.select(rows, due & (rows["step"] <= self.step))]

    def close(self) -> None:
        self._held.close()
        if self.files is not None:
            self.batches = []

    def restore(self) -> RunState:
        assert self.files is not None
        path = self.files.checkpoint(self.step)
        state = checkpoint.restore(path, self.program.state, len(self.runs))
        # A replay is as long as the sweep, up to buffer_size. Rows added or cut were never used.
        if missing := self.program.capacity - state.ring.rows.shape[1]:
            kept = state.ring.rows[:, : self.program.capacity]
            rows = np.pad(kept, ((0, 0), (0, max(missing, 0)), (0, 0)))
            state = state.replace(ring=state.ring.replace(rows=rows))
        return state

    def rows(self) -> Rows:
        self.batches = [tables.join(self.batches)]
        return self.batches[0]

    def write_rows(self) -> None:
        if self.files is not None and self.rows():
            self.files.write_rows(self.rows())

    def worth_keeping(self, state: Any) -> RunState | Learned:
        """What `save` takes of a tile's state, so that no more leaves the device."""
        return state.learned if self.files is None else state

    def save(self, step: int, state: Any) -> None:
        if self.files is None:
            self.step, self.learned = step, state
            return
        finished = step == self.steps
        self.write_rows()  # first, so that no checkpoint is ever ahead of the rows
        checkpoint.save(self.files, step, state, self.keep_replay or not finished)
        self.step = step
        # Until the end, the one before stays in case this one gets damaged.
        for old in self.files.saved_steps()[1 if finished else 2 :]:
            shutil.rmtree(self.files.checkpoint(old))
