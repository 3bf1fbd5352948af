"""Real processes that are killed, stopped, doubled or run out of disk."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest
from support import TINY_FLAGS, assert_same_curves, command

from jaxrl.storage.folder import Folder

STEPS = 40_000


def flags(out, *more, steps=STEPS):
    return ["sweep", *TINY_FLAGS, "--seeds", 2, "--steps", steps, "--out", out, *more]


def finish(out, steps=STEPS):
    process = command(*flags(out, steps=steps))
    assert process.wait() == 0, process.stderr.read()
    return pd.read_csv(out / "curves.csv")


def saved(out):
    return max(Folder(out).part(0).saved_steps(), default=0)


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.002)


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    return finish(tmp_path_factory.mktemp("whole"))


def kill_repeatedly(out, kills, steps):
    rng, draft = random.Random(0), out / "parts/00000/draft"
    for kill in range(kills):
        before, process = saved(out), command(*flags(out, "--checkpoint-seconds", 0, steps=steps))
        if kill % 5 == 4:  # anywhere, start-up included
            time.sleep(rng.uniform(0, 3))
        else:
            wait_for(lambda before=before: saved(out) > before, process)
            if kill % 2:
                wait_for(draft.exists, process)
            time.sleep(rng.uniform(0, 0.1))
        process.kill()
        process.communicate()
        assert saved(out) >= before
        if (out / "curves.csv").exists():
            assert pd.read_csv(out / "curves.csv")["diverged"].notna().all()


def test_sigkill_loses_and_doubles_nothing(uninterrupted, tmp_path):
    kill_repeatedly(tmp_path, 3, STEPS)
    assert_same_curves(finish(tmp_path), uninterrupted)


@pytest.mark.slow
def test_fifty_kills(tmp_path):
    kill_repeatedly(tmp_path / "killed", 50, 200_000)
    assert_same_curves(*(finish(tmp_path / name, 200_000) for name in ("killed", "whole")))


def test_signals_save_and_a_second_process_is_refused(uninterrupted, tmp_path):
    for number in (signal.SIGTERM, signal.SIGINT):
        before, process = saved(tmp_path), command(*flags(tmp_path, "--checkpoint-seconds", 0))
        wait_for(lambda before=before: saved(tmp_path) > before, process)
        if number == signal.SIGTERM:
            process.send_signal(signal.SIGSTOP)  # so that it outlives the two commands
            second, status = command(*flags(tmp_path)), command("status", tmp_path)
            assert "another process" in second.communicate()[1] and second.returncode == 2
            assert "2 running" in status.communicate()[0]
            process.send_signal(signal.SIGCONT)
        process.send_signal(number)
        said = process.communicate()[1]
        assert process.returncode == 1
        assert f"Stopped by {number.name}" in said and "Traceback" not in said
    assert "2 stopped" in command("status", tmp_path).communicate()[0]
    assert_same_curves(finish(tmp_path), uninterrupted)


def test_a_full_disk_keeps_the_last_good_state(uninterrupted, tmp_path):
    finish(tmp_path / "before", steps=1000)
    (tmp_path / "disk").mkdir()
    private = ["unshare", "--mount", "--map-root-user"]
    mount = f"mount -t tmpfs -o size=1m tmpfs {tmp_path}/disk"
    if not shutil.which("unshare") or subprocess.run([*private, "sh", "-c", mount]).returncode:
        pytest.skip("needs a private mount for a small disk")
    # Room for the rows, and not for another checkpoint.
    script = f"""{mount}; cp -r before disk/sweep
        head -c 24000 /dev/zero > disk/spare; cat /dev/zero > disk/filler; rm disk/spare
        "$@"; echo "status $?"; cp -r disk/sweep after"""
    arguments = [sys.executable, "-m", "jaxrl", *map(str, flags("disk/sweep"))]
    outcome = subprocess.run(
        [*private, "sh", "-c", script, "sh", *arguments],
        cwd=tmp_path,
        env=os.environ | {"LC_ALL": "C"},
        capture_output=True,
        text=True,
    )
    assert "status 1" in outcome.stdout
    assert "disk is full" in outcome.stderr and "Traceback" not in outcome.stderr
    assert saved(tmp_path / "after") == 1000
    assert_same_curves(finish(tmp_path / "after"), uninterrupted)
