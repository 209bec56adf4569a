"""jaunt.CvxpySolver gives the values, variables and dual variables that SCS gives."""

import numpy as np
import pytest

import jaunt
from harness import ROOT

cp = pytest.importorskip("cvxpy")


def make_symmetric_matrix(size, seed):
    matrix = np.random.default_rng(seed).normal(size=(size, size))
    return matrix + matrix.T


def make_matrix_variable_problem():
    x = cp.Variable((8, 8), symmetric=True)
    constraints = [x >> 0, cp.diag(x) == 1, x[0, 1] >= 0.3, x[2, 3] <= -0.1]
    return cp.Problem(cp.Maximize(cp.trace(make_symmetric_matrix(8, 1) @ x) + 7), constraints)


def make_matrix_inequality_problem():
    x, bound = cp.Variable(3), cp.Variable()
    matrix = make_symmetric_matrix(6, 2) + sum(x[i] * make_symmetric_matrix(6, 3 + i) for i in range(3))
    return cp.Problem(cp.Minimize(bound), [matrix << bound * np.eye(6), cp.sum(x) == 1])


def make_linear_problem():
    rng = np.random.default_rng(3)
    x, matrix = cp.Variable(9), rng.normal(size=(4, 9))
    return cp.Problem(cp.Minimize(rng.random(9) @ x), [matrix @ x == matrix @ rng.random(9), x >= 0])


def make_second_order_cone_problem():
    rng = np.random.default_rng(4)
    x = cp.Variable(4)
    return cp.Problem(cp.Minimize(cp.norm(rng.normal(size=(7, 4)) @ x - rng.normal(size=7))), [x >= 0.1])


def make_hermitian_problem():
    x = cp.Variable((3, 3), hermitian=True)
    cost = make_symmetric_matrix(3, 5) + 1j * np.array([[0, 1, 2], [-1, 0, 1], [-2, -1, 0]])
    return cp.Problem(cp.Minimize(cp.real(cp.trace(cost @ x))), [x >> 0, cp.real(cp.trace(x)) == 1])


@pytest.mark.parametrize(
    "make_problem",
    [
        make_matrix_variable_problem,
        make_matrix_inequality_problem,
        make_linear_problem,
        make_second_order_cone_problem,
        make_hermitian_problem,
    ],
)
def test_solution_agrees_with_scs(make_problem):
    actual, expected = make_problem(), make_problem()
    assert actual.solve(solver=jaunt.CvxpySolver()) == pytest.approx(
        expected.solve(solver=cp.SCS, eps=1e-9), rel=1e-5
    )
    assert actual.status == cp.OPTIMAL
    assert actual.solver_stats.extra_stats.converged
    for variable, expected_variable in zip(actual.variables(), expected.variables(), strict=True):
        assert variable.value == pytest.approx(expected_variable.value, abs=2e-3)
    for constraint, expected_constraint in zip(actual.constraints, expected.constraints, strict=True):
        assert constraint.dual_value == pytest.approx(expected_constraint.dual_value, abs=2e-3)


def test_equalities_among_free_variables_keep_full_accuracy():
    shift = cp.Variable(30)
    problem = cp.Problem(
        cp.Minimize(cp.lambda_max(make_symmetric_matrix(30, 6) + cp.diag(shift))), [cp.sum(shift) == 0]
    )
    assert problem.solve(solver=jaunt.CvxpySolver(), gap=1e-6) == pytest.approx(
        problem.solve(solver=cp.SCS, eps=1e-8), rel=1e-6
    )


def test_infeasible_and_unbounded_problems_have_that_status():
    matrix, scalar = cp.Variable((3, 3), PSD=True), cp.Variable()
    for problem, status in [
        (cp.Problem(cp.Minimize(matrix[0, 1]), [cp.trace(matrix) == -1]), cp.INFEASIBLE),
        (cp.Problem(cp.Maximize(cp.trace(matrix)), [matrix[0, 0] == 1]), cp.UNBOUNDED),
        (cp.Problem(cp.Minimize(scalar), [scalar * np.diag([1, -1]) >> np.eye(2)]), cp.INFEASIBLE),
        (cp.Problem(cp.Maximize(scalar), [scalar * np.eye(2) >> np.ones((2, 2))]), cp.UNBOUNDED),
    ]:
        problem.solve(solver=jaunt.CvxpySolver())
        assert problem.status == status


@pytest.mark.parametrize("bound", [1e3, 1e6, 1e9])
def test_large_inactive_bound_does_not_change_the_value(bound):
    x = cp.Variable(3)
    problem = cp.Problem(cp.Minimize(cp.sum(x)), [cp.sum(x) >= 1, x >= -bound])
    assert problem.solve(solver=jaunt.CvxpySolver()) == pytest.approx(1, rel=1e-5)
    assert problem.status == cp.OPTIMAL


def test_infinite_bounds_have_zero_dual_values():
    x = cp.Variable(2)
    constraints = [x <= np.array([np.inf, 2]), x >= np.array([1, -np.inf])]
    problem = cp.Problem(cp.Minimize(3 * x[0] - x[1]), constraints)
    assert problem.solve(solver=jaunt.CvxpySolver()) == pytest.approx(1, rel=1e-5)
    assert constraints[0].dual_value == pytest.approx([0, 1], abs=1e-5)
    assert constraints[1].dual_value == pytest.approx([3, 0], abs=1e-5)


def test_iteration_limit_is_a_solver_error():
    with pytest.raises(cp.SolverError):
        make_matrix_variable_problem().solve(solver=jaunt.CvxpySolver(), max_iterations=1)


def test_example_reaches_its_known_answer(run_script):
    run_script((ROOT / "examples" / "sdp" / "markov_chain_cvxpy.py").read_text())
