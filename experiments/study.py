"""What the studies share: their flags, and saving a table and a figure."""

import argparse
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

TASKS = (
    "Pendulum-v1",
    "MountainCarContinuous-v0",
    "PointRobot-misc",
    "Reacher-misc",
    "Swimmer-misc",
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
