from typing import Any, Literal, Unpack

from . import _core
from ._edge_lists import convert_graph, convert_qubo
from ._keywords import Execution
from ._results import Clusters, Cut, QuboSolution, raise_if_signaled


def maxcut(
    weights: Any,
    *,
    gap: float | None = None,
    method: Literal["auto", "entropic"] = "auto",
    beta: float | None = None,
    max_iterations: int | None = None,
    search_seconds: float | None = None,
    search_sweeps: int | None = None,
    weight: str | None = "weight",
    seed: int = 1,
    **execution: Unpack[Execution],
) -> Cut:
    """Finds a large cut of a graph, and an upper bound on the maximum cut, as `jaunt maxcut` does.

    weights: a networkx graph, or a SciPy sparse matrix or an array, symmetric or triangular. Its diagonal is
        ignored.
    search_seconds, search_sweeps: the effort spent on a better cut. A sweep count is reproducible.
    weight: the edge attribute of a networkx graph that holds the weights. An edge without it has weight 1.
    """
    options = {"gap": gap, "method": method, "beta": beta, "max_iterations": max_iterations, "seed": seed}
    budget = {"search_seconds": search_seconds, "search_sweeps": search_sweeps}
    graph = convert_graph(weights, weight)
    solution, signal_number, sides = _core.maxcut(
        {"graph": graph.to_tuple(), **options, **budget, **execution}
    )
    return raise_if_signaled(Cut(solution, sides, graph.vertices), signal_number)


def solve_qubo(
    matrix: Any,
    *,
    gap: float | None = None,
    max_iterations: int | None = None,
    search_seconds: float | None = None,
    search_sweeps: int | None = None,
    seed: int = 1,
    **execution: Unpack[Execution],
) -> QuboSolution:
    """Minimizes x'Qx over x in {0, 1}, and bounds the minimum from below, as `jaunt qubo` does.

    matrix: Q, as a square array, a SciPy sparse matrix, or a dictionary {(u, v): value} with any variable
        names. It need not be symmetric.
    """
    options = {"gap": gap, "max_iterations": max_iterations, "seed": seed}
    budget = {"search_seconds": search_seconds, "search_sweeps": search_sweeps}
    entries = convert_qubo(matrix)
    solution, signal_number, x = _core.solve_qubo(
        {"graph": entries.to_tuple(), **options, **budget, **execution}
    )
    return raise_if_signaled(QuboSolution(solution, x, entries.vertices), signal_number)


def embed(
    weights: Any,
    clusters: int,
    *,
    dimension: int | None = None,
    beta: float | None = None,
    weight: str | None = "weight",
    seed: int = 1,
    **execution: Unpack[Execution],
) -> Clusters:
    """Embeds a graph's vertices and clusters them, as `jaunt embed` does. See `maxcut` for the graph."""
    options = {"clusters": clusters, "dimension": dimension, "beta": beta, "seed": seed}
    graph = convert_graph(weights, weight)
    solution, signal_number, labels, coordinates = _core.embed(
        {"graph": graph.to_tuple(), **options, **execution}
    )
    return raise_if_signaled(Clusters(solution, labels, coordinates, graph.vertices), signal_number)
