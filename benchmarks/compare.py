"""jaxrl beside rejax, SBX and Stable-Baselines3, in turn and on the same work.

Run it on an idle Linux machine. The peers are installed under benchmarks/.peers on first use.
"""

import argparse
import contextlib
import functools
import itertools
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import peers
import turns
from matplotlib.figure import Figure

CORES = sorted(os.sched_getaffinity(0))
PEERS = ("rejax", "rejax per core", "sbx", "sb3")


@dataclass(frozen=True)
class Cell:
    agent: str = "sac"
    hidden: tuple[int, ...] = (64, 64)
    seeds: int = 16
    batch: int = 256
    envs: int = 1
    buffer: int = 10_000
    env: str = "Pendulum-v1"
    precision: str = "float32"

    def __str__(self) -> str:
        others = list(vars(self).items())[3:]
        changed = "".join(f", {k} {v}" for k, v in others if v != getattr(Cell, k))
        seeds = f"{self.seeds} seed{'s' * (self.seeds > 1)}"
        return f"{self.agent} {'×'.join(map(str, self.hidden))}, {seeds}{changed}"

    def flops(self) -> float:
        """Of an update's matrix products. A backward pass costs one or two forward passes."""
        sizes = {"Pendulum-v1": (3, 1), "Reacher-misc": (8, 2)}
        if self.agent not in ("sac", "td3") or self.env not in sizes:
            return np.nan
        obs, actions = sizes[self.env]

        def forward(*widths: int) -> int:
            return 2 * self.batch * sum(a * b for a, b in itertools.pairwise(widths))

        critic = forward(obs + actions, *self.hidden, 1)
        if self.agent == "sac":
            return 12 * critic + 4 * forward(obs, *self.hidden, 2 * actions)
        return 9 * critic + 2.5 * forward(obs, *self.hidden, actions)

    def peers(self) -> list[str]:
        """Those that have this agent, and can run this environment."""
        found = {
            "sac": PEERS if self.env == "Pendulum-v1" else PEERS[:2],
            "td3": PEERS,
            "ddpg": ["sbx", "sb3"],
            "redq": ["sbx"],
            "droq": ["sbx"],
            "actor_critic": ["sb3"],
        }.get(self.agent, [])
        return [peer for peer in found if self.seeds > 1 or peer != "rejax per core"]


def grid(seeds: tuple[int, ...]) -> list[Cell]:
    return [Cell(a, (w, w), n) for n in seeds for w in (64, 256) for a in ("sac", "td3")]


MODES = {
    "short": grid((16,))[:2],
    "full": [
        *grid((16, 1, 256)),
        # Shapes that nothing was tuned on.
        *(Cell(seeds=13), Cell(hidden=(400, 300), batch=100), Cell(hidden=(64, 64, 64))),
        *(Cell(envs=32), Cell(buffer=1_000_000), Cell(env="Reacher-misc")),
        *(Cell("ddpg"), Cell("redq"), Cell("droq"), Cell(env="CartPole-v1")),
        *(Cell("actor_critic", envs=16), Cell("reinforce", batch=800, envs=4)),
    ],
    "accelerator": [
        *(Cell(seeds=n) for n in (1024, 64, 1)),
        *(Cell(hidden=(w, w), seeds=1024, precision="bfloat16") for w in (64, 256)),
        Cell(hidden=(256, 256), seeds=1024),
        *(Cell("td3", seeds=n) for n in (1024, 64, 1)),
    ],
}
ACCELERATOR_SECONDS = 470


def commands(name: str, cell: Cell, offline: bool) -> list[list[str]]:
    """One for each of a library's processes. None if it is not installed."""
    library, cores, seeds = name.split()[0], [None], cell.seeds
    if name in PEERS[1:] and cell.seeds > 1:
        cores = CORES[: cell.seeds]
        seeds = -(-cell.seeds // len(cores)) if library == "rejax" else 1
    elif name == "peak" and not offline:
        cores = CORES  # every core multiplies by itself, which is faster than sharing one product
    home = {"rejax": "rejax", "sbx": "baselines", "sb3": "baselines"}.get(library)
    python = peers.python(home, install=not offline) if home else sys.executable
    job = vars(cell) | {"library": library, "seeds": seeds}
    worker = str(Path(__file__).with_name("worker.py"))
    return [[python, worker, json.dumps(job | {"core": core})] for core in cores if python]


def measure(
    field: dict[str, tuple[str, Cell]], deadline: float = math.inf
) -> dict[str, dict[str, Any]]:
    """Start each (library, cell) alone and with a cold cache, and then time them in turns."""
    offline, entrants = deadline < math.inf, {}
    with contextlib.ExitStack() as stack:
        for name, (library, cell) in field.items():
            if time.time() > deadline or not (processes := commands(library, cell, offline)):
                continue
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            environment = os.environ | {"XDG_CACHE_HOME": folder}
            environment |= {} if offline else {"JAX_PLATFORMS": "cpu"}
            entrant = turns.Entrant(processes, environment, Path(folder), deadline)
            stack.callback(entrant.close)
            try:
                entrant.take_turn(turns.SETTLE_SECONDS, past=0)
                entrants[name] = entrant
            except turns.Stalled:
                entrant.close()
                print(f"No result from {name} for {cell}", file=sys.stderr)
        try:
            turns.compete(list(entrants.values()))
        except turns.Stalled:
            print(f"No result for {cell}", file=sys.stderr)
            return {}
        return {name: describe(entrant) for name, entrant in entrants.items()}


def describe(entrant: turns.Entrant) -> dict[str, Any]:
    logs = entrant.lines()
    first = logs[0][0]
    return {
        "rates": entrant.rates(),
        "start_s": first["imported"] - entrant.started,
        "compile_s": first["first_update"] - first["imported"],
        "memory_mb": sum(log[-1]["memory"] for log in logs) / 1e6,
        "device": first.get("device"),
    }


@functools.cache
def accelerator_peak(precision: str, deadline: float) -> dict[str, dict[str, Any]]:
    return measure({"peak": ("peak", Cell(precision=precision))}, deadline)


def rows_of(cell: Cell, deadline: float) -> list[dict[str, Any]]:
    """Ratios are taken round by round. Each figure is the median over the rounds."""
    if deadline < math.inf:  # an accelerator's memory goes to one process at a time
        found = dict(accelerator_peak(cell.precision, deadline))
        for name in ["jaxrl"] + ["rejax"] * (cell.precision == "float32"):
            found |= measure({name: (name, cell)}, deadline)
    else:
        found = measure({name: (name, cell) for name in ["jaxrl", *cell.peers(), "peak"]})
    if not found.keys() >= {"jaxrl", "peak"}:
        return []
    peak, ours = found.pop("peak"), found["jaxrl"]["rates"]
    print(f"{cell}: {np.median(ours):,.0f} updates/s on {peak['device']}", file=sys.stderr)
    return [
        {
            "cell": str(cell),
            "library": name,
            "rate": np.median(rates := one["rates"]),
            "spread": np.ptp(rates) / np.median(rates),
            "jaxrl_ratio": np.median(ours / rates),
            "of_peak": np.median(rates / peak["rates"]) * cell.flops(),
            "peak_gflops": np.median(peak["rates"]) / 1e9,
        }
        | {column: one[column] for column in ("start_s", "compile_s", "memory_mb")}
        for name, one in found.items()
    ]


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    ratios = table.pivot_table("jaxrl_ratio", "cell", "library", sort=False)
    ours = table[table.library == "jaxrl"].set_index("cell")[["rate", "of_peak"]]
    return ours.join(ratios.drop(columns="jaxrl").add_prefix("× ")).round(2)


def chart(table: pd.DataFrame, path: Path) -> None:
    ratios = table.pivot_table("jaxrl_ratio", "cell", "library", sort=False)
    ratios = ratios.drop(columns="jaxrl").dropna(how="all")
    figure = Figure(figsize=(7, 1.2 + 0.22 * len(ratios)), layout="constrained")
    ax = figure.subplots()
    for peer, marker in zip(PEERS, "os^v", strict=True):
        if peer in ratios:
            ax.plot(ratios[peer], ratios.index, marker, label=peer, ms=5)
    ax.axvline(1, color="0.3", lw=1)
    ax.set(xscale="log", xlabel="jaxrl's updates per second, over the peer's")
    ax.set_xticks([1, 2, 5, 10, 20], ["1×", "2×", "5×", "10×", "20×"])
    ax.invert_yaxis()
    ax.grid(alpha=0.3)
    ax.tick_params(labelsize=8)
    figure.legend(loc="outside upper right", ncols=4, frameon=False, fontsize=8)
    figure.savefig(path, dpi=130)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "mode",
        choices=MODES,
        nargs="?",
        default="full",
        help="accelerator installs nothing, and stops within 8 minutes",
    )
    parser.add_argument("--out", type=Path, default=Path("reports/benchmark"))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    deadline = time.time() + ACCELERATOR_SECONDS if options.mode == "accelerator" else math.inf

    rows = []
    for cell in MODES[options.mode]:
        rows += rows_of(cell, deadline)
        table = pd.DataFrame(rows)
        table.to_csv(options.out / "rates.csv", index=False, float_format="%.4g")
    if not rows:
        sys.exit("Nothing could be measured.")
    print(table.round(2).to_string(index=False), summarise(table).to_string(na_rep=""), sep="\n\n")
    chart(table, options.out / "rates.png")
    if options.mode == "full":
        subprocess.run([sys.executable, Path(__file__).with_name("whole.py")], check=True)


if __name__ == "__main__":
    main()
