"""networkx graphs and QUBOs in the Python package."""

import subprocess
import sys

import h5py
import numpy as np
import pytest
from scipy import sparse

import jaunt


@pytest.fixture
def networkx():
    return pytest.importorskip("networkx")


def test_import_does_not_load_networkx():
    subprocess.run(
        [sys.executable, "-c", "import jaunt, sys; assert 'networkx' not in sys.modules"], check=True
    )


def test_cut_keeps_vertex_names(networkx, tmp_path):
    graph = networkx.Graph()
    graph.add_node("isolated")
    graph.add_weighted_edges_from([("a", (1, 2), 5), ((1, 2), 7, 4)])
    graph.add_edge(7, "a", capacity=9)
    cut = jaunt.maxcut(graph, output=tmp_path / "cut.h5", search_sweeps=100)
    assert cut.cut == networkx.cut_size(graph, *cut.partition, weight="weight") == 9
    assert cut.vertices == list(graph)
    assert cut.to_dict()["a"] == cut.to_dict()[7] != cut.to_dict()[1, 2]
    assert cut.summary["search_sweeps"] == 100
    with h5py.File(tmp_path / "cut.h5") as file:
        assert bytes(file["vertex_names"][:]) == b"isolated\na\n(1, 2)\n7\n"
    assert jaunt.maxcut(graph, weight="capacity").cut == 10
    assert jaunt.maxcut(graph, weight=None).cut == 2


def test_parallel_edges_add_and_symmetric_arcs_count_once(networkx):
    assert jaunt.maxcut(networkx.MultiGraph([("a", "b"), ("b", "a"), ("a", "a")])).cut == 2
    assert jaunt.maxcut(networkx.cycle_graph("abcde").to_directed()).cut == 4
    assert jaunt.maxcut(networkx.Graph()).cut == 0


def test_clusters_keep_vertex_names(networkx):
    graph = networkx.relabel_nodes(networkx.barbell_graph(5, 0), dict(enumerate("abcdevwxyz")))
    assert jaunt.embed(graph, 2).to_dict() == dict.fromkeys("abcde", 0) | dict.fromkeys("vwxyz", 1)


def test_non_numeric_weight_is_rejected(networkx):
    with pytest.raises(jaunt.InputError, match=r"\('a', 'b'\) must be a finite number, got 'heavy'"):
        jaunt.maxcut(networkx.Graph([("a", "b", {"weight": "heavy"})]))


def test_qubo_from_array_sparse_matrix_and_dictionary():
    matrix = np.array([[-3, 4, 0], [0, -2, -1], [1, 0, -1]])
    for form in (matrix, matrix.tolist(), (matrix + matrix.T) / 2, sparse.dok_array(matrix)):
        solution = jaunt.solve_qubo(form)
        assert solution.lower_bound <= solution.objective == solution.x @ matrix @ solution.x == -4
    solution = jaunt.solve_qubo({("xyz"[i], "xyz"[j]): value for (i, j), value in np.ndenumerate(matrix)})
    assert solution.to_dict() == {"x": 0, "y": 1, "z": 1}


@pytest.mark.parametrize(
    ("matrix", "message"), [([[1, 2]], "square"), ([[np.inf]], "finite"), ({"a": 1}, "pair")]
)
def test_invalid_qubo_is_rejected(matrix, message):
    with pytest.raises(jaunt.InputError, match=message):
        jaunt.solve_qubo(matrix)
