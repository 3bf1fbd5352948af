"""Gymnasium's v5 tasks that reward running: HalfCheetah, Hopper, Walker2d and Ant."""

from typing import Any

import jax
import jax.numpy as jnp
from flax import struct
from mujoco import mjx

from jaxrl.envs.mujoco.task import Params, State, Task


@struct.dataclass
class RunnerParams(Params):
    reset_noise_scale: float = 0.1
    forward_reward_weight: float = 1.0
    ctrl_cost_weight: float = 0.1


class Runner(Task):
    """A body that is paid for its speed along x and charged for its torques."""

    floor_coordinates = 1
    max_observed_speed = jnp.inf

    def observation(self, data: mjx.Data) -> jax.Array:
        qvel = jnp.clip(data.qvel, -self.max_observed_speed, self.max_observed_speed)
        return jnp.concatenate([data.qpos[self.floor_coordinates :], qvel])

    def progress(self, before: Any, data: mjx.Data) -> jax.Array:
        """Metres gained in this step, which began at x = 0."""
        return data.qpos[0]

    def running_reward(self, before: State, data: mjx.Data, params: RunnerParams) -> jax.Array:
        forward_reward = params.forward_reward_weight * self.progress(before, data) / self.dt
        return forward_reward - params.ctrl_cost_weight * jnp.sum(data.ctrl**2)


class HalfCheetah(Runner):
    xml = "half_cheetah.xml"
    frame_skip = 5
    defaults = RunnerParams()
    normal_start_velocity = True

    def judge(
        self, before: State, data: mjx.Data, params: RunnerParams
    ) -> tuple[jax.Array, jax.Array]:
        return self.running_reward(before, data, params), jnp.array(False)


@struct.dataclass
class WalkerParams(RunnerParams):
    reset_noise_scale: float = 0.005
    ctrl_cost_weight: float = 1e-3
    healthy_reward: float = 1.0


class Walker(Runner):
    """A runner that can fall. It is paid for each step that it stays healthy, and ends if not."""

    def healthy(self, data: mjx.Data) -> jax.Array:
        raise NotImplementedError

    def judge(self, before: State, data: mjx.Data, params: Any) -> tuple[jax.Array, jax.Array]:
        healthy = self.healthy(data)
        return self.running_reward(before, data, params) + params.healthy_reward * healthy, ~healthy


class Walker2d(Walker):
    xml = "walker2d_v5.xml"
    frame_skip = 4
    defaults = WalkerParams()
    max_observed_speed = 10.0

    def healthy(self, data: mjx.Data) -> jax.Array:
        height, pitch = data.qpos[1:3]
        return (height > 0.8) & (height < 2) & (jnp.abs(pitch) < 1)


class Hopper(Walker2d):
    """One leg instead of two, and less room to lean."""

    xml = "hopper.xml"

    def healthy(self, data: mjx.Data) -> jax.Array:
        height, pitch = data.qpos[1:3]
        bounded = jnp.abs(jnp.concatenate([data.qpos[2:], data.qvel])) < 100
        return (height > 0.7) & (jnp.abs(pitch) < 0.2) & bounded.all()


@struct.dataclass
class AntParams(WalkerParams):
    reset_noise_scale: float = 0.1
    ctrl_cost_weight: float = 0.5
    contact_cost_weight: float = 5e-4


class AntState(State):
    # Gymnasium measures progress by the torso's `xpos`, which MuJoCo leaves as it was in the
    # last Runge-Kutta pass. This is how far that x is ahead of the one in `qpos`.
    torso_lead: jax.Array


class Ant(Walker):
    xml = "ant.xml"
    frame_skip = 5
    defaults = AntParams()
    normal_start_velocity = True
    floor_coordinates = 2
    # A row of `xpos`.
    TORSO = 1

    def start(self, key: jax.Array, params: AntParams) -> mjx.Data:
        data = super().start(key, params)
        return data.replace(xpos=data.xpos.at[self.TORSO].set(data.qpos[:3]))

    def remember(self, data: mjx.Data, time: jax.Array) -> AntState:
        return AntState(data.qpos, data.qvel, time, data.xpos[self.TORSO, 0] - data.qpos[0])

    def simulate(self, data: mjx.Data) -> mjx.Data:
        # Sums the contact forces on each body into `cfrc_ext`.
        return mjx.rne_postconstraint(self.model, super().simulate(data))

    def observation(self, data: mjx.Data) -> jax.Array:
        return jnp.concatenate([super().observation(data), self._contact_forces(data)])

    def progress(self, before: AntState, data: mjx.Data) -> jax.Array:
        return data.xpos[self.TORSO, 0] - before.torso_lead

    def running_reward(self, before: State, data: mjx.Data, params: Any) -> jax.Array:
        contact_cost = params.contact_cost_weight * jnp.sum(self._contact_forces(data) ** 2)
        return super().running_reward(before, data, params) - contact_cost

    def healthy(self, data: mjx.Data) -> jax.Array:
        finite = jnp.isfinite(jnp.concatenate([data.qpos, data.qvel])).all()
        return finite & (data.qpos[2] >= 0.2) & (data.qpos[2] <= 1)

    def _contact_forces(self, data: mjx.Data) -> jax.Array:
        """The torque and force on each body but the world, clipped."""
        return jnp.clip(data._impl.cfrc_ext[1:], -1, 1).ravel()


TASKS: dict[str, type[Task]] = {
    "HalfCheetah-v5": HalfCheetah,
    "Hopper-v5": Hopper,
    "Walker2d-v5": Walker2d,
    "Ant-v5": Ant,
}
