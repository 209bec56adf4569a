"""Times jaunt.solve_sdp on one thread, against SCS, and minimum bisection against Max-Cut.

Needs the Python package and SCS. Times are CPU seconds, without the generation of the problem.
"""

import argparse
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import scs
from scipy import sparse

import jaunt
from sdp_utils import Graph, Random, generate_erdos_renyi_graph, generate_geometric_graph

TOLERANCE = 1e-4


@dataclass
class Program:
    """Maximize Tr(objective Y). Constraint k sums Y[rows[e], columns[e]] over e with indices[e] == k."""

    size: int
    objective: Any
    indices: Any
    rows: Any
    columns: Any
    right_hand_side: Any

    def expand_objective(self) -> Any:
        is_all_ones = isinstance(self.objective, jaunt.Factored)
        return sparse.triu(np.ones((self.size, self.size)) if is_all_ones else self.objective, format="coo")


def generate_completion(size: int, rank: int, observation_count: int, rng: Random) -> Program:
    rows, columns = np.divmod(rng.choice(size**2, observation_count, replace=False), size)
    left, right = rng.normal(size=(2, size, rank))
    values = (left[rows] * right[columns]).sum(axis=1)
    return Program(
        2 * size, -sparse.identity(2 * size) / 2, np.arange(len(rows)), rows, size + columns, values
    )


def make_theta_program(graph: Graph) -> Program:
    size = graph.shape[0]
    return Program(
        size,
        jaunt.Factored(np.ones(size)),
        np.r_[np.zeros(size, int), 1 + np.arange(graph.nnz)],
        np.r_[np.arange(size), graph.row],
        np.r_[np.arange(size), graph.col],
        np.r_[1, np.zeros(graph.nnz)],
    )


def measure_seconds(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> tuple[Any, float]:
    start_time = time.process_time()
    return function(*arguments, **keywords), time.process_time() - start_time


def solve_with_jaunt(program: Program) -> str:
    constraints = sparse.coo_array(
        (
            np.ones(len(program.rows)),
            (program.indices, program.rows * np.int64(program.size) + program.columns),
        ),
        shape=(len(program.right_hand_side), program.size**2),
    )
    solution, seconds = measure_seconds(
        jaunt.solve_sdp,
        program.objective,
        constraints,
        program.right_hand_side,
        gap=TOLERANCE,
        progress=False,
    )
    return f"{seconds:.2f} s | {solution.objective:.6g}{'' if solution.converged else ', not converged'}"


def solve_with_scs(program: Program, max_seconds: float) -> str:
    """The program is SCS's dual, so that SCS has one variable for each constraint."""

    def get_svec_index(rows: Any, columns: Any) -> Any:
        return rows * np.int64(program.size) - rows * (rows + 1) // 2 + columns

    objective = program.expand_objective()
    offset = np.zeros(program.size * (program.size + 1) // 2)
    offset[get_svec_index(objective.row, objective.col)] = -objective.data * np.where(
        objective.row == objective.col, 1, np.sqrt(2)
    )
    matrix = sparse.csc_matrix(
        (
            -np.where(program.rows == program.columns, 1, np.sqrt(0.5)),
            (get_svec_index(program.rows, program.columns), program.indices),
        ),
        shape=(len(offset), len(program.right_hand_side)),
    )
    result, seconds = measure_seconds(
        scs.solve,
        {"A": matrix, "b": offset, "c": program.right_hand_side},
        {"s": [program.size]},
        eps_abs=TOLERANCE,
        eps_rel=TOLERANCE,
        time_limit_secs=max_seconds,
        verbose=False,
    )
    info = result["info"]
    return f"{seconds:.2f} s | {info['dobj']:.6g}{'' if info['status'] == 'solved' else ', not converged'}"


def write_sdpa(program: Program, path: Path) -> None:
    objective = program.expand_objective()
    weights = np.where(program.rows == program.columns, 1, 0.5)
    entries = np.r_[
        np.c_[np.zeros(objective.nnz), objective.row + 1, objective.col + 1, objective.data],
        np.c_[program.indices + 1, program.rows + 1, program.columns + 1, weights],
    ]
    right_hand_side = " ".join(map(str, program.right_hand_side.tolist()))
    header = f"{len(program.right_hand_side)}\n1\n{program.size}\n{right_hand_side}"
    np.savetxt(path, entries, fmt="%d 1 %d %d %g", header=header, comments="")


def compare_bisection(name: str, graph: Graph) -> None:
    size = graph.shape[0]
    adjacency = sparse.csr_array(graph + graph.T)
    objective = (adjacency - sparse.diags(adjacency.sum(axis=1))) / 4
    unit_diagonal = [sparse.coo_array(([1.0], ([i], [i])), shape=(size, size)) for i in range(size)]
    constraints = [*unit_diagonal, jaunt.Factored(np.ones(size))]
    bisection, seconds = measure_seconds(
        jaunt.solve_sdp, objective, constraints, [1] * size + [0], gap=TOLERANCE, progress=False
    )
    _, cut_seconds = measure_seconds(jaunt.maxcut, graph, gap=TOLERANCE, progress=False)
    ratio = seconds / cut_seconds
    print(f"| {name} | {seconds:.2f} s | {bisection.status} | {cut_seconds:.3f} s | {ratio:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scs-seconds", type=float, default=60, help="the time limit of SCS; 0 skips it")
    parser.add_argument("--sdpa", type=Path, help="also write the problems to this directory")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)
    programs = {
        "completion-1000": generate_completion(1000, 5, 100_000, rng),
        "completion-4000": generate_completion(4000, 3, 400_000, rng),
        "theta-300": make_theta_program(generate_erdos_renyi_graph(300, 30, rng)),
        "theta-1000": make_theta_program(generate_erdos_renyi_graph(1000, 10, rng)),
    }
    print("| problem | jaunt | objective | SCS | objective |\n|---|---|---|---|---|")
    for name, program in programs.items():
        if arguments.sdpa:
            write_sdpa(program, arguments.sdpa / f"{name}.dat-s")
        # SCS checks its time limit only every 25 iterations, each with a dense eigendecomposition.
        should_run_scs = arguments.scs_seconds > 0 and program.size <= 2000
        scs_columns = solve_with_scs(program, arguments.scs_seconds) if should_run_scs else "not run |"
        print(f"| {name} | {solve_with_jaunt(program)} | {scs_columns} |", flush=True)
    print("\n| graph | bisection | status | Max-Cut | ratio |\n|---|---|---|---|---|")
    compare_bisection("random, degree 6", generate_erdos_renyi_graph(10_000, 6, rng))
    compare_bisection("random, degree 20", generate_erdos_renyi_graph(10_000, 20, rng))
    compare_bisection("geometric, degree 10", generate_geometric_graph(10_000, 10, rng))


if __name__ == "__main__":
    main()
