"""jaunt.solve_sdp: the forms of its data, its solution and its statuses."""

import numpy as np
import pytest
from scipy import sparse

import jaunt
from harness import ROOT

METHODS = ["interior-point", "low-rank"]


def make_planted_program(size, constraint_count, seed=1):
    """Returns (objective, constraints, right_hand_side, optimum), with a solution of rank 2."""
    rng = np.random.default_rng(seed)
    basis = np.linalg.qr(rng.normal(size=(size, size)))[0]
    primal, slack = basis[:, :2] @ basis[:, :2].T, basis[:, 2:] @ basis[:, 2:].T
    constraints = rng.normal(size=(constraint_count, size, size))
    constraints += constraints.transpose(0, 2, 1)
    objective = np.tensordot(rng.normal(size=constraint_count), constraints, 1) - 5 * slack
    return objective, constraints, np.tensordot(constraints, primal), np.sum(objective * primal)


@pytest.mark.parametrize("method", METHODS)
def test_factor_and_multipliers_satisfy_optimality_conditions(method):
    objective, constraints, right_hand_side, optimum = make_planted_program(12, 30)
    solution = jaunt.solve_sdp(objective, constraints, right_hand_side, gap=1e-5, method=method)
    assert (solution.status, solution.summary["method"]) == ("optimal", method)
    primal = solution.factor @ solution.factor.T
    assert np.sum(objective * primal) == pytest.approx(solution.objective, rel=1e-9)
    assert solution.objective == pytest.approx(optimum, rel=1e-5)
    assert np.tensordot(constraints, primal) == pytest.approx(right_hand_side, abs=2e-4)
    assert solution.multipliers @ right_hand_side == pytest.approx(optimum, rel=1e-5)
    assert np.linalg.eigvalsh(np.tensordot(solution.multipliers, constraints, 1) - objective)[0] > -1e-3
    assert solution.upper_bound is None or solution.upper_bound >= optimum


@pytest.mark.parametrize("method", METHODS)
def test_all_forms_of_data_give_the_largest_eigenvalue(method):
    rng = np.random.default_rng(2)
    vectors, weights = rng.normal(size=(20, 3)), [2, -1, 0.5]
    vectors[4:, 2] = 0
    triangle = sparse.triu(sparse.coo_array(rng.normal(size=(20, 20))))
    dense = vectors * weights @ vectors.T + (triangle + triangle.T).toarray() / 2
    expected = np.linalg.eigvalsh(dense)[-1]
    for objective, constraints in [
        (dense.tolist(), [np.eye(20, dtype=int)]),
        (jaunt.Factored(vectors, weights, triangle), sparse.identity(20, format="coo").reshape(1, -1)),
        (jaunt.Factored(sparse.csr_array(vectors), weights, triangle), [jaunt.Factored(np.eye(20))]),
    ]:
        solution = jaunt.solve_sdp(objective, constraints, [1], gap=1e-6, method=method)
        assert expected <= solution.upper_bound <= expected * (1 + 2e-6)


def test_units_of_rows_and_constraints_do_not_matter():
    objective, constraints, right_hand_side, optimum = make_planted_program(10, 40)
    row_scales, constraint_scales = np.logspace(-3, 3, 10), np.logspace(-6, 6, 40)
    scales = np.outer(row_scales, row_scales)
    solution = jaunt.solve_sdp(
        objective * scales,
        constraints * scales * constraint_scales[:, None, None],
        right_hand_side * constraint_scales,
    )
    assert solution.converged
    assert solution.objective == pytest.approx(optimum, rel=1e-5)


def test_diagonal_constraints_give_a_solution():
    solution = jaunt.solve_sdp(np.eye(3) - 1, [np.diag(row) for row in np.eye(3)], [1, 1, 1], gap=1e-6)
    assert solution.factor @ solution.factor.T == pytest.approx(1.5 * np.eye(3) - 0.5, abs=1e-4)


@pytest.mark.parametrize(("right_hand_side", "status"), [(-1, "infeasible"), (1, "unbounded")])
def test_problem_without_optimum_has_no_solution(right_hand_side, status):
    solution = jaunt.solve_sdp(np.diag([0, 1]), [np.diag([1, 0])], [right_hand_side])
    assert (solution.converged, solution.status, solution.upper_bound) == (False, status, None)
    assert solution.factor.size == solution.multipliers.size == 0
    assert status in repr(solution)


def test_stopped_run_resumes_and_reports(tmp_path):
    *program, _ = make_planted_program(6, 8)
    stopped = jaunt.solve_sdp(*program, output=tmp_path / "run.h5", max_seconds=0)
    assert (stopped.finished, stopped.factor.size) == (False, 0)
    stopped.report(tmp_path / "stopped.html")
    resumed = jaunt.solve_sdp(*program, output=tmp_path / "run.h5")
    assert np.array_equal(resumed.factor, jaunt.solve_sdp(*program).factor)
    resumed.report(tmp_path / "resumed.html")
    assert "Duality gap" in (tmp_path / "resumed.html").read_text()


@pytest.mark.parametrize(
    ("constraints", "right_hand_side", "expected_message"),
    [
        ([np.eye(3)], [1], r"constraints\[0\] must have shape \(2, 2\)"),
        ([np.eye(2)], [1, 2], "right_hand_side must have one real number for each of the 1"),
        ([1j * np.eye(2)], [1], "must be a real matrix"),
        ([np.full((2, 2), np.nan)], [1], "contains the value nan"),
        (sparse.identity(2), [1, 1], r"2 \* 2 columns"),
        ([jaunt.Factored(np.ones(3))], [1], "vectors must have 2 rows"),
    ],
)
def test_invalid_data_is_rejected(constraints, right_hand_side, expected_message):
    with pytest.raises(jaunt.InputError, match=expected_message):
        jaunt.solve_sdp(np.eye(2), constraints, right_hand_side)


@pytest.mark.parametrize("name", ["matrix_completion", "minimum_bisection", "lovasz_theta"])
def test_example_reaches_its_known_answer(run_script, name):
    run_script(
        (ROOT / "examples" / "sdp" / f"{name}.py").read_text()
        + "import sys\nassert 'cvxpy' not in sys.modules\n"
    )
