"""Two `jax.distributed` processes on loopback."""

import itertools
import os
import subprocess

import pytest
from cluster import harness
from cluster.harness import arguments, assert_same, curves, saved, states, training, until

import jaxrl

pytestmark = pytest.mark.cluster
PORTS = itertools.count(24000)  # free, since the network namespace is ours


@pytest.fixture
def start(brake):
    started = []

    def both(*commands):
        address = f"127.0.0.1:{next(PORTS)}"
        flags = ["--distributed", f"--coordinator={address}", "--processes=2"]
        for index, command in enumerate(commands):
            process = subprocess.Popen(
                [*harness.JAXRL, *command, *flags, f"--process-id={index}"],
                env=os.environ | {"JAX_COORDINATOR_BIND_ADDRESS": address},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            started.append(process)
        return started[-2:]

    yield both
    for process in started:
        process.kill()
        process.communicate()


def endings(processes):
    outputs = [process.communicate(timeout=120)[0] for process in processes]
    print(*outputs)
    return [process.returncode for process in processes], outputs


def test_a_stopped_and_then_killed_sweep_ends_as_a_local_one(tmp_path, start, brake, local):
    out = tmp_path / "out"
    command = arguments(out, "--checkpoint-seconds=1")
    processes = start(command, command)
    until(lambda: training(out))
    for process in processes:
        process.terminate()
    codes, outputs = endings(processes)
    assert codes == [1, 1]
    assert all("Stopped by SIGTERM, and saved" in output for output in outputs)

    before = saved(out, 1)
    processes = start(command, command)
    until(lambda: saved(out, 1) > before > 0)
    processes[0].kill()  # JAX then ends the other, which has lost its coordinator
    assert 0 not in endings(processes)[0]
    assert states(out) == ["stopped", "stopped"]

    brake.unlink()
    codes, outputs = endings(start(command, command))
    assert codes == [0, 0]
    assert ["curves.png" in output for output in outputs] == [True, False]
    assert_same(curves(out), local)
    assert jaxrl.load(out).run(seed=2).step == 600  # which process 1 has saved


def test_a_folder_that_is_not_shared_stops_every_process(tmp_path, start):
    codes, outputs = endings(start(arguments(tmp_path / "a"), arguments(tmp_path / "b")))
    assert codes == [2, 2]
    assert all("a disk that all processes share" in output for output in outputs)
