"""Runs `jaunt maxcut` on a large random graph and a large torus, with several rank and thread counts.

Checks that the results are identical, and that with four ranks each uses less than half the memory of a
single rank. Prints the wall time (meaningful only on idle cores), the CPU time of rank 0 and the maximum peak
memory of any rank.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import sdp_utils

LAYOUTS = ((1, 1), (1, 2), (2, 1), (4, 1))  # (rank count, threads per rank)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vertices", type=int, default=10**6)
    vertex_count = parser.parse_args().vertices
    rng = np.random.default_rng(1)
    graphs = {
        "random": sdp_utils.generate_erdos_renyi_graph(vertex_count, 3, rng),
        "torus": sdp_utils.generate_spin_glass_graph(round(vertex_count**0.5), 2, rng),
    }
    print("| graph | ranks | threads | seconds | CPU seconds | MB per rank |\n" + "|---" * 6 + "|")
    for name, graph in graphs.items():
        with tempfile.TemporaryDirectory() as directory:
            path = sdp_utils.write_gset(graph, Path(directory, "graph.txt"))
            runs = [
                sdp_utils.run_jaunt("maxcut", path, rank_count=rank_count, thread_count=thread_count)
                for rank_count, thread_count in LAYOUTS
            ]
        assert vertex_count < 10**6 or runs[-1]["peak_bytes"] < runs[0]["peak_bytes"] / 2
        for (rank_count, thread_count), run in zip(LAYOUTS, runs, strict=True):
            assert all(run[key] == runs[0][key] for key in ("cut", "relaxation", "upper_bound", "iterations"))
            assert run["converged"]
            cpu_seconds = sum(run[f"{phase}_seconds"] for phase in ("reading", "solving", "rounding"))
            seconds, megabytes = run["seconds"], run["peak_bytes"] / 1e6
            print(
                f"| {name} | {rank_count} | {thread_count} "
                f"| {seconds:.1f} | {cpu_seconds:.1f} | {megabytes:.0f} |"
            )


if __name__ == "__main__":
    main()
