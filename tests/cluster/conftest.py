import os

import pytest
from cluster import harness

from jaxrl.cli.main import run


@pytest.fixture(scope="session")
def private_cluster():
    # These tests cancel every job that they see.
    if "JAXRL_TEST_CLUSTER" not in os.environ:
        pytest.skip("needs the private cluster of .ci/slurm")


@pytest.fixture(scope="session")
def local(private_cluster, tmp_path_factory):
    """The curves of the shared sweep, trained here in one go."""
    out = tmp_path_factory.mktemp("local")
    assert run(harness.arguments(out)) == 0
    return harness.curves(out)


@pytest.fixture
def brake(local, tmp_path, monkeypatch):
    file = tmp_path / "brake"
    file.touch()
    monkeypatch.setenv("BRAKE", str(file))
    return file
