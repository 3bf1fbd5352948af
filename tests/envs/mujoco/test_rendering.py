import ctypes.util

import jax
import numpy as np
import pytest

from jaxrl.envs.mujoco import make
from jaxrl.errors import InputError

pytest.importorskip("mujoco.mjx")

needs_osmesa = pytest.mark.skipif(not ctypes.util.find_library("OSMesa"), reason="needs OSMesa")


def start(env_id):
    env, params = make(env_id)
    return env, env.reset(jax.random.key(0), params)[1], params


@needs_osmesa
def test_frames_show_the_states():
    env, state, params = start("Hopper-v5")
    bent = state.replace(qpos=state.qpos.at[3].set(-1))
    first, second, third = env.frames([state, bent, state], params)
    assert first.shape == (240, 320, 3) and first.dtype == np.uint8
    assert (first != second).any() and (first == third).all()


@needs_osmesa
@pytest.mark.slow
def test_frames_show_playgrounds_target():
    pytest.importorskip("mujoco_playground")
    env, state, params = start("ReacherEasy")
    first, second = env.frames([state, state.replace(mocap_pos=-state.mocap_pos)], params)
    assert (first != second).any()


@pytest.mark.parametrize("working", [pytest.param(True, marks=needs_osmesa), False])
def test_without_egl_osmesa_draws_or_is_asked_for(monkeypatch, tmp_path, working):
    # The drawing processes import this first. It hides the libraries as if not installed.
    hidden = ["mujoco.egl", "mujoco.glfw"] + ([] if working else ["mujoco.osmesa"])
    hide = f"import sys; sys.modules.update(dict.fromkeys({hidden}))"
    (tmp_path / "sitecustomize.py").write_text(hide)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.delenv("MUJOCO_GL", raising=False)
    env, state, params = start("Hopper-v5")
    if working:
        assert env.frames([state], params)[0].any()
    else:
        with pytest.raises(InputError, match=r"apt install libosmesa6.*egl: .*osmesa: "):
            env.frames([state], params)
