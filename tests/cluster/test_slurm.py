"""Sweeps on a real Slurm, whose one node has room for two jobs."""

import os
import subprocess
import sys

import pytest
from cluster import harness
from cluster.harness import arguments, assert_same, curves, saved, slurm, states, training, until

import jaxrl
from jaxrl.cli.main import run
from jaxrl.envs import registry
from jaxrl.errors import InputError

# Its import resets logging, which inside a test would close pytest's captured stream.
pytest.importorskip("submitit")
pytestmark = pytest.mark.cluster
TWO_JOBS = ("--slurm", "--jobs=2", "--partition=main", "--time=0:30:00")


@pytest.fixture(autouse=True)
def empty_queue(private_cluster):
    yield
    slurm("scancel", "--user=root")
    until(lambda: not queue())


def queue():
    return sorted(slurm("squeue", "--noheader", "--array", "--format=%i"))


def test_a_sweep_survives_its_time_limit_and_scancel(tmp_path, brake, local, capsys):
    out = tmp_path / """it's a "sweep" $(touch x); #1"""
    # JAX would fail at once on this login node if it went for the accelerator.
    submit = arguments(out, *TWO_JOBS, "--detach", "--setup", "export JAX_PLATFORMS=cpu")
    subprocess.run(
        [*harness.JAXRL, *submit], env=os.environ | {"JAX_PLATFORMS": "cuda"}, check=True
    )
    first, second = queue()
    until(lambda: training(out))

    assert run(arguments(out, *TWO_JOBS, "--detach")) == 0
    assert "0 submitted, and 2 in the queue" in capsys.readouterr().err
    assert run(arguments(out)) == 2
    assert "Slurm jobs are working" in capsys.readouterr().err
    assert run(arguments(out, *TWO_JOBS, steps=800)) == 2
    assert "steps cannot change" in capsys.readouterr().err
    assert queue() == [first, second]

    slurm("scancel", "--signal=USR2", first)  # what the script has Slurm send near the limit
    slurm("scancel", second)
    until(lambda: queue() == [first] and "Restarts=1" in slurm("scontrol", "show", "job", first))
    assert states(out)[1] == "stopped"
    assert all(0 < saved(out, part) < 600 for part in (0, 1))
    (script,) = out.glob("slurm/*/*_submission.sh")
    assert "--signal=USR2@120" in script.read_text()

    assert run(arguments(out, *TWO_JOBS, "--detach")) == 0
    assert "1 submitted, and 1 in the queue" in capsys.readouterr().err
    brake.unlink()
    until(lambda: not queue())
    assert_same(curves(out), local)  # which the last job has gathered

    assert run(arguments(out, *TWO_JOBS)) == 0
    assert "0 submitted" in capsys.readouterr().err
    assert (out / "curves.png").exists()


def test_preempted_and_killed_jobs_are_finished_on_a_laptop(tmp_path, brake, local, capsys):
    out = tmp_path / "out"
    assert run(arguments(out, *TWO_JOBS, "--detach")) == 0
    first, second = queue()
    until(lambda: training(out))

    slurm("scancel", "--signal=USR1", second)  # fatal at once; for KILL, Slurm sends TERM first
    until(lambda: queue() == [first])
    slurm("sbatch", "--partition=urgent", "--exclusive", "--output=/dev/null", "--wrap=sleep 600")
    until(lambda: states(out) == ["queued", "failed"])
    assert saved(out, 0) > 0 == saved(out, 1)
    assert run(["status", str(out)]) == 0
    shown = capsys.readouterr().out
    assert "The job with part 1 failed" in shown
    assert f"job_id={second}" in shown

    slurm("scancel", "--user=root")
    until(lambda: not queue())
    brake.unlink()
    laptop = out.rename(tmp_path / "laptop")
    assert run(arguments(laptop)) == 0
    assert_same(curves(laptop), local)


def test_a_local_sweep_is_extended_on_slurm_from_python(tmp_path, local):
    label = """it's "td3"; $(touch x)"""
    given = {"agents": {label: "td3"}, "envs": {"a 'rod'": registry.make("Pendulum-v1")}}
    given |= harness.SWEEP | {"grid": harness.SETTINGS, "out": tmp_path}
    jaxrl.sweep(**given | {"seeds": 2, "steps": 400})
    results = jaxrl.sweep(**given, slurm=jaxrl.Slurm(cpus=2, memory="1G"))

    assert set(results.curves["agent"]) == {label}
    labels = ["agent", "env"]
    assert_same(curves(tmp_path).drop(columns=labels), local.drop(columns=labels))
    assert results.run(seed=2).step == 600


@pytest.mark.parametrize("by_name", [True, False])
def test_a_module_that_the_job_lacks_is_named(tmp_path, monkeypatch, by_name):
    name = f"login_only_{by_name}"
    module = tmp_path / f"{name}.py"
    module.write_text("import jaxrl\ndef agent(): return jaxrl.TD3()\ndef probe(*_): return {}")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    used = {"agents": f"{name}:agent"} if by_name else {"probe": __import__(name).probe}
    given = {"agents": "td3", "envs": "Pendulum-v1", "grid": harness.SETTINGS} | used
    out = tmp_path / "out"
    with pytest.raises(InputError, match=f"in a Slurm job: cannot import .*'{name}'"):
        jaxrl.sweep(**given, steps=600, out=out, slurm=jaxrl.Slurm(setup=f"rm {module}"))
    assert states(out) == ["failed"]


def test_a_gpu_that_jax_cannot_use_is_not_wasted(tmp_path, capsys):
    flags = ("--slurm", "--gpus=1", "--setup", "export JAX_PLATFORMS=cpu")
    assert run(arguments(tmp_path, *flags)) == 2
    assert "JAX finds only the CPU" in capsys.readouterr().err


def test_a_job_that_fails_before_python_shows_its_log(tmp_path, capsys):
    assert run(arguments(tmp_path, "--slurm", "--setup", "echo no such module; exit 3")) == 1
    assert "no such module" in capsys.readouterr().err


def test_an_unknown_partition_changes_nothing(tmp_path, capsys):
    wrong = ("--slurm", "--partition=nowhere")
    assert run(arguments(tmp_path, *wrong)) == 2
    assert "invalid partition specified: nowhere" in capsys.readouterr().err
    assert run(arguments(tmp_path, seeds=1)) == 0
    before = (tmp_path / "sweep.json").read_text()
    assert run(arguments(tmp_path, *wrong, steps=800)) == 2
    assert (tmp_path / "sweep.json").read_text() == before
    assert states(tmp_path) == ["finished"]
