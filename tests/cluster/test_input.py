"""Bad input that is refused before Slurm or a second process is needed."""

import json
import threading

import pytest
from cluster.harness import arguments
from flax import struct

import jaxrl
from jaxrl.cli.main import run
from jaxrl.errors import InputError
from jaxrl.storage.folder import Folder
from jaxrl.sweeps import jobs, worker

TWO = ("--distributed", "--processes=2")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--partition=gpu"], "--partition needs --slurm"),
        (["--processes=2"], "--processes needs --distributed"),
        (["--slurm", "--jobs=0"], "jobs must be in"),
        (["--slurm", "--time=soon"], "time must be minutes"),
        (["--slurm", "--time=2"], "at least 5 minutes"),
        (["--slurm", "--partition=a\nreboot"], "not an option of sbatch"),
        (["--slurm", "--sbatch", "array=1-5"], "set by jaxrl"),
        (["--slurm", *TWO], "does not go with --slurm"),
        (TWO, "give all of --coordinator"),
        ([*TWO, "--process-id=0", "--coordinator=127.0.0.1"], "HOST:PORT"),
        ([*TWO, "--process-id=2", "--coordinator=127.0.0.1:24000"], "process-id must be in"),
    ],
)
def test_bad_flags_are_named(tmp_path, capsys, flags, cause):
    assert run(arguments(tmp_path / "out", *flags)) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("folder", "placement", "cause"),
    [
        ("out", {"slurm": jaxrl.Slurm()}, "sbatch is not on the PATH"),
        ("100%", {"slurm": jaxrl.Slurm()}, "a path without %"),
        (None, {"slurm": jaxrl.Slurm()}, "give out"),
        ("out", {"slurm": True}, "must be a jaxrl.Slurm"),
        ("out", {"slurm": jaxrl.Slurm(), "callback": print}, "callback"),
        ("out", {"distributed": True}, "call jax.distributed.initialize"),
    ],
)
def test_bad_calls_are_named(tmp_path, monkeypatch, folder, placement, cause):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match=cause):
        jaxrl.sweep("td3", "Pendulum-v1", out=folder and tmp_path / folder, **placement)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("time", "minutes"), [("90", 90), ("1:30:01", 91), ("2-01:00:00", 2940)])
def test_times_are_read_as_slurm_reads_them(time, minutes):
    assert jaxrl.Slurm(time=time).time == minutes


def test_what_cannot_travel_is_named():
    pytest.importorskip("cloudpickle")

    @struct.dataclass
    class Mine(jaxrl.TD3):
        pass

    with pytest.raises(InputError, match="cannot import Mine"):
        worker.pack(Mine())
    with pytest.raises(InputError, match="cannot be sent to a job"):
        worker.pack(threading.Lock())


def test_a_folder_cannot_choose_what_is_run_or_read(tmp_path):
    (tmp_path / "slurm").mkdir()
    record = [{"name": "../..", "index": 0, "parts": [0]}]
    (tmp_path / "slurm" / "jobs.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match="damaged"):
        jobs.read(Folder(tmp_path))
