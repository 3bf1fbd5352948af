"""The accelerator path, on 4 virtual CPU devices. JAX fixes their number when it starts, so this
file runs itself in a process of its own."""

import json
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from unittest import mock

import jax
import numpy as np
import pandas as pd
import pytest

import jaxrl
from jaxrl.sweeps import execute
from jaxrl.sweeps.hardware import Hardware

TRAFFIC = re.compile(r"all-reduce|all-gather|all-to-all|collective-|reduce-scatter| send\(| recv\(")


def train(out, steps, hardware):
    waves, make_wave = [], execute.Wave

    def watched(*arguments):
        waves.append(make_wave(*arguments))
        return waves[-1]

    agent = jaxrl.Reinforce(hidden=(8,), num_envs=2)
    with (
        mock.patch.object(Hardware, "detect", return_value=hardware),
        mock.patch.object(execute, "Wave", watched),
    ):
        grid = {"env.max_steps_in_episode": 10}
        jaxrl.sweep(agent, "CartPole-v1", 7, steps, eval_every=40, grid=grid, out=out)
    return [tile for wave in waves for tile in wave.tiles]


def observe(out):
    wide = Hardware(tuple(jax.local_devices()), 4, wide=True, memory=2**30)
    train(out / "wide", 40, wide)
    tiles = train(out / "wide", 80, wide)  # from a checkpoint
    train(out / "plain", 80, Hardware(wide.devices[:1], 1, wide=False, memory=2**30))
    programs = [future.result().as_text() for tile in tiles for future in tile.functions.values()]
    seen = {
        "runs": [len(tile.members) for tile in tiles],
        "devices": [
            sorted({device.id for leaf in jax.tree.leaves(t.state) for device in leaf.devices()})
            for t in tiles
        ],
        "programs": len(programs),
        "traffic": [found for text in programs for found in TRAFFIC.findall(text)],
    }
    (out / "seen.json").write_text(json.dumps(seen))


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    out = tmp_path_factory.mktemp("devices")
    env = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "4"}
    env["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"  # compiling is nearly all of this test's time
    subprocess.run([sys.executable, "-P", __file__, out], env=env, check=True)
    return out


def test_seven_runs_fill_four_devices_and_stay_on_their_own(out):
    seen = json.loads((out / "seen.json").read_text())
    assert seen["runs"] == [2, 2, 2, 1]
    assert seen["devices"] == [[0], [1], [2], [3]]
    assert seen["programs"] >= 12
    assert seen["traffic"] == []


def test_the_results_are_those_of_one_device_without_the_padding(out):
    wide, plain = (jaxrl.load(out / name) for name in ("wide", "plain"))
    assert Counter(wide.curves["seed"]) == dict.fromkeys(range(7), 3)
    tables = (results.curves.drop(columns="seconds") for results in (wide, plain))
    pd.testing.assert_frame_equal(*tables, rtol=1e-3, atol=1e-5)
    for seed in (0, 5, 6):
        states = (jax.tree.leaves(results.run(seed=seed).state) for results in (wide, plain))
        for ours, theirs in zip(*states, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-5)


if __name__ == "__main__":
    observe(Path(sys.argv[1]))
