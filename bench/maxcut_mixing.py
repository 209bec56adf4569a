"""Times `jaunt maxcut` and locuslab/mixing on one core.

Both times exclude reading and rounding. jaunt's includes row reordering and the certificate. Mixing runs with
its fastest factor rank, stops at the first sweep within the gap of the optimum, and computes no certificate.
Its time is that sweep count times the 25th percentile of its sweep times, which removes the effect of other
load on the machine.
"""

import argparse
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import sdp_utils

GAPS = (1e-3, 1e-4)
FACTOR_RANKS = (32, 16, 12, 8, 24, 48)


def measure_mixing_seconds(
    program: Path, graph: Path, factor_rank: int, targets: list[float], timeouts: list[float]
) -> list[float]:
    """Returns the seconds to reach each objective in `targets`, capped at the matching entry of
    `timeouts`."""
    command = [str(program), "-s", "maxcut", "-k", str(factor_rank), "-e", "0", "-t", "max", str(graph)]
    seconds, times = list(timeouts), [0.0]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        sweep_seconds, pending_targets = 0.0, set(range(len(targets)))
        for tokens in (line.split() for line in process.stdout if line.startswith("iter")):
            sweep_count = int(tokens[1])
            if sweep_count == 0:
                continue
            times.append(float(tokens[3]))
            if sweep_count < 64:
                sweep_seconds = float(np.quantile(np.diff(times), 0.25))
            for i in [
                i
                for i in pending_targets
                if -float(tokens[5]) >= targets[i] or sweep_count * sweep_seconds > timeouts[i]
            ]:
                seconds[i] = min(timeouts[i], sweep_count * sweep_seconds)
                pending_targets.remove(i)
            if not pending_targets:
                break
        process.kill()
    return seconds


def write_graphs(directory: Path, seed: int) -> Iterator[Path]:
    for path in sorted(sdp_utils.SHARED_DIRECTORY.glob("gset/G*.txt"), key=lambda path: int(path.stem[1:])):
        (directory / path.name).write_bytes(path.read_bytes())  # Mixing writes to its input's directory.
        yield directory / path.name
    rng = np.random.default_rng(seed)
    dense = sdp_utils.generate_erdos_renyi_graph(500, 200, rng)
    sparse_graph = sdp_utils.generate_erdos_renyi_graph(10_000, 8, rng)
    generated_graphs = {
        "random-30000": sdp_utils.generate_erdos_renyi_graph(30_000, 3, rng),
        "power-law": sdp_utils.generate_power_law_graph(20_000, 6, rng),
        "geometric": sdp_utils.generate_geometric_graph(10_000, 8, rng),
        "spin-glass-3d": sdp_utils.generate_spin_glass_graph(20, 3, rng),
        "small-world": sdp_utils.generate_small_world_graph(10_000, rng),
        "dense-signed": sdp_utils.make_weighted_graph(dense, rng.choice([-1, 1], dense.nnz)),
        "lognormal": sdp_utils.make_weighted_graph(sparse_graph, rng.lognormal(size=sparse_graph.nnz)),
    }
    for name, graph in generated_graphs.items():
        yield sdp_utils.write_gset(graph, directory / f"{name}.txt")


def write_held_out_graphs(directory: Path, seed: int) -> Iterator[Path]:
    """Graph families that were not used to tune jaunt's constants."""
    rng = np.random.default_rng(seed)
    generated_graphs = {
        "cubic": sdp_utils.generate_regular_graph(8000, 3, rng),
        "triangulation": sdp_utils.generate_delaunay_graph(6000, rng),
        "block-model": sdp_utils.generate_block_model_graph(4000, 20, 12, 3, rng)[0],
        "spin-glass-4d": sdp_utils.generate_spin_glass_graph(7, 4, rng),
    }
    for name, graph in generated_graphs.items():
        yield sdp_utils.write_gset(graph, directory / f"{name}.txt")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mixing", type=Path, help="the built program of github.com/locuslab/mixing")
    parser.add_argument("--seed", type=int, default=2, help="seed of the random graphs")
    parser.add_argument("--timeout", type=float, default=10, help="timeout of each Mixing run, in seconds")
    parser.add_argument("--held-out", action="store_true", help="use the held-out graph families")
    options = parser.parse_args()

    print("| graph | jaunt, 1e-3 | Mixing | ratio | jaunt, 1e-4 | Mixing | ratio |\n" + "|---" * 7 + "|")
    ratios = []
    with tempfile.TemporaryDirectory() as directory:
        for graph in (write_held_out_graphs if options.held_out else write_graphs)(
            Path(directory), options.seed
        ):
            runs = [[sdp_utils.run_jaunt("maxcut", graph, "--gap", gap) for _ in range(3)] for gap in GAPS]
            assert all(run["converged"] for repetitions in runs for run in repetitions)
            optimum = sdp_utils.run_jaunt("maxcut", graph, "--gap", 2e-5)["relaxation"]
            mixing_seconds = [options.timeout] * len(GAPS)
            for factor_rank in FACTOR_RANKS:
                mixing_seconds = measure_mixing_seconds(
                    options.mixing, graph, factor_rank, [optimum / (1 + gap) for gap in GAPS], mixing_seconds
                )
            cells = [graph.stem]
            for repetitions, seconds in zip(runs, mixing_seconds, strict=True):
                jaunt_seconds = min(run["solving_seconds"] for run in repetitions)
                ratios.append(seconds / jaunt_seconds)
                cells += [f"{1e3 * jaunt_seconds:.1f} ms", f"{1e3 * seconds:.1f} ms", f"{ratios[-1]:.1f}"]
            print("| " + " | ".join(cells) + " |", flush=True)
    print(f"\nMinimum ratio {min(ratios):.1f}, geometric mean {statistics.geometric_mean(ratios):.1f}")


if __name__ == "__main__":
    main()
