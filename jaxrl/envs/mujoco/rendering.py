"""Pictures of a MuJoCo model, from whichever OpenGL backend works on this machine.

A process can load only one backend, and a broken one may crash it. So each is tried in a
process of its own, which runs `draw.py`.
"""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import mujoco
import numpy as np

from jaxrl.errors import InputError

HEIGHT, WIDTH = 240, 320


def render(model: mujoco.MjModel, poses: Sequence[Mapping[str, np.ndarray]]) -> list[np.ndarray]:
    """One picture for each pose, which maps fields of `mujoco.MjData` to their values."""
    job = pickle.dumps((model, poses, HEIGHT, WIDTH))
    failures = []
    with tempfile.TemporaryDirectory() as folder:
        pictures = Path(folder) / "pictures.npy"
        # -P keeps this package's modules off the child's import path.
        command = [sys.executable, "-P", str(Path(__file__).with_name("draw.py")), str(pictures)]
        for backend in _backends():
            environ = {**os.environ, "MUJOCO_GL": backend}
            child = subprocess.run(command, input=job, env=environ, capture_output=True)
            if child.returncode == 0:
                return list(np.load(pictures))
            said = child.stderr.decode(errors="replace").strip().splitlines()
            failures.append(f"{backend}: {said[-1] if said else f'exit {child.returncode}'}")
    advice = "Install OSMesa or EGL (on Debian and Ubuntu: apt install libosmesa6, or libegl1)"
    if os.environ.get("MUJOCO_GL"):
        advice += ", or unset MUJOCO_GL to try every backend"
    raise InputError(
        f"MuJoCo found no working graphics library. {advice}. Tried {'; '.join(failures)}"
    )


def _backends() -> list[str]:
    if chosen := os.environ.get("MUJOCO_GL"):
        return [chosen]
    # Elsewhere MuJoCo's default, which "on" selects, uses the system's own OpenGL.
    return ["egl", "osmesa", "glfw"] if sys.platform == "linux" else ["on"]
