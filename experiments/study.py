"""What the studies share: their flags, and saving a table and a figure."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

import jaxrl
from jaxrl.agents import presets
from jaxrl.analysis import intervals
from jaxrl.analysis.figures import canvas
from jaxrl.analysis.figures.palette import Pen

Average = Callable[[ArrayLike], intervals.Estimate]
TASKS = (
    "Pendulum-v1",
    "MountainCarContinuous-v0",
    "PointRobot-misc",
    "Reacher-misc",
    "Swimmer-misc",
)
# Where the studies of SAC on Pendulum start from. Spelled out, so that retuning leaves them be.
PENDULUM_SAC = jaxrl.SAC(
    hidden=(64, 64),
    batch_size=64,
    normalize_obs=True,
    warmup_steps=400,
    lr=0.0072,
    actor_lr=0.0022,
    gamma=0.987,
    tau=0.035,
    reward_scale=0.056,
    alpha=0.16,
)


def flags(name: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("runs", name),
        help="where sweeps, the figure and the table go; the same folder again resumes",
    )
    parser.add_argument("--quick", action="store_true", help="a smoke run of under a minute")
    return parser


def parse(parser: argparse.ArgumentParser) -> argparse.Namespace:
    options = parser.parse_args()
    if options.quick:  # so that a smoke run is never mistaken for the study, or in its way
        options.out /= "quick"
    return options


def finish(out: Path, name: str, table: pd.DataFrame, figure: Figure) -> None:
    table.to_csv(out / f"{name}.csv", index=False, float_format="%.4g")
    figure.savefig(out / f"{name}.png", dpi=160)
    figure.savefig(out / f"{name}.pdf")
    print(table.to_string(index=False, float_format="{:.4g}".format))
    print(f"Saved {out / name}.csv, .png and .pdf")


def size(options: argparse.Namespace, env: str) -> tuple[int, int]:
    """Seeds and steps: at full size, the budget that the presets were tuned for."""
    return (4, 2000) if options.quick else (32, presets.find("td3", env, "tuned").steps)


def sweep(agents: Any, env: Any, seeds: int, steps: int, out: Path, **more: Any) -> jaxrl.Results:
    """`jaxrl.sweep` with 20 evaluations of 32 episodes, which keeps no replay once it is done."""
    usual = {"eval_every": steps // 20, "eval_episodes": 32, "keep_replay": False}
    return jaxrl.sweep(agents, env, seeds, steps, out=out, **usual | more)


def cells(name: str, scores: ArrayLike, average: Average = intervals.mean) -> dict[str, float]:
    """A table's columns for an average over seeds and its 95% interval."""
    return dict(zip((name, f"{name}_low", f"{name}_high"), average(scores), strict=True))


def draw(
    ax: Axes, steps: np.ndarray, runs: np.ndarray, pen: Pen, average: Average = intervals.mean
) -> None:
    """The average of (seeds, evaluations), with its 95% interval as a band."""
    canvas.line_with_band(ax, steps, np.transpose([average(x) for x in runs.T]), pen, rivals=1)
    canvas.count_steps(ax)
