from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, Unpack

import numpy as np

from . import _core
from ._core import InputError
from ._keywords import Execution
from ._models import Array
from ._results import Result, raise_if_signaled


@dataclass(frozen=True)
class Factored:
    """The matrix `vectors @ diag(weights) @ vectors.T + sparse`, stored without expansion.

    vectors: one vector, or an array or SciPy sparse matrix with one vector in each column.
    weights: one number, or one for each vector.
    """

    vectors: Any
    weights: Any = 1.0
    sparse: Any = None


class SdpSolution(Result):
    """The result of `solve_sdp`.

    status: "optimal", "not_converged", "infeasible" or "unbounded".
    objective: the value at Y = factor @ factor.T, which is slightly infeasible, so it is not a bound.
    upper_bound: a proved bound on the optimum, or None.
    multipliers: y, such that sum(y[k] * constraints[k]) - objective is nearly or exactly semidefinite.

    `factor` and `multipliers` are empty if the run is stopped, or the problem is infeasible or unbounded.
    """

    def __init__(self, solution: _core.Solution, factor: Array, multipliers: Array) -> None:
        super().__init__(solution)
        self.status: str = self.summary["status"]
        self.objective: float = self.summary["objective"]
        self.upper_bound: float | None = self.summary["upper_bound"]
        self.factor = factor.reshape(self.summary["rows"], len(factor) // self.summary["rows"])
        self.multipliers = multipliers


def solve_sdp(
    objective: Any,
    constraints: Any,
    right_hand_side: Any,
    *,
    gap: float | None = None,
    method: Literal["auto", "low-rank", "interior-point"] = "auto",
    max_iterations: int | None = None,
    seed: int = 1,
    **execution: Unpack[Execution],
) -> SdpSolution:
    """Maximizes Tr(objective Y) over positive semidefinite Y with Tr(constraints[k] Y) = right_hand_side[k].

    Each matrix is an n x n array, a SciPy sparse matrix or a `Factored`. Only its symmetric part affects the
    trace. `constraints` is a sequence of matrices, or one sparse matrix of n * n columns whose row k is
    constraint k, flattened.
    """
    options = {"gap": gap, "method": method, "max_iterations": max_iterations, "seed": seed}
    program = _build_program(objective, constraints, right_hand_side)
    solution, signal_number, factor, multipliers = _core.solve_sdp(
        {"program": program, **options, **execution}
    )
    return raise_if_signaled(SdpSolution(solution, factor, multipliers), signal_number)


def _build_program(objective: Any, constraints: Any, right_hand_side: Any) -> tuple[object, ...]:
    """Returns (row_count, right_hand_side, matrix_indices, rows, columns, values, rank_one_terms)."""
    from scipy import sparse

    builder = _ProgramBuilder()
    builder.add_matrix(0, "objective", objective)
    add_constraints = builder.add_flattened_rows if sparse.issparse(constraints) else builder.add_constraints
    constraint_count = add_constraints(constraints)
    right_hand_side = np.asarray(right_hand_side)
    if right_hand_side.shape != (constraint_count,) or right_hand_side.dtype.kind not in "biuf":
        raise InputError(
            f"right_hand_side must have one real number for each of the {constraint_count} constraints, "
            f"got {right_hand_side.dtype} of shape {right_hand_side.shape}"
        )
    matrix_indices, rows, columns, values = map(np.concatenate, zip(*builder.entry_arrays, strict=True))
    # The solver adds each off-diagonal entry to both triangles.
    values = np.where(rows == columns, values, values / 2)
    indices = (array.astype(np.int32) for array in (matrix_indices, rows, columns))
    return builder.row_count, right_hand_side.astype(float), *indices, values, builder.rank_one_terms


def _convert_to_coo(name: str, matrix: Any) -> Any:
    from scipy import sparse

    if not sparse.issparse(matrix):
        matrix = np.asarray(matrix)
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(f"{name} must be a real matrix, got {matrix.dtype} of shape {matrix.shape}")
    return matrix.tocoo() if sparse.issparse(matrix) else sparse.coo_array(matrix.astype(float))


class _ProgramBuilder:
    """Collects the entries and the rank-one terms of the matrices. The first matrix sets `row_count`."""

    def __init__(self) -> None:
        self.row_count = 0
        self.entry_arrays: list[tuple[Any, ...]] = [(np.zeros(0, int),) * 3 + (np.zeros(0),)]
        self.rank_one_terms: list[tuple[object, ...]] = []

    def add_matrix(self, index: int, name: str, matrix: Any) -> None:
        if isinstance(matrix, Factored):
            self._add_vectors(index, name, matrix)
            if matrix.sparse is not None:
                self.add_matrix(index, f"{name}.sparse", matrix.sparse)
            return
        entries = _convert_to_coo(name, matrix)
        self.row_count = self.row_count or entries.shape[0]
        if entries.shape != (self.row_count, self.row_count):
            raise InputError(f"{name} must have shape {(self.row_count,) * 2}, got {entries.shape}")
        self.entry_arrays.append((np.full(entries.nnz, index), entries.row, entries.col, entries.data))

    def add_constraints(self, constraints: Iterable[Any]) -> int:
        """Returns the constraint count, as `add_flattened_rows` does."""
        count = 0
        for count, matrix in enumerate(constraints, start=1):
            self.add_matrix(count, f"constraints[{count - 1}]", matrix)
        return count

    def add_flattened_rows(self, constraints: Any) -> int:
        entries = _convert_to_coo("constraints", constraints)
        if entries.shape[1] != self.row_count**2:
            raise InputError(
                f"constraints must be a sequence of matrices, or have {self.row_count} * {self.row_count} "
                f"columns, got shape {entries.shape}"
            )
        self.entry_arrays.append((entries.row + 1, *np.divmod(entries.col, self.row_count), entries.data))
        return int(entries.shape[0])

    def _add_vectors(self, index: int, name: str, matrix: Factored) -> None:
        vectors = np.reshape(matrix.vectors, (-1, 1)) if np.ndim(matrix.vectors) == 1 else matrix.vectors
        columns = _convert_to_coo(f"{name}.vectors", vectors).tocsc()
        self.row_count = self.row_count or columns.shape[0]
        weights = np.asarray(matrix.weights, dtype=float)
        if columns.shape[0] != self.row_count or weights.shape not in ((), columns.shape[1:]):
            raise InputError(
                f"{name}.vectors must have {self.row_count} rows and one column for each weight, got shape "
                f"{columns.shape} and weights of shape {weights.shape}"
            )
        for column, weight in enumerate(np.broadcast_to(weights, columns.shape[1:])):
            span = slice(*columns.indptr[column : column + 2])
            self.rank_one_terms.append(
                (index, weight, columns.indices[span].tolist(), columns.data[span].astype(float).tolist())
            )
