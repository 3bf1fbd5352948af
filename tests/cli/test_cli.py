import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from support import TINY_FLAGS, command

from jaxrl.cli.main import run

EXAMPLES = Path(__file__).parents[2] / "docs/examples"


def test_sweep_status_report_play_export_and_prune(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sweep = ["sweep", *TINY_FLAGS, "--seeds", "100:103", "--steps", "3e2", "--out", "demo"]
    assert run([*sweep, "--set", "lr=1e-3,1e30"]) == 0
    printed = capsys.readouterr()
    assert "paper preset" in printed.err and "100%" in printed.err and "\x1b" not in printed.err
    assert "Diverged by step 300: td3 on Pendulum-v1, lr=1e+30, seed 102" in printed.out
    assert set(pd.read_csv("demo/curves.csv")["seed"]) == {100, 101, 102}
    assert Path("demo/curves.png").read_bytes().startswith(b"\x89PNG")

    one = ["demo", "--agent", "td3", "--seed", "101", "--set", "lr=0.001"]
    assert run(["status", "demo"]) == run(["report", "demo", "--out", "report"]) == 0
    assert "100% done" in capsys.readouterr().out
    assert run(["prune", "demo"]) == 0
    assert run(["play", *one, "--out", "a.gif"]) == run(["export", *one, "--out", "a.jax"]) == 0
    assert all(Path(name).stat().st_size for name in ("a.gif", "a.jax", "report/report.html"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sweep", "--agents", "sca", "--envs", "Pendulum-v1"], "did you mean 'sac'"),
        (["sweep", *TINY_FLAGS, "--set", "lr"], "name=value"),
        (["sweep", *TINY_FLAGS, "--set", "lr=1", "--set", "lr=2"], "set twice"),
        (["sweep", *TINY_FLAGS, "--steps", "many"], "must be a number"),
        (["sweep", *TINY_FLAGS, "--out", "/dev/null/below"], "cannot write"),
        (["status", "nowhere"], "not a sweep's folder"),
        (["play", "nowhere", "--out", "a.gif"], "not a sweep's folder"),
    ],
)
def test_bad_input_is_status_2(arguments, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run(arguments) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_list(capsys):
    assert run(["list"]) == 0
    printed = capsys.readouterr().out
    assert all(word in printed for word in ("droq", "Swimmer-misc", "Ant-v5", "target_entropy"))


@pytest.mark.parametrize(("flag", "status"), [("--help", 0), ("--sedes", 2)])
def test_help_and_a_misspelt_flag_need_no_jax(flag, status):
    script = "import sys; sys.modules['jax'] = None; from jaxrl.cli.main import main; main()"
    outcome = subprocess.run([sys.executable, "-c", script, "sweep", flag], capture_output=True)
    assert outcome.returncode == status


def test_the_guides_agent_trains_with_a_grid_and_extends(tmp_path):
    assert len((EXAMPLES / "dqn.py").read_text().splitlines()) < 80
    flags = ["sweep", "--agents", "dqn:cartpole", "--envs", "CartPole-v1", "--seeds", 1]
    flags += ["--set", "epsilon=0.1,0.2", "buffer_size=5000", "--out", tmp_path]
    for steps in (5000, 10_000):
        process = command(*flags, "--steps", steps, cwd=EXAMPLES)
        assert process.wait() == 0, process.stderr.read()
    curves = pd.read_csv(tmp_path / "curves.csv")
    assert len(curves) == 22
    assert curves.groupby("epsilon")["return"].max().min() > 150
