"""Times `jaunt embed` and SciPy's eigsh on stochastic block models, and scores both against the true labels.

Times are CPU seconds on one core. jaunt's time includes k-means; eigsh's excludes scikit-learn's k-means.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import tempfile
import time
from pathlib import Path

import numpy as np
import scipy.sparse.linalg
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize

import sdp_utils

VERTEX_COUNT = 20_000
MODELS = (
    (200, 20, 5),
    (200, 10, 10),
    (20, 20, 5),
    (20, 8, 10),
)  # (cluster count, intra degree, inter degree)


def main() -> None:
    print(
        "| clusters | degree in, out | jaunt | eigsh | ratio | jaunt's ARI | eigsh's ARI |\n"
        + "|---" * 7
        + "|"
    )
    for cluster_count, intra_degree, inter_degree in MODELS:
        graph, true_labels = sdp_utils.generate_block_model_graph(
            VERTEX_COUNT, cluster_count, intra_degree, inter_degree, np.random.default_rng(1)
        )
        with tempfile.TemporaryDirectory() as directory:
            path, labels_path = (
                sdp_utils.write_gset(graph, Path(directory, "graph.txt")),
                Path(directory, "labels.txt"),
            )
            jaunt_seconds = sdp_utils.run_jaunt(
                "embed", path, "--clusters", cluster_count, "--labels", labels_path
            )["solving_seconds"]
            jaunt_labels = np.loadtxt(labels_path, dtype=int)[:, 1]

        adjacency = (graph + graph.T).tocsr()
        scale = scipy.sparse.diags(np.maximum(np.ravel(adjacency.sum(axis=1)), 1) ** -0.5)
        start_time = time.process_time()
        _, vectors = scipy.sparse.linalg.eigsh(
            scale @ adjacency @ scale, k=cluster_count, which="LA", tol=1e-3
        )
        eigsh_seconds = time.process_time() - start_time
        eigsh_labels = KMeans(cluster_count, n_init=3, random_state=1).fit_predict(normalize(vectors))
        print(
            f"| {cluster_count} | {intra_degree}, {inter_degree} | {jaunt_seconds:.2f} s "
            f"| {eigsh_seconds:.2f} s | {eigsh_seconds / jaunt_seconds:.1f} "
            f"| {adjusted_rand_score(true_labels, jaunt_labels):.3f} "
            f"| {adjusted_rand_score(true_labels, eigsh_labels):.3f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
