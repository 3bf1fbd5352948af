"""What Gymnasium's tasks share: loading a model, the state, and starting and stepping it."""

from importlib import resources
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import mujoco
from flax import struct
from mujoco import mjx

from jaxrl.envs.mujoco import physics
from jaxrl.envs.mujoco.base import MujocoEnv, no_mujoco_warnings


class State(struct.PyTreeNode):
    qpos: jax.Array
    qvel: jax.Array
    time: jax.Array


@struct.dataclass
class Params:
    max_steps_in_episode: int = 1000


class Task(MujocoEnv):
    """A Gymnasium task. A subclass sets the attributes below and writes `observation` and `judge`.

    gymnax draws a start at every step, in case the episode ends, so a start involves no physics.
    """

    xml: ClassVar[str]
    frame_skip: ClassVar[int]
    defaults: ClassVar[Params]
    # Whether the starting velocities are normally distributed, rather than uniformly.
    normal_start_velocity: ClassVar[bool] = False
    # How many leading entries of `qpos` say where on the floor the body is.
    floor_coordinates: ClassVar[int] = 0
    # For a model without a camera: the size in metres of the scene around the origin to show.
    scene_size: ClassVar[float | None] = None

    def __init__(self) -> None:
        # By path, since importing `gymnasium.envs.mujoco` needs its rendering dependencies.
        path = resources.files("gymnasium") / "envs" / "mujoco" / "assets" / self.xml
        with no_mujoco_warnings():
            mj_model = mujoco.MjModel.from_xml_string(path.read_text())
        self.model = mjx.put_model(mj_model, impl="jax")
        if self.scene_size:
            mj_model.stat.center, mj_model.stat.extent = (0, 0, 0), self.scene_size
        # Zero for every force, which is what Gymnasium observes at the start of an episode.
        self.blank = mjx.make_data(mj_model, impl="jax")
        size = jax.eval_shape(self.observation, self.blank).size
        super().__init__(mj_model, float(mj_model.opt.timestep) * self.frame_skip, size)

    @property
    def default_params(self) -> Any:
        return self.defaults

    def observation(self, data: mjx.Data) -> jax.Array:
        raise NotImplementedError

    def judge(self, before: Any, data: mjx.Data, params: Any) -> tuple[jax.Array, jax.Array]:
        """The reward for getting from the state `before` to `data`, and whether that is the end."""
        raise NotImplementedError

    def start(self, key: jax.Array, params: Any) -> mjx.Data:
        position_key, velocity_key = jax.random.split(key)
        noise = jax.random.normal if self.normal_start_velocity else symmetric_uniform
        scale = params.reset_noise_scale
        return self.blank.replace(
            qpos=self.blank.qpos + scale * symmetric_uniform(position_key, (self.model.nq,)),
            qvel=scale * noise(velocity_key, (self.model.nv,)),
        )

    def remember(self, data: mjx.Data, time: jax.Array) -> State:
        """The little of `data` that the next step depends on."""
        return State(data.qpos, data.qvel, time)

    def simulate(self, data: mjx.Data) -> mjx.Data:
        return physics.advance(self.model, data, self.frame_skip)

    def reset_env(self, key: jax.Array, params: Any) -> tuple[jax.Array, State]:
        data = self.start(key, params)
        return self.observation(data), self.remember(data, jnp.zeros((), jnp.int32))

    def step_env(
        self, key: jax.Array, state: Any, action: Any, params: Any
    ) -> tuple[jax.Array, State, jax.Array, jax.Array, dict]:
        # The floor is the same everywhere, so each step starts over the origin. Hundreds of
        # metres out, float32 would blur the contacts and the distance covered.
        origin = jnp.where(jnp.arange(self.model.nq) < self.floor_coordinates, state.qpos, 0)
        ctrl = jnp.asarray(action, self.blank.ctrl.dtype)
        data = self.blank.replace(qpos=state.qpos - origin, qvel=state.qvel, ctrl=ctrl)
        data = self.simulate(data)
        reward, terminated = self.judge(state, data, params)
        state = self.remember(data, state.time + 1).replace(qpos=data.qpos + origin)
        return self.observation(data), state, reward, terminated, {}


def symmetric_uniform(key: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    return jax.random.uniform(key, shape, minval=-1, maxval=1)
