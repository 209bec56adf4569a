"""Reproduces the two Max-Cut figures of Lindsey's talk on entropic SDP, for random graphs of mean degree 3.

The left panel shows the certified gap against iterations. The right panel shows the approximation ratio: the
cut weight divided by the certified upper bound.
"""

import argparse
import tempfile
from pathlib import Path

import h5py
import numpy as np
from matplotlib.figure import Figure

import sdp_utils

LINE_STYLES = {10: "-", 32: ":", 100: "--"}  # Indexed by beta.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figure_path", type=Path, help="the file to write")
    parser.add_argument("--sizes", type=int, nargs="+", default=[500, 5000, 50_000])
    parser.add_argument("--iterations", type=int, default=150)
    options = parser.parse_args()

    figure = Figure(figsize=(10, 4), layout="constrained")
    gap_axes, ratio_axes = figure.subplots(1, 2)
    print("| beta | vertices | gap | hyperplanes | annealed |\n" + "|---" * 5 + "|")
    for beta, style in LINE_STYLES.items():
        ratios = []
        for color_index, vertex_count in enumerate(options.sizes):
            with tempfile.TemporaryDirectory() as directory:
                graph = sdp_utils.write_gset(
                    sdp_utils.generate_erdos_renyi_graph(vertex_count, 3, np.random.default_rng(1)),
                    Path(directory, "graph.txt"),
                )
                output = Path(directory, "run.h5")
                settings = f"--method entropic --beta {beta} --gap 1e-5 --max-iterations {options.iterations}"
                result = sdp_utils.run_jaunt("maxcut", graph, "--output", output, *settings.split())
                with h5py.File(output) as file:
                    iterations = file["history_iteration"][1:]
                    gaps = file["history_upper_bound"][1:] / file["history_objective"][1:] - 1
            gap_axes.plot(
                iterations,
                gaps,
                style,
                color=f"C{color_index}",
                label=f"n = {vertex_count:,}" if style == "-" else None,
            )
            ratios.append([result[key] / result["upper_bound"] for key in ("hyperplane_cut", "cut")])
            print(
                f"| {beta} | {vertex_count} | {result['gap']:.2g} "
                f"| {ratios[-1][0]:.3f} | {ratios[-1][1]:.3f} |"
            )
        hyperplane_ratios, annealed_ratios = np.transpose(ratios)
        ratio_axes.plot(options.sizes, hyperplane_ratios, style + "o", color="black", label=f"β = {beta}")
        ratio_axes.plot(
            options.sizes,
            annealed_ratios,
            style + "o",
            color="C3",
            label="annealed" if style == "-" else None,
        )
    ratio_axes.axhline(0.878, color="grey", linewidth=0.8, label="0.878")
    gap_axes.set(xlabel="iteration", ylabel="certified gap", yscale="log", title="Convergence profile")
    ratio_axes.set(xlabel="vertices", ylabel="cut / upper bound", xscale="log", title="Approximation ratio")
    gap_axes.legend(loc="upper right")
    ratio_axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    figure.savefig(options.figure_path, dpi=90)


if __name__ == "__main__":
    main()
