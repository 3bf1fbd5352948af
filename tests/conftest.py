import os
import tempfile
from pathlib import Path

import hypothesis
import pytest

hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("quick")


def pytest_configure(config):
    # One cache of compiled programs for all workers and subprocesses, and not the user's own.
    if not hasattr(config, "workerinput"):
        cache = tempfile.TemporaryDirectory(prefix="jaxrl-tests-")
        config.add_cleanup(cache.cleanup)
        os.environ["XDG_CACHE_HOME"] = os.environ.get("JAXRL_TEST_CACHE", cache.name)
    # Subprocesses find the tests' own agents and environments as module:attribute.
    here = [str(Path(__file__).parent), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, here))


@pytest.fixture
def no_compiling(monkeypatch):
    """Fail if a sweep gets as far as compiling."""
    from jaxrl.sweeps.program import Program

    monkeypatch.setattr(Program, "compile", lambda *_: pytest.fail("it compiled"))
