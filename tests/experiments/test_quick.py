"""Each study's smoke run, as a user starts it."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

EXPERIMENTS = Path(__file__).parents[2] / "experiments"
STUDIES = ["tune", "td3_vs_sac", "td3_ablation", "overestimation", "temperature"]
STUDIES += ["gradient_variance", "optimality", "presets", "td3_paper"]


def run(name: str, out: Path) -> None:
    command = [sys.executable, EXPERIMENTS / f"{name}.py", "--quick", "--out", out]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def checkpoints(out: Path) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in out.rglob("policy.json")}


@pytest.mark.slow
@pytest.mark.parametrize("name", STUDIES)
def test_a_quick_run_ends_in_a_figure_and_a_table_and_resumes(name: str, tmp_path: Path) -> None:
    if name == "td3_paper":
        pytest.importorskip("mujoco.mjx")
    run(name, tmp_path)
    stem = tmp_path / "quick" / name
    table = pd.read_csv(stem.with_suffix(".csv"))
    numbers = table.select_dtypes("number")
    assert numbers.notna().any().all() and not np.isinf(numbers).any(axis=None)
    assert imread(stem.with_suffix(".png")).std() > 0.05
    assert stem.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
    published = pd.read_csv(EXPERIMENTS.parent / "docs" / "tables" / f"{name}.csv")
    assert set(table.columns) <= set(published.columns)

    trained = checkpoints(tmp_path)
    run(name, tmp_path)
    assert trained and checkpoints(tmp_path) == trained
    pd.testing.assert_frame_equal(pd.read_csv(stem.with_suffix(".csv")), table)
