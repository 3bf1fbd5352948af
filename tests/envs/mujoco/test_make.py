import subprocess
import sys

import pytest

from jaxrl.envs import mujoco
from jaxrl.errors import InputError


@pytest.mark.parametrize(
    ("env_id", "module", "extra"),
    [("Ant-v5", "mujoco.mjx", "mujoco"), ("CheetahRun", "mujoco_playground", "playground")],
)
def test_a_missing_extra_is_named(monkeypatch, env_id, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf'pip install "\.\[{extra}\]"'):
        mujoco.make.__wrapped__(env_id)


def test_an_unknown_id_gets_a_suggestion():
    with pytest.raises(InputError, match="did you mean 'HalfCheetah-v5'"):
        mujoco.make("HalfCheetah-v4")


@pytest.mark.parametrize(
    ("env_id", "module"),
    [
        ("HalfCheetah-v5", "mujoco.mjx"),
        pytest.param("CheetahRun", "mujoco_playground", marks=pytest.mark.slow),
    ],
)
def test_making_a_task_is_lazy_and_silent_and_leaves_no_file(tmp_path, env_id, module):
    pytest.importorskip(module)
    script = f"""
import sys
sys.modules["warp"] = None  # The mujoco extra does not install it.
from jaxrl.envs.mujoco import make
assert "mujoco" not in sys.modules
make("{env_id}")
"""
    child = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (child.returncode, child.stdout, child.stderr) == (0, b"", b"")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_an_unusable_graphics_setting_is_named(monkeypatch):
    pytest.importorskip("mujoco.mjx")
    monkeypatch.setenv("MUJOCO_GL", "vulkan")
    script = "from jaxrl.envs.mujoco import make; make('Hopper-v5')"
    child = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "InputError: MuJoCo could not start with MUJOCO_GL=vulkan" in child.stderr
