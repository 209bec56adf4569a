"""Converts graphs and QUBOs to the edge lists that the extension module takes."""

import math
import sys
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._core import InputError


@dataclass(frozen=True)
class EdgeList:
    """`sources` and `targets` are indices into `vertices`, which is a range if the vertices have no names."""

    vertices: Sequence[Hashable]
    sources: ArrayLike
    targets: ArrayLike
    weights: ArrayLike

    def to_tuple(self) -> tuple[object, ...]:
        # A result file has a line for each name.
        names = (
            []
            if isinstance(self.vertices, range)
            else [str(name).replace("\n", " ") for name in self.vertices]
        )
        return len(self.vertices), self.sources, self.targets, self.weights, names


def convert_graph(graph: Any, weight_attribute: str | None) -> EdgeList:
    # A networkx graph can exist only if its caller has imported networkx.
    networkx = sys.modules.get("networkx")
    if networkx is None or not isinstance(graph, networkx.Graph):
        return _convert_adjacency_matrix(graph)
    return _convert_named_edges(list(graph), graph.edges(data=weight_attribute, default=1))


def convert_qubo(matrix: Any) -> EdgeList:
    # SciPy's dok_array is a dictionary too.
    if not isinstance(matrix, Mapping) or hasattr(matrix, "shape"):
        entries = _convert_square_matrix(matrix, "matrix")
        return EdgeList(range(entries.shape[0]), entries.row, entries.col, entries.data)
    for key in matrix:
        if not isinstance(key, tuple) or len(key) != 2:
            raise InputError(f"each key of matrix must be a pair of variables, got {key!r}")
    variables = list(dict.fromkeys(variable for key in matrix for variable in key))
    return _convert_named_edges(variables, ((u, v, value) for (u, v), value in matrix.items()))


def _convert_named_edges(
    vertices: list[Hashable], edges: Iterable[tuple[Hashable, Hashable, Any]]
) -> EdgeList:
    indices = {vertex: index for index, vertex in enumerate(vertices)}
    sources, targets, weights = [], [], []
    for source, target, weight in edges:
        try:
            is_finite = math.isfinite(weight)
        except TypeError:
            is_finite = False
        if not is_finite:
            raise InputError(
                f"the weight of ({source!r}, {target!r}) must be a finite number, got {weight!r}"
            )
        sources.append(indices[source])
        targets.append(indices[target])
        weights.append(weight)
    return EdgeList(
        vertices, np.array(sources, np.int32), np.array(targets, np.int32), np.array(weights, float)
    )


def _convert_square_matrix(values: Any, name: str) -> Any:
    """Returns a finite coo_array of floats. `name` is the parameter that error messages name."""
    from scipy import sparse

    matrix = sparse.coo_array(values)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind == "c":
        raise InputError(f"{name} must be a real square matrix, not {matrix.dtype} of shape {matrix.shape}")
    matrix = matrix.astype(float)
    if not np.isfinite(matrix.data).all():
        raise InputError(f"{name} must be finite, got {matrix.data[~np.isfinite(matrix.data)][0]}")
    return matrix


def _convert_adjacency_matrix(weights: Any) -> EdgeList:
    """Lists each undirected edge once."""
    from scipy import sparse

    matrix = _convert_square_matrix(weights, "weights")
    upper, lower = sparse.triu(matrix, 1, format="csr"), sparse.triu(matrix.T, 1, format="csr")
    edges = upper + lower
    if upper.count_nonzero() > 0 and lower.count_nonzero() > 0:
        edges /= 2
        max_asymmetry = abs(upper - lower).max()
        if max_asymmetry > 1e-6 * abs(edges).max():
            raise InputError(
                f"weights must be symmetric or triangular, got max |W - W.T| = {max_asymmetry:g}; "
                "for a directed graph W, pass W + W.T"
            )
    edges = edges.tocoo()
    return EdgeList(range(matrix.shape[0]), edges.row, edges.col, edges.data)
