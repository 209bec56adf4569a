"""Shared code of the SDP benchmarks: random graph generators and a runner for jaunt."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse
import scipy.spatial
from numpy.typing import ArrayLike, NDArray

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = Path(os.environ.get("JAUNT", ROOT / "build" / "jaunt"))
SHARED_DIRECTORY = Path(os.environ.get("JAUNT_SHARED", ROOT.parent / "shared")) / "graphs"

Graph: TypeAlias = scipy.sparse.coo_matrix  # The upper triangle.
Random = np.random.Generator


def make_simple_graph(vertex_count: int, sources: ArrayLike, targets: ArrayLike) -> Graph:
    """Returns a graph with unit weights, without self-loops or duplicate edges."""
    low, high = np.minimum(sources, targets), np.maximum(sources, targets)
    pairs = np.unique((low * vertex_count + high)[low != high])
    return Graph(
        (np.ones(len(pairs)), (pairs // vertex_count, pairs % vertex_count)),
        shape=(vertex_count, vertex_count),
    )


def make_weighted_graph(graph: Graph, weights: ArrayLike) -> Graph:
    return Graph((weights, (graph.row, graph.col)), shape=graph.shape)


def generate_erdos_renyi_graph(vertex_count: int, degree: float, rng: Random) -> Graph:
    sources, targets = rng.integers(vertex_count, size=(2, round(vertex_count * degree / 2)))
    return make_simple_graph(vertex_count, sources, targets)


def generate_power_law_graph(vertex_count: int, degree: float, rng: Random) -> Graph:
    """The Chung-Lu model with exponent 2.5."""
    probabilities = np.arange(1, vertex_count + 1) ** (-2 / 3)
    sources, targets = rng.choice(
        vertex_count,
        size=(2, round(vertex_count * degree / 2)),
        p=probabilities / probabilities.sum(),
    )
    return make_simple_graph(vertex_count, sources, targets)


def generate_geometric_graph(vertex_count: int, degree: float, rng: Random) -> Graph:
    tree = scipy.spatial.cKDTree(rng.random((vertex_count, 2)))
    pairs = tree.query_pairs(np.sqrt(degree / np.pi / vertex_count), output_type="ndarray")
    return make_simple_graph(vertex_count, pairs[:, 0], pairs[:, 1])


def generate_spin_glass_graph(side_length: int, dimension: int, rng: Random) -> Graph:
    """A torus with Gaussian weights."""
    sites = np.arange(side_length**dimension).reshape((side_length,) * dimension)
    shifted = np.concatenate([np.roll(sites, 1, axis).ravel() for axis in range(dimension)])
    graph = make_simple_graph(sites.size, np.tile(sites.ravel(), dimension), shifted)
    return make_weighted_graph(graph, rng.normal(size=graph.nnz).round(4))


def generate_small_world_graph(vertex_count: int, rng: Random) -> Graph:
    """The Watts-Strogatz model: a ring lattice of degree 6 with rewiring probability 0.1."""
    sources = np.repeat(np.arange(vertex_count), 3)
    targets = (sources + np.tile([1, 2, 3], vertex_count)) % vertex_count
    rewired = rng.random(len(sources)) < 0.1
    return make_simple_graph(
        vertex_count,
        sources,
        np.where(rewired, rng.integers(vertex_count, size=len(sources)), targets),
    )


def generate_regular_graph(vertex_count: int, degree: int, rng: Random) -> Graph:
    """The configuration model: half-edges are paired at random."""
    sources, targets = rng.permutation(np.repeat(np.arange(vertex_count), degree)).reshape(2, -1)
    return make_simple_graph(vertex_count, sources, targets)


def generate_delaunay_graph(vertex_count: int, rng: Random) -> Graph:
    simplices = scipy.spatial.Delaunay(rng.random((vertex_count, 2))).simplices
    return make_simple_graph(vertex_count, simplices.ravel(), np.roll(simplices, 1, axis=1).ravel())


def generate_block_model_graph(
    vertex_count: int, cluster_count: int, intra_degree: float, inter_degree: float, rng: Random
) -> tuple[Graph, NDArray[Any]]:
    """Returns a stochastic block model with mean degrees `intra_degree` and `inter_degree`, and its cluster
    labels."""
    sources = rng.integers(vertex_count, size=round(vertex_count * intra_degree / 2))
    targets = sources % cluster_count + cluster_count * rng.integers(
        vertex_count // cluster_count, size=len(sources)
    )
    inter_cluster_graph = generate_erdos_renyi_graph(vertex_count, inter_degree, rng)
    graph = make_simple_graph(
        vertex_count,
        np.concatenate([sources, inter_cluster_graph.row]),
        np.concatenate([targets, inter_cluster_graph.col]),
    )
    return graph, np.arange(vertex_count) % cluster_count


def write_gset(graph: Graph, path: Path) -> Path:
    table = np.column_stack([graph.row + 1, graph.col + 1, graph.data])
    np.savetxt(path, table, fmt="%d %d %g", header=f"{graph.shape[0]} {graph.nnz}", comments="")
    return path


def run_jaunt(*arguments: object, rank_count: int = 1, thread_count: int = 1) -> dict[str, Any]:
    """Returns the JSON output with timings, whether or not the run converged."""
    launcher = ["mpirun", "-n", str(rank_count)] if rank_count > 1 else []
    completed = subprocess.run(
        [*launcher, str(PROGRAM), *map(str, arguments), "--json", "--timings"],
        env={**os.environ, "OMP_NUM_THREADS": str(thread_count)},
        capture_output=True,
        text=True,
        check=False,
    )
    if completed.returncode not in (0, 3):
        raise RuntimeError(completed.stderr)
    result: dict[str, Any] = json.loads(completed.stdout)
    return result
