"""The host loop: keeps every worker busy, and saves on a timer, at the end and on a signal."""

import contextlib
import itertools
import math
import signal
import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any

from jaxrl.errors import Interrupted
from jaxrl.sweeps import memory
from jaxrl.sweeps.hardware import Hardware
from jaxrl.sweeps.part import Part
from jaxrl.sweeps.plan import Plan
from jaxrl.sweeps.tile import Stretch, Tile
from jaxrl.sweeps.watch import Watcher
from jaxrl.sweeps.wave import Wave

_CHECKPOINT_SECONDS = 120.0
# On CPU, more runs in memory than the cores need only makes results and checkpoints later.
_CPU_RUNS, _CPU_BYTES = 64, 2**28
_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR2") if hasattr(signal, name)
]


class Execution:
    def __init__(self, plan: Plan, parts: list[Part], hardware: Hardware, watcher: Watcher) -> None:
        self.plan, self.parts, self.hardware, self.watcher = plan, parts, hardware, watcher
        self.waiting: dict[Any, deque[Part]] = defaultdict(deque)
        for part in parts:
            self.waiting[_kind(part)].append(part)
        self.waves: list[Wave] = []
        self.running: dict[Future[Stretch], tuple[Wave, Tile]] = {}
        self.stop: BaseException | None = None
        self.save_seconds = 0.0
        self.cpu_devices = itertools.cycle(hardware.devices)
        self.workers = ThreadPoolExecutor(hardware.workers, "jaxrl-worker")
        compilers = hardware.workers * (4 if hardware.wide else 1)  # more than cores is slower
        self.compiler = ThreadPoolExecutor(compilers, "jaxrl-compiler")

    def run(self) -> None:
        try:
            with self._stopping_on_signals():
                while self.waves or (self.waiting and not self.stop):
                    self._turn()
        finally:
            self.workers.shutdown(cancel_futures=True)
            self.compiler.shutdown(wait=False)
        unfinished = any(part.step < part.steps for part in self.parts)
        if self.stop and (unfinished or not isinstance(self.stop, Interrupted)):
            raise self.stop

    def _turn(self) -> None:
        if self.waiting and not self.stop:
            self._admit()
        compiling = []
        for wave in self.waves:
            wave.held |= bool(self.stop) or self._save_is_due(wave)
            compiling += (pending := wave.compiling())
            for tile, arguments in () if pending else wave.dispatch():
                self.running[self.workers.submit(tile.advance, *arguments)] = wave, tile

        ready = [wave for wave in self.waves if wave.finished or (wave.held and wave.at_rest)]
        for wave in ready:
            self._save(wave)
        timeout = 0 if ready or self._has_room() else 0.2
        done, _ = wait([*self.running, *compiling], timeout, FIRST_COMPLETED)

        # Short enough for all tiles to come to rest within seconds, and for the bar to move.
        tiles = sum(len(wave.tiles) for wave in self.waves)
        pace = min(0.5, 1.5 * self.hardware.workers / max(tiles, 1))
        for future in done & self.running.keys():
            wave, tile = self.running.pop(future)
            stretch = future.result()
            batches = wave.record(tile, stretch, pace, self.watcher.began)
            self.watcher.advanced(wave, tile, stretch, batches)
        try:
            self.watcher.refresh([part for wave in self.waves for part in wave.parts])
        except Exception as error:  # the user's callback, or the disk: save what there is first
            self.stop = self.stop or error

    def _has_room(self) -> bool:
        if not self.waiting or self.stop or not self.waves:
            return bool(self.waiting) and not self.stop
        tiles, hardware = sum(len(wave.tiles) for wave in self.waves), self.hardware
        if hardware.wide:
            return tiles < hardware.workers
        part = next(iter(self.waiting.values()))[0]
        groups = [(part.program, len(part.runs))] + [(w.program, len(w.runs)) for w in self.waves]
        state = sum(program.state_bytes * runs for program, runs in groups)
        work = hardware.workers * max(program.work_bytes for program, _ in groups)
        unfinished = sum(t.tick < wave.end for wave in self.waves for t in wave.tiles)
        small = tiles + len(part.runs) <= _CPU_RUNS and state <= _CPU_BYTES and len(groups) <= 4
        return (small or unfinished < hardware.workers) and state + work <= hardware.memory

    def _admit(self) -> None:
        if not self._has_room():
            return
        kind, queue = next(iter(self.waiting.items()))
        taken = {tile.device for wave in self.waves for tile in wave.tiles}
        free = [device for device in self.hardware.devices if device not in taken]
        room = 0
        if self.hardware.wide:
            room = memory.runs_at_once(queue[0].program, self.hardware)
            room = room // self.hardware.workers * len(free)
            if room < len(queue[0].runs) and self.waves:
                time.sleep(0.01)
                return
        parts: list[Part] = []
        while queue and (not parts or len(queue[0].runs) <= room):
            part = queue.popleft()
            part.open()
            self.watcher.progress.done += (part.step - kind[1]) * len(part.runs)
            if _kind(part) == kind:
                parts.append(part)
                room -= len(part.runs)
            else:  # its checkpoint was damaged, so it is at another step
                part.close()
                self.waiting[_kind(part)].append(part)
        if not queue:
            del self.waiting[kind]
        if parts:
            runs = sum(len(part.runs) for part in parts)
            width = math.ceil(runs / len(free)) if self.hardware.wide else 1
            devices = iter(free) if self.hardware.wide else self.cpu_devices
            self.waves.append(Wave(parts, self.plan.configs, width, devices, self.compiler))

    def _save_is_due(self, wave: Wave) -> bool:
        interval = self.plan.request.checkpoint_seconds
        if interval is None:  # long enough that saving takes under 3% of the time
            interval = max(_CHECKPOINT_SECONDS, 35 * self.save_seconds * len(self.waves))
        moved = wave.goal * wave.num_envs > wave.parts[0].step
        on_disk = wave.parts[0].files is not None
        return on_disk and moved and time.monotonic() - wave.saved_at >= interval

    def _save(self, wave: Wave) -> None:
        began = time.monotonic()
        wave.save()
        self.save_seconds = time.monotonic() - began
        if wave.finished or self.stop:
            self.waves.remove(wave)
            for part in wave.parts:
                part.close()

    @contextlib.contextmanager
    def _stopping_on_signals(self) -> Iterator[None]:
        def handle(number: int, _: Any) -> None:
            if self.stop and number == signal.SIGINT:
                raise KeyboardInterrupt  # a second Ctrl-C does not wait
            self.stop = self.stop or Interrupted(signal.Signals(number).name)

        allowed = threading.current_thread() is threading.main_thread()
        before = {number: signal.signal(number, handle) for number in _SIGNALS if allowed}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


def _kind(part: Part) -> tuple[Any, ...]:
    """Parts of one kind can share a wave."""
    return part.program, part.step, part.steps, part.eval_every
