"""MuJoCo's constraint problem, solved for joint limits and pyramidal contacts.

The acceleration `a` minimises a convex cost, in which row `i` of `J` pushes only while it is
active, that is while `(J a - aref)[i] < 0`:

    ½ aᵀ M a - aᵀ f + ½ Σᵢ Dᵢ min(J a - aref, 0)ᵢ²

`mjx.solve` finds the same minimum. But under `vmap` it runs every line search to its iteration
limit, and it needs a further iteration to see that it has converged. Here the usual case, in
which the same rows are active as a moment ago, costs one linear solve.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.linalg import cho_factor, cho_solve

# Reached only when rounding makes a row with no force flicker between active and inactive.
MAX_ITERATIONS = 20


class Problem(NamedTuple):
    mass: jax.Array  # M, (dofs, dofs)
    force: jax.Array  # f, every force but the constraints', (dofs,)
    jacobian: jax.Array  # J, (rows, dofs)
    stiffness: jax.Array  # D, (rows,)
    reference: jax.Array  # aref, (rows,)

    def residual(self, qacc: jax.Array) -> jax.Array:
        return self.jacobian @ qacc - self.reference

    def row_forces(self, qacc: jax.Array) -> jax.Array:
        return -self.stiffness * jnp.minimum(self.residual(qacc), 0)


def solve(problem: Problem, guess: jax.Array) -> jax.Array:
    """The acceleration, by Newton's method. A good guess saves time, nothing else."""
    Carry = tuple[jax.Array, jax.Array, int]

    def active_rows_changed(carry: Carry) -> jax.Array:
        qacc, target, iteration = carry
        changed = (problem.residual(qacc) < 0) != (problem.residual(target) < 0)
        return changed.any() & (iteration < MAX_ITERATIONS)

    def improve(carry: Carry) -> Carry:
        qacc, target, iteration = carry
        qacc = _line_search(problem, qacc, target - qacc)
        return qacc, _newton_target(problem, qacc), iteration + 1

    start = (guess, _newton_target(problem, guess), 0)
    return jax.lax.while_loop(active_rows_changed, improve, start)[1]


def _newton_target(problem: Problem, qacc: jax.Array) -> jax.Array:
    """The exact minimum, if the rows active there are those active at `qacc`."""
    weighted = problem.jacobian.T * (problem.stiffness * (problem.residual(qacc) < 0))
    hessian = problem.mass + weighted @ problem.jacobian
    return cho_solve(cho_factor(hessian), problem.force + weighted @ problem.reference)


def _line_search(problem: Problem, qacc: jax.Array, direction: jax.Array) -> jax.Array:
    """The lowest point from `qacc` to `qacc + direction`. Full steps alone could cycle."""
    residual, rate = problem.residual(qacc), problem.jacobian @ direction
    momentum = problem.mass @ direction

    def slope(step: jax.Array) -> jax.Array:
        smooth = momentum @ (qacc + step * direction) - problem.force @ direction
        return smooth + jnp.sum(problem.stiffness * rate * jnp.minimum(residual + step * rate, 0))

    # The slope rises, linearly between the steps at which a row switches. Bracket its zero.
    switches = jnp.clip(-residual / jnp.where(rate == 0, 1, rate), 0, 1)
    downhill = jax.vmap(slope)(switches) < 0
    low, high = jnp.where(downhill, switches, 0).max(), jnp.where(downhill, 1, switches).min()
    rise = slope(high) - slope(low)
    fraction = jnp.where(rise > 0, jnp.clip(-slope(low) / rise, 0, 1), 1)
    return qacc + (low + fraction * (high - low)) * direction
