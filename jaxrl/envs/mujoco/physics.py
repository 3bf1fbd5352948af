"""`mj_step` for Gymnasium's models, assembled from MJX's stages.

It departs from `mjx.step` in three places: the friction of capsules on the floor points where
MuJoCo's does, the solver is the one in `solver.py`, and Runge-Kutta's four passes are a loop, so
that one is compiled. Models with tendons, equalities, joint friction or elliptic cones would
need more than is here.
"""

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco import mjx
from mujoco.mjx._src import math

from jaxrl.envs.mujoco import solver

# Classic Runge-Kutta: how far into the time step each pass looks, and its share of the result.
RK4_OFFSETS = np.array([0, 1 / 2, 1 / 2, 1], np.float32)
RK4_WEIGHTS = np.array([1 / 6, 1 / 3, 1 / 3, 1 / 6], np.float32)


def advance(model: mjx.Model, data: mjx.Data, steps: int) -> mjx.Data:
    """Take `steps` time steps.

    As in MuJoCo, only `qpos` and `qvel` end up current. Body positions and forces are those of
    the last forward pass, and Gymnasium's observations and rewards read them so.
    """
    step = _runge_kutta if model.opt.integrator == mjx.IntegratorType.RK4 else _euler
    # Accelerators default to fewer bits in matrix products than stiff contacts need.
    with jax.default_matmul_precision("highest"):
        return jax.lax.fori_loop(0, steps, lambda _, data: step(model, data), data)


def _euler(model: mjx.Model, data: mjx.Data) -> mjx.Data:
    return mjx.euler(model, _forward(model, data))


def _runge_kutta(model: mjx.Model, start: mjx.Data) -> mjx.Data:
    timestep = model.opt.timestep
    Carry = tuple[mjx.Data, jax.Array]

    def one_pass(carry: Carry, offset: jax.Array) -> tuple[Carry, jax.Array]:
        data, velocity = carry
        shift = offset * timestep * velocity
        qvel = start.qvel + offset * timestep * data.qacc
        data = _forward(model, data.replace(qpos=_move(model, start.qpos, shift), qvel=qvel))
        velocity = qvel
        if _floats(model):
            # Angular velocity is in the turned body's frame; the sum needs it in the start's.
            velocity = qvel.at[3:6].set(math.deriv_expmap(shift[3:6], qvel[3:6]))
        return (data, velocity), jnp.stack([velocity, data.qacc])

    (data, _), slopes = jax.lax.scan(one_pass, (start, start.qvel), jnp.asarray(RK4_OFFSETS))
    shift, speedup = timestep * jnp.tensordot(RK4_WEIGHTS, slopes, 1)
    return data.replace(qpos=_move(model, start.qpos, shift), qvel=start.qvel + speedup)


def _floats(model: mjx.Model) -> bool:
    """Whether the root is a free joint. All other joints are hinges and slides."""
    return model.jnt_type[0] == mjx.JointType.FREE


def _move(model: mjx.Model, qpos: jax.Array, shift: jax.Array) -> jax.Array:
    """`qpos` after moving by `shift`, a velocity times a time."""
    if not _floats(model):
        return qpos + shift
    orientation = math.quat_integrate(qpos[3:7], shift[3:6], 1.0)
    return jnp.concatenate([qpos[:3] + shift[:3], orientation, qpos[7:] + shift[6:]])


def _forward(model: mjx.Model, data: mjx.Data) -> mjx.Data:
    """Accelerations and constraint forces from positions, velocities and controls."""
    for stage in (
        mjx.kinematics,
        mjx.com_pos,
        mjx.crb,
        mjx.collision,
        _align_friction,
        mjx.make_constraint,
        mjx.transmission,
        mjx.fwd_velocity,
        mjx.fwd_actuation,
    ):
        data = stage(model, data)
    force = data.qfrc_passive - data.qfrc_bias + data.qfrc_actuator
    rows = data._impl
    problem = solver.Problem(rows.M, force, rows.efc_J, rows.efc_D, rows.efc_aref)
    qacc = solver.solve(problem, guess=data.qacc)
    row_forces = problem.row_forces(qacc)
    data = data.replace(qacc=qacc, qfrc_smooth=force, qfrc_constraint=row_forces @ rows.efc_J)
    return data.tree_replace({"_impl.efc_force": row_forces})


def _align_friction(model: mjx.Model, data: mjx.Data) -> mjx.Data:
    """Turn the friction pyramid of each capsule on the floor to the capsule's axis.

    MuJoCo always does. MJX uses the world's axes once a capsule is within 30° of upright, as
    Ant's shins often are, and a turned pyramid gives a sliding foot a different force.
    """
    # A body that moves in a vertical plane gets the same pyramid either way.
    if not _floats(model):
        return data
    contact = data._impl.contact
    normal, axis = contact.frame[:, 0], data.geom_xmat[contact.geom[:, 1], :, 2]
    along = axis - normal * jnp.sum(normal * axis, axis=1, keepdims=True)
    length = jnp.linalg.norm(along, axis=1, keepdims=True)
    along = along / length
    aligned = jnp.stack([normal, along, jnp.cross(normal, along)], axis=1)
    kinds = jnp.asarray(model.geom_type)[contact.geom]
    pair = np.array([mujoco.mjtGeom.mjGEOM_PLANE.value, mujoco.mjtGeom.mjGEOM_CAPSULE.value])
    turn = (kinds == pair).all(axis=1) & (length[:, 0] > 0)
    frame = jnp.where(turn[:, None, None], aligned, contact.frame)
    return data.tree_replace({"_impl.contact.frame": frame})
