"""Gymnasium's v5 tasks without contacts: the two inverted pendulums and Reacher."""

import jax
import jax.numpy as jnp
from flax import struct
from mujoco import mjx

from jaxrl.envs.mujoco.task import Params, State, Task, symmetric_uniform


@struct.dataclass
class PendulumParams(Params):
    reset_noise_scale: float = 0.01


class InvertedPendulum(Task):
    xml = "inverted_pendulum.xml"
    frame_skip = 2
    defaults = PendulumParams()

    def observation(self, data: mjx.Data) -> jax.Array:
        return jnp.concatenate([data.qpos, data.qvel])

    def judge(
        self, before: State, data: mjx.Data, params: PendulumParams
    ) -> tuple[jax.Array, jax.Array]:
        upright = jnp.isfinite(self.observation(data)).all() & (jnp.abs(data.qpos[1]) <= 0.2)
        return upright.astype(data.qpos.dtype), ~upright


@struct.dataclass
class DoublePendulumParams(Params):
    reset_noise_scale: float = 0.1
    healthy_reward: float = 10.0


class InvertedDoublePendulum(Task):
    xml = "inverted_double_pendulum.xml"
    frame_skip = 5
    defaults = DoublePendulumParams()
    normal_start_velocity = True
    scene_size = 2.6

    def observation(self, data: mjx.Data) -> jax.Array:
        cart, angles = data.qpos[:1], data.qpos[1:]
        clipped = jnp.clip(jnp.append(data.qvel, data.qfrc_constraint[0]), -10, 10)
        return jnp.concatenate([cart, jnp.sin(angles), jnp.cos(angles), clipped])

    def judge(
        self, before: State, data: mjx.Data, params: DoublePendulumParams
    ) -> tuple[jax.Array, jax.Array]:
        tip_x, _, tip_height = data.site_xpos[0]
        upright = tip_height > 1
        distance_cost = 0.01 * tip_x**2 + (tip_height - 2) ** 2
        velocity_cost = 1e-3 * data.qvel[1] ** 2 + 5e-3 * data.qvel[2] ** 2
        return params.healthy_reward * upright - distance_cost - velocity_cost, ~upright


@struct.dataclass
class ReacherParams(Params):
    max_steps_in_episode: int = 50
    reward_dist_weight: float = 1.0
    reward_control_weight: float = 1.0


class Reacher(Task):
    """`qpos` holds the arm's two angles, then the target's position."""

    xml = "reacher.xml"
    frame_skip = 2
    defaults = ReacherParams()
    scene_size = 0.6
    # Rows of `xpos`.
    FINGERTIP, TARGET = 3, 4

    def start(self, key: jax.Array, params: ReacherParams) -> mjx.Data:
        angle_key, velocity_key, target_key = jax.random.split(key, 3)
        angles = 0.1 * symmetric_uniform(angle_key, (2,))
        # Uniform over a disc, which Gymnasium gets by rejection.
        area, turn = jax.random.uniform(target_key, (2,))
        target = 0.2 * jnp.sqrt(area) * _heading(2 * jnp.pi * turn)
        # The observation needs the fingertip's position, and two links need no physics pass.
        link_lengths = self.mj_model.body_pos[2:4, 0]
        fingertip = jnp.sum(_heading(jnp.cumsum(angles)) * link_lengths, axis=1)
        xpos = self.blank.xpos.at[self.FINGERTIP, :2].set(fingertip)
        return self.blank.replace(
            qpos=jnp.concatenate([angles, target]),
            qvel=self.blank.qvel.at[:2].set(0.005 * symmetric_uniform(velocity_key, (2,))),
            xpos=xpos.at[self.TARGET, :2].set(target),
        )

    def observation(self, data: mjx.Data) -> jax.Array:
        angles, target = data.qpos[:2], data.qpos[2:]
        gap = self._gap(data)[:2]
        return jnp.concatenate([jnp.cos(angles), jnp.sin(angles), target, data.qvel[:2], gap])

    def judge(
        self, before: State, data: mjx.Data, params: ReacherParams
    ) -> tuple[jax.Array, jax.Array]:
        distance_cost = params.reward_dist_weight * jnp.linalg.norm(self._gap(data))
        control_cost = params.reward_control_weight * jnp.sum(data.ctrl**2)
        return -distance_cost - control_cost, jnp.array(False)

    def _gap(self, data: mjx.Data) -> jax.Array:
        return data.xpos[self.FINGERTIP] - data.xpos[self.TARGET]


def _heading(angle: jax.Array) -> jax.Array:
    return jnp.stack([jnp.cos(angle), jnp.sin(angle)])


TASKS: dict[str, type[Task]] = {
    "InvertedPendulum-v5": InvertedPendulum,
    "InvertedDoublePendulum-v5": InvertedDoublePendulum,
    "Reacher-v5": Reacher,
}
