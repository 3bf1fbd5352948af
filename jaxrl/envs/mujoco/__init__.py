"""MuJoCo tasks as gymnax environments. Nothing heavy is imported until one is made."""

import contextlib
import functools
import importlib
import io
import os
import warnings
from typing import Any

from jaxrl.errors import InputError, unknown

GYMNASIUM_IDS = (
    "InvertedPendulum-v5",
    "InvertedDoublePendulum-v5",
    "Reacher-v5",
    "HalfCheetah-v5",
    "Hopper-v5",
    "Walker2d-v5",
    "Ant-v5",
)

PLAYGROUND_IDS = (
    "AcrobotSwingup",
    "AcrobotSwingupSparse",
    "BallInCup",
    "CartpoleBalance",
    "CartpoleBalanceSparse",
    "CartpoleSwingup",
    "CartpoleSwingupSparse",
    "CheetahRun",
    "FingerSpin",
    "FingerTurnEasy",
    "FingerTurnHard",
    "FishSwim",
    "HopperHop",
    "HopperStand",
    "HumanoidRun",
    "HumanoidStand",
    "HumanoidWalk",
    "PendulumSwingup",
    "PointMass",
    "ReacherEasy",
    "ReacherHard",
    "SwimmerSwimmer6",
    "WalkerRun",
    "WalkerStand",
    "WalkerWalk",
)


# JAX keys a method's traces on the environment object, so one object per id traces once.
@functools.cache
def make(env_id: str) -> tuple[Any, Any]:
    """The environment with this id and its default parameters, like `gymnax.make`."""
    env: Any
    if env_id in GYMNASIUM_IDS:
        _require("mujoco.mjx", "mujoco", env_id)
        from jaxrl.envs.mujoco import locomotion, small_tasks

        env = (small_tasks.TASKS | locomotion.TASKS)[env_id]()
    elif env_id in PLAYGROUND_IDS:
        _require("mujoco_playground", "playground", env_id)
        from jaxrl.envs.mujoco.playground import Playground

        env = Playground(env_id)
    else:
        raise unknown("MuJoCo task", env_id, GYMNASIUM_IDS + PLAYGROUND_IDS)
    return env, env.default_params


def _require(module: str, extra: str, env_id: str) -> None:
    """Import `module` quietly, or say which extra brings it."""
    try:
        # MJX prints a complaint when Warp, a backend that we do not use, is absent.
        with contextlib.redirect_stdout(io.StringIO()):
            importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"{env_id} needs the {extra} extra ({error}). "
            f'In your clone of jaxrl, run: pip install ".[{extra}]"'
        ) from error
    except (AttributeError, OSError, RuntimeError) as error:
        # Importing MuJoCo loads the graphics library that MUJOCO_GL names, and fails with it.
        if not (backend := os.environ.get("MUJOCO_GL")):
            raise
        raise InputError(
            f"MuJoCo could not start with MUJOCO_GL={backend} ({error}). "
            "Install that graphics library, or unset MUJOCO_GL"
        ) from error
    # NumPy warns about an index array inside MJX, which no user can act on.
    warnings.filterwarnings("ignore", "np.append converted", FutureWarning, r"mujoco\.mjx")
