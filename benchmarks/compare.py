"""jaxrl beside rejax, SBX and Stable-Baselines3, in turn and on the same work.

Run it on an idle Linux machine. The peers are installed under benchmarks/.peers on first use.
"""

import argparse
import contextlib
import dataclasses
import functools
import itertools
import json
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
        return f"{self.agent} {'×'.join(map(str, self.hidden))}, {self.seeds} seeds{changed}"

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
        *grid((1024,)),
        *(Cell(hidden=(w, w), seeds=1024, precision="bfloat16") for w in (64, 256)),
        *grid((64, 1)),
    ],
}
ACCELERATOR_SECONDS = 470


@functools.cache
def launch(library: str, cell: Cell, cores: tuple[int | None, ...], deadline: float | None) -> Any:
    """One process for each entry of `cores`, with a cold cache. Returns what each printed."""
    home = {"rejax": "rejax", "sbx": "baselines", "sb3": "baselines"}.get(library)
    python = peers.python(home, install=deadline is None) if home else sys.executable
    if python is None:
        return None
    job = vars(cell) | {"library": library, "windows": 3, "window_seconds": 1.0}
    with tempfile.TemporaryDirectory() as cache, contextlib.ExitStack() as stack:
        environment = os.environ | {"XDG_CACHE_HOME": cache}
        environment |= {} if deadline else {"JAX_PLATFORMS": "cpu"}
        limit = ["timeout", f"{max(1, deadline - time.time()):.0f}"] if deadline else []
        script = [*limit, python, str(Path(__file__).with_name("worker.py"))]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        started = time.time()
        processes: list[Any] = [
            stack.enter_context(
                subprocess.Popen([*script, json.dumps(job | {"core": c})], env=environment, **pipes)
            )
            for c in cores
        ]
        lines = [process.stdout.readline() for process in processes]
        if "ready\n" in lines:
            for process in processes:
                process.stdin.close()
            lines = [process.stdout.readline() for process in processes]
    return [json.loads(line) | {"started": started} for line in lines] if all(lines) else None


def measure(name: str, cell: Cell, deadline: float | None) -> dict[str, Any] | None:
    cores: tuple[int | None, ...] = (None,)
    if name in PEERS[1:] and cell.seeds > 1:
        cores = tuple(CORES[: cell.seeds])
        share = -(-cell.seeds // len(cores)) if name == "rejax per core" else 1
        cell = dataclasses.replace(cell, seeds=share)
    if not (results := launch(name.split()[0], cell, cores, deadline)):
        print(f"No result from {name}", file=sys.stderr)
        return None
    rates = np.sum([result["rates"] for result in results], axis=0)
    first = results[0]
    return {
        "rate": np.median(rates),
        "spread": np.ptp(rates) / np.median(rates),
        "start_s": first["imported"] - first["started"],
        "compile_s": first["first_update"] - first["imported"],
        "memory_mb": sum(result["memory"] for result in results) / 1e6,
    }


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    rates = table.pivot_table("rate", "cell", "library", sort=False)
    ours = table[table.library == "jaxrl"].set_index("cell")
    rivals = rates.reindex(columns=PEERS)
    return rates.round().assign(
        vs_rejax=(rates.jaxrl / rivals.rejax).round(2),
        vs_fastest=(rates.jaxrl / rivals.max(axis=1)).round(2),
        of_peak=ours.of_peak.round(2),
        spread=table.groupby("cell").spread.max().round(2),
    )


def chart(table: pd.DataFrame, path: Path) -> None:
    rates = table.pivot_table("rate", "cell", "library", sort=False)
    figure = Figure(figsize=(7, 1.2 + 0.22 * len(rates)), layout="constrained")
    ax = figure.subplots()
    for peer, marker in zip(PEERS, "os^v", strict=True):
        if peer in rates:
            ax.plot(rates.jaxrl / rates[peer], rates.index, marker, label=peer, ms=5)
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
    deadline = time.time() + ACCELERATOR_SECONDS if options.mode == "accelerator" else None

    # On CPU, every core multiplies by itself, which is faster than sharing one product.
    peaks = launch("peak", Cell(), (None,) if deadline else tuple(CORES), deadline)
    peak = sum(result["flops"] for result in peaks)
    print(f"{peaks[0]['device']}, {len(CORES)} cores: peak {peak / 1e9:,.0f} GFLOP/s")
    rows = []
    for cell in MODES[options.mode]:
        rivals = ["rejax"] * (cell.precision == "float32") if deadline else cell.peers()
        for name in ["jaxrl", *rivals]:
            if (not deadline or time.time() < deadline) and (row := measure(name, cell, deadline)):
                of_peak = row["rate"] * cell.flops() / peak
                rows.append({"cell": str(cell), "library": name, **row, "of_peak": of_peak})
                print(f"{cell}: {name} {row['rate']:,.0f} updates/s", file=sys.stderr)
                pd.DataFrame(rows).to_csv(
                    options.out / "rates.csv", index=False, float_format="%.4g"
                )
    table = pd.DataFrame(rows)
    print(table.round(2).to_string(index=False), summarise(table).to_string(na_rep=""), sep="\n\n")
    chart(table, options.out / "rates.png")
    if options.mode == "full":
        subprocess.run([sys.executable, Path(__file__).with_name("whole.py")], check=True)


if __name__ == "__main__":
    main()
