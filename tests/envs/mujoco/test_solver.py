import jax
import numpy as np

from jaxrl.envs.mujoco import solver


def test_forces_balance_from_any_guess():
    """The cost is convex, so the point where its gradient vanishes is the minimum."""
    rng, count, dofs, rows = np.random.default_rng(0), 2000, 5, 16
    root = rng.normal(size=(count, dofs, dofs))
    # As in MJX, a row that is out of reach is all zeros.
    in_reach = rng.random((count, rows)) < 0.6
    problems = solver.Problem(
        mass=root @ root.mT + np.eye(dofs),
        force=10 * rng.normal(size=(count, dofs)),
        jacobian=rng.normal(size=(count, rows, dofs)) * in_reach[..., None],
        stiffness=10 ** rng.uniform(-1, 3, (count, rows)),
        reference=rng.normal(size=(count, rows)) * in_reach,
    )

    def imbalance(problem, guess):
        qacc = solver.solve(problem, guess)
        return problem.mass @ qacc - problem.force - problem.row_forces(qacc) @ problem.jacobian

    with jax.enable_x64():
        left = jax.jit(jax.vmap(imbalance))(problems, 10 * rng.normal(size=(count, dofs)))
        np.testing.assert_allclose(left, 0, atol=1e-6)
