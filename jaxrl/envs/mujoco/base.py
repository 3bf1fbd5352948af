"""What every MuJoCo environment has: a model, spaces, a step length and pictures."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import mujoco
import numpy as np
from gymnax.environments import environment, spaces

from jaxrl.envs.mujoco import rendering


class MujocoEnv(environment.Environment):
    # The fields of a state, named as in `mujoco.MjData`, that place everything in the scene.
    pose_fields: tuple[str, ...] = ("qpos",)

    def __init__(self, mj_model: mujoco.MjModel, dt: float, observation_size: int) -> None:
        self.mj_model = mj_model
        self.dt = dt
        self.observation_size = observation_size

    @property
    def num_actions(self) -> int:
        return self.mj_model.nu

    def action_space(self, params: Any = None) -> spaces.Box:
        low, high = self.mj_model.actuator_ctrlrange.astype(np.float32).T
        return spaces.Box(low, high, (self.num_actions,), np.float32)

    def observation_space(self, params: Any = None) -> spaces.Box:
        return spaces.Box(-np.inf, np.inf, (self.observation_size,), np.float32)

    def frames(self, states: Sequence[Any], params: Any = None) -> list[np.ndarray]:
        """One height × width × 3 `uint8` picture for each unbatched state."""
        poses = [{name: getattr(state, name) for name in self.pose_fields} for state in states]
        return rendering.render(self.mj_model, jax.device_get(poses))


@contextlib.contextmanager
def no_mujoco_warnings() -> Iterator[None]:
    """Both cheetahs use a deprecated attribute, which MuJoCo reports on screen and in a file."""
    handler = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda message: None)
    try:
        yield
    finally:
        mujoco.set_mju_user_warning(handler)
