"""Timing libraries in turns.

A shared machine's speed drifts by a third within a minute. So every library is started and then
paused, and each runs for a second at a time: a ratio then compares neighbouring seconds.
"""

import json
import signal
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

ROUNDS, TURN_SECONDS, SETTLE_SECONDS = 5, 1.0, 1.0


class Stalled(Exception):
    """A process ended, or the time is up."""


class Entrant:
    """The processes of one library, each of which logs its work as `worker.py` describes."""

    def __init__(
        self, commands: list[list[str]], environment: dict[str, str], logs: Path, deadline: float
    ) -> None:
        self.started, self.deadline = time.time(), deadline
        self.logs = [logs / f"{i}.log" for i in range(len(commands))]
        self.processes, self.turns = [], []
        for command, log in zip(commands, self.logs, strict=True):
            with log.open("w") as out:
                self.processes.append(subprocess.Popen(command, env=environment, stdout=out))

    def lines(self) -> list[list[dict[str, float]]]:
        return [list(map(json.loads, log.read_text().split("\n")[:-1])) for log in self.logs]

    def send(self, number: int) -> None:
        for process in self.processes:
            process.send_signal(number)

    def run_past(self, moment: float) -> None:
        """Until every process has logged work that ended after `moment`."""
        while not all(log[1:] and log[-1]["end"] > moment for log in self.lines()):
            if time.time() > self.deadline or any(p.poll() is not None for p in self.processes):
                raise Stalled
            time.sleep(0.1)

    def take_turn(self, seconds: float = 0, past: float | None = None) -> None:
        began = time.time() if self.turns else self.started
        self.send(signal.SIGCONT)
        if past is not None:
            self.run_past(past)
        time.sleep(seconds)
        self.send(signal.SIGSTOP)
        self.turns.append((began, time.time()))

    def rates(self) -> np.ndarray:
        """Work per second in each timed turn. A stretch is spread over the turns that it spans."""
        began, ended = np.transpose(self.turns)
        stretches = [[s["start"], s["end"], s["work"]] for log in self.lines() for s in log[1:]]
        start, end, work = np.transpose(stretches)[..., None]
        overlap = np.maximum(np.minimum(end, ended) - np.maximum(start, began), 0) + 1e-12
        done = (work * overlap / overlap.sum(axis=1, keepdims=True)).sum(axis=0)
        return (done / (ended - began))[1 : 1 + ROUNDS]

    def close(self) -> None:
        for process in self.processes:
            process.kill()
            process.wait()


def compete(entrants: Sequence[Entrant]) -> None:
    """The timed turns of entrants that have had their first, and a last to end their stretches."""
    for _ in range(ROUNDS):
        for entrant in entrants:
            entrant.take_turn(TURN_SECONDS)
    for entrant in entrants:
        entrant.take_turn(0.6, past=time.time())
