"""Converts conic programs, in the form that CVXPY and SCS use, to the form of `solve_sdp`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from ._models import Array
from ._sdp import SdpSolution, solve_sdp


@dataclass(frozen=True)
class Cone:
    """A vector's layout: free or zero entries, nonnegative entries, then semidefinite matrices.

    A matrix is its upper triangle by rows, with the off-diagonal entries multiplied by sqrt(2).
    """

    linear_count: int
    nonnegative_count: int
    matrix_sizes: list[int]


@dataclass(frozen=True)
class ConicSolution:
    """`primal` and `dual` are empty unless `sdp` has a factor."""

    status: str
    primal: Array
    dual: Array
    sdp: SdpSolution


def solve_conic(
    cost: Array, matrix: Any, offset: Array, cone: Cone, options: dict[str, Any]
) -> ConicSolution:
    """Minimizes cost @ x with offset - matrix @ x in `cone`, whose linear entries are zero.

    `options` are keywords of `solve_sdp`, and include `gap`. An infinite bound has the dual value 0.
    """
    is_retained = np.ones(len(offset), dtype=bool)
    bound_rows = slice(cone.linear_count, cone.linear_count + cone.nonnegative_count)
    is_retained[bound_rows] = offset[bound_rows] != np.inf
    cone = replace(cone, nonnegative_count=int(is_retained[bound_rows].sum()))
    matrix = sparse.csr_array(matrix)[np.flatnonzero(is_retained)]
    solution = _solve_finite_program(cost, matrix, offset[is_retained], cone, options)
    if solution.sdp.factor.size == 0:
        return solution
    dual = np.zeros(len(offset))
    dual[is_retained] = solution.dual
    return replace(solution, dual=dual)


def _solve_finite_program(
    cost: Array, matrix: Any, offset: Array, cone: Cone, options: dict[str, Any]
) -> ConicSolution:
    """The slack vector becomes Y if that gives fewer constraints and is accurate. Otherwise its dual does."""
    matrix.eliminate_zeros()
    # A cone entry that depends on one variable determines that variable.
    rows = cone.linear_count + np.flatnonzero(np.diff(matrix.indptr)[cone.linear_count :] == 1)
    # The last such row of each variable is used, so that a matrix is preferred to a bound.
    pivot_columns, indices = np.unique(matrix.indices[matrix.indptr[rows[::-1]]], return_index=True)
    if matrix.shape[0] - len(pivot_columns) < matrix.shape[1]:
        solution = _solve_for_slack(cost, matrix, offset, cone, rows[::-1][indices], options)
        if solution is not None:
            return solution
        if options.get("output"):  # A result file belongs to one program.
            options = {**options, "output": Path(options["output"]).with_suffix(".dual.h5")}
    dual = _solve_standard_form(offset, matrix.T, -cost, cone, options)
    status = {"infeasible": "unbounded", "unbounded": "infeasible"}.get(dual.status, dual.status)
    return ConicSolution(status, dual.dual, dual.primal, dual.sdp)


def _solve_for_slack(
    cost: Array, matrix: Any, offset: Array, cone: Cone, pivot_rows: Any, options: dict[str, Any]
) -> ConicSolution | None:
    """The unknowns u are the variables without a pivot row, followed by the slack: x = origin + basis @ u.

    The solver's errors are relative to an objective and right-hand sides that `origin` shifts. Returns None
    if they are too large relative to the unshifted ones.
    """
    row_count, variable_count = matrix.shape
    pivot_columns, pivots = (array[matrix.indptr[pivot_rows]] for array in (matrix.indices, matrix.data))
    free_columns = np.setdiff1d(np.arange(variable_count), pivot_columns)
    free_count, slack_count = len(free_columns), row_count - cone.linear_count
    slack_columns = free_count - cone.linear_count + np.arange(row_count)
    origin = np.zeros(variable_count)
    origin[pivot_columns] = offset[pivot_rows] / pivots
    basis = sparse.csr_array(
        (
            np.r_[np.ones(free_count), -1 / pivots],
            (np.r_[free_columns, pivot_columns], np.r_[np.arange(free_count), slack_columns[pivot_rows]]),
        ),
        shape=(variable_count, free_count + slack_count),
    )
    cone_rows = np.arange(cone.linear_count, row_count)
    slack = sparse.csr_array(
        (np.ones(slack_count), (cone_rows, slack_columns[cone_rows])), shape=(row_count, basis.shape[1])
    )
    other_rows = np.setdiff1d(np.arange(row_count), pivot_rows)
    equations, reduced_cost = (matrix @ basis + slack)[other_rows], basis.T @ cost
    right_hand_side = (offset - matrix @ origin)[other_rows]
    solution = _solve_standard_form(
        reduced_cost,
        equations,
        right_hand_side,
        Cone(free_count, cone.nonnegative_count, cone.matrix_sizes),
        options,
    )
    if solution.sdp.factor.size == 0:
        return solution
    primal, summary = origin + basis @ solution.primal, solution.sdp.summary
    gap, infeasibility = (
        np.inf if summary[key] is None else summary[key] for key in ("gap", "infeasibility")
    )
    unshifted_gap = gap * max(1, abs(solution.sdp.objective)) / max(1, abs(cost @ primal))
    residuals = np.abs(equations @ solution.primal - right_hand_side) / (1 + np.abs(offset[other_rows]))
    tolerance = options["gap"] if solution.sdp.converged else max(options["gap"], 2 * gap, 2 * infeasibility)
    if residuals.max(initial=unshifted_gap) > tolerance:
        return None
    cone_dual = (reduced_cost - equations.T @ solution.dual)[free_count:]
    dual = np.r_[-solution.dual[: cone.linear_count], cone_dual]
    return ConicSolution(solution.status, primal, dual, solution.sdp)


def _solve_standard_form(
    cost: Array, equations: Any, right_hand_side: Array, cone: Cone, options: dict[str, Any]
) -> ConicSolution:
    """Minimizes cost @ u over equations @ u = right_hand_side, u in `cone`, with free linear entries."""
    # Term t adds weights[t] * Y[rows[t], columns[t]] to u[indices[t]]. A free entry is a difference of two.
    scalar_count = cone.linear_count + cone.nonnegative_count
    size = cone.linear_count + scalar_count
    rows, columns = [np.arange(size)], [np.arange(size)]
    for matrix_size in cone.matrix_sizes:
        upper_rows, upper_columns = np.triu_indices(matrix_size)
        rows.append(size + upper_rows)
        columns.append(size + upper_columns)
        size += matrix_size
    row, column = np.concatenate(rows), np.concatenate(columns)
    indices = np.r_[np.arange(cone.linear_count), np.arange(len(cost))]
    weights = np.where(row == column, 1, np.sqrt(2))
    weights[: cone.linear_count] = -1

    terms = sparse.csr_array((weights, (indices, np.arange(len(row)))), shape=(len(cost), len(row)))
    entries = (equations @ terms).tocoo()
    solution = solve_sdp(
        sparse.coo_array((-cost @ terms, (row, column)), shape=(size, size)),
        sparse.coo_array(
            (entries.data, (entries.row, (row * size + column)[entries.col])),
            shape=(entries.shape[0], size**2),
        ),
        right_hand_side,
        **options,
    )
    if solution.factor.size == 0:
        return ConicSolution(solution.status, np.zeros(0), np.zeros(0), solution)
    scalar_rows, *blocks = np.split(solution.factor, [int(block_rows[0]) for block_rows in rows[1:]])
    products = [
        (scalar_rows**2).sum(axis=1),
        *((block @ block.T)[np.triu_indices(len(block))] for block in blocks),
    ]
    return ConicSolution(solution.status, terms @ np.concatenate(products), -solution.multipliers, solution)
