"""Bad input is refused before anything is compiled or written."""

import flax.linen as nn
import numpy as np
import pytest
from support import probe, tiny

import jaxrl

pytestmark = pytest.mark.usefixtures("no_compiling")


class Clashing(jaxrl.DDPG):
    def update(self, state, batch, key, count):
        return state, {"return": batch.reward.mean()}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"agents": ["td4"]}, "did you mean 'td3'"),
        ({"agents": []}, "at least one agent"),
        ({"agents": [jaxrl.SAC]}, r"SAC\(\)"),
        ({"agents": [3]}, "not an agent"),
        ({"agents": ["nowhere:Agent"]}, "cannot import"),
        ({"agents": ["sac", "sac"]}, "listed 2 times"),
        ({"agents": {"two\nlines": "sac"}}, "one line"),
        ({"envs": ["pendulum"]}, "did you mean 'Pendulum-v1'"),
        ({"envs": {"mine": probe()[0]}}, r"pair \(env, params\)"),
        ({"envs": ["CartPole-v1"], "agents": ["td3"]}, "discrete; agents that suit it: sac"),
        ({"envs": {"free": probe(high=np.inf)}}, "unbounded"),
        ({"envs": ["Acrobot-v1"], "preset": "tuned"}, "no tuned preset"),
        ({"preset": "papr"}, "did you mean 'paper'"),
        ({"grid": {"gama": 0.9}}, "did you mean 'gamma'"),
        ({"grid": {"env.gg": 9}}, "did you mean 'env.g'"),
        ({"grid": {"td3.lr": 0.1}}, "unknown setting 'td3.lr'"),
        ({"grid": {"policy_delay": [1, 2]}}, "a setting of ddpg, td3"),
        ({"grid": {"lr": []}}, "no values"),
        ({"grid": {"lr": [0.1, 0.1]}}, "listed 2 times"),
        ({"grid": {"lr": 0}}, r"lr must be in \(0, inf\)"),
        ({"grid": {"lr": float("nan")}}, "finite"),
        ({"grid": {"env.g": "inf"}}, "finite"),
        ({"grid": {"gamma": [0.9, 1.1]}}, "gamma must be in"),
        ({"grid": {"batch_size": 2.5}}, "whole number"),
        ({"grid": {"tune_alpha": "maybe"}}, "true or false"),
        ({"grid": {"hidden": "64x0"}}, "each entry of hidden"),
        ({"grid": {"activation": "rellu"}}, "did you mean 'relu'"),
        ({"grid": {"alpha": 0}}, "tune_alpha=false"),
        ({"grid": {"target_critics": 3}}, "exceeds num_critics"),
        ({"grid": {"hidden": (16384,) * 60}}, "TB of memory.*lower hidden"),
        ({"grid": {"lr": range(1, 1000), "tau": np.linspace(0.1, 1, 999)}}, "more than 100,000"),
        ({"grid": {"buffer_size": 10**9, "num_envs": 8}, "steps": 10**9, "eval_every": 10**8,
          "envs": ["Seaquest-MinAtar"]}, "lower buffer_size"),
        ({"steps": 1000, "preset": "paper"}, "warm-up takes 1,000"),
        ({"steps": 0}, "steps must be in"),
        ({"steps": 10**12}, "steps must be in"),
        ({"seeds": 0}, "seeds must be in"),
        ({"seeds": 10**9}, "seeds must be in"),
        ({"seeds": "5:5"}, "seeds must name"),
        ({"seeds": [1, 1]}, "seed 1 is listed"),
        ({"seeds": [-1]}, "a seed must be"),
        ({"eval_episodes": 0}, "eval_episodes"),
        ({"checkpoint_seconds": -1}, "checkpoint_seconds"),
        ({"grid": {"network": lambda outputs, hidden: nn.Dense(7)}}, r"gave shape \(1, 7\)"),
        ({"grid": {"network": lambda n, _: nn.Sequential([nn.Dense(n), nn.BatchNorm(False)])}},
         "has batch_stats"),
        ({"grid": {"network": nn.Dense(2)}}, "not be one"),
        ({"agents": [Clashing()]}, "metric 'return'"),
        ({"envs": ["support:table"]}, "without arguments"),
        ({"callback": "print"}, "must be a function"),
        ({"probe": lambda run, key: {"seed": 1.0}}, "another column"),
        ({"probe": lambda run, key: {"wide": np.zeros(3)}}, "not a scalar"),
    ],
)  # fmt: skip
def test_refused(changes, message, tmp_path):
    arguments = {"agents": ["sac"], "envs": ["Pendulum-v1"], "out": tmp_path / "out"} | changes
    with pytest.raises(ValueError, match=message):
        jaxrl.sweep(**arguments)
    assert not list(tmp_path.iterdir())


def test_other_work_is_left_alone(tmp_path):
    (tmp_path / "curves.csv").write_text("mine")
    with pytest.raises(ValueError, match="holds other work"):
        tiny(out=tmp_path)
    with pytest.raises(ValueError, match="is a file"):
        tiny(out=tmp_path / "curves.csv" / "below")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_a_dry_run_counts_programs_and_writes_nothing(tmp_path, capsys):
    grid = {"lr": [1e-3, 1e-4], "policy_delay": [1, 2], "env.g": [8, 10, 12]}
    jaxrl.sweep(["td3", "sac"], ["Pendulum-v1"], 4, grid=grid, out=tmp_path / "out", dry_run=True)
    assert "72 runs, 3 compiled programs" in capsys.readouterr().out
    assert not list(tmp_path.iterdir())


def test_presets():
    assert jaxrl.preset("td3", "Pendulum-v1", "paper") == jaxrl.TD3()
    assert jaxrl.preset("sac", "Hopper-v5") == jaxrl.SAC(warmup_steps=25_000)
    assert jaxrl.preset("sac", "Pendulum-v1").hidden == (64, 64)
    for env, agents in jaxrl.agents.presets.tuned().items():
        for agent in agents:
            assert jaxrl.agents.presets.identify(jaxrl.preset(agent, env), env).name == "tuned"
