"""The one small sweep that the cluster tests share, and ways to watch it."""

import subprocess
import sys
import time

import pandas as pd

from jaxrl.storage.folder import Folder
from jaxrl.sweeps import jobs

SETTINGS = {"hidden": "8", "batch_size": "8", "warmup_steps": "2", "buffer_size": "300"}
SWEEP = {"seeds": 3, "steps": 600, "eval_every": 200, "eval_episodes": 2, "preset": "paper"}
JAXRL = [sys.executable, "-m", "jaxrl"]


def arguments(out, *more, **changes):
    flags = {"agents": "td3", "envs": "cluster.braked:pendulum", "out": out} | SWEEP | changes
    named = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
    return ["sweep", *named, "--set", *(f"{k}={v}" for k, v in SETTINGS.items()), *more]


def until(condition):
    """Wait for what is bound to happen. The deadline only keeps a broken test from hanging."""
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def states(out):
    return [part.state for part in jobs.survey(Folder(out))[0]]


def training(out):
    """Whether each part is being trained, and has measured something."""
    folder = Folder(out)
    parts = jobs.survey(folder)[0] if folder.holds_sweep() else []
    return parts and all(p.state == "running" and folder.part(p.index).rows() for p in parts)


def saved(out, part):
    return max(Folder(out).part(part).saved_steps(), default=0)


def slurm(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()


def curves(out):
    return pd.read_csv(out / "curves.csv").drop(columns="seconds")


def assert_same(ours, theirs):
    pd.testing.assert_frame_equal(ours, theirs, check_exact=True)
