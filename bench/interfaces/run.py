"""Times each feature through the command line, C++ and Python, in CPU seconds on one thread.

    cmake -B build -DJAUNT_PYTHON_PACKAGE=ON -DPython_EXECUTABLE=$(which python) && cmake --build build
    python bench/interfaces/run.py [--size tiny|small|large] [--only PATTERN] [--repeats N]

The command line and C++ are timed as complete processes. Python is timed around the call, with a vectorised
NumPy likelihood, and "ratio" is its time / (command-line time + time inside the likelihood).
"""

import argparse
import importlib
import itertools
import json
import math
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np  # noqa: E402
from scipy import io, sparse  # noqa: E402

SCRIPT_DIRECTORY = Path(__file__).resolve().parent
BUILD_DIRECTORY = (
    Path(os.environ.get("JAUNT", SCRIPT_DIRECTORY.parents[1] / "build" / "jaunt")).resolve().parent
)
sys.path.insert(0, str(BUILD_DIRECTORY / "python"))
jaunt = importlib.import_module("jaunt")

CLUSTER_COUNT = 4
Call = Callable[[], Any]


@dataclass(frozen=True)
class ProblemSize:
    dimension: int
    walker_count: int
    sweep_count: int
    vertex_count: int
    large_walker_count: int


SIZES = {
    "tiny": ProblemSize(2, 64, 4, 200, 1000),
    "small": ProblemSize(5, 512, 100, 3000, 10_000),
    "large": ProblemSize(20, 8192, 100, 200_000, 1_000_000),
}


@dataclass(frozen=True)
class Feature:
    name: str
    run_cli: Call
    run_cpp: Call | None = None
    run_python: Call | None = None
    prepare_inputs: Call = lambda: None


def run_program(program: str, *arguments: object) -> Any:
    completed = subprocess.run(
        [BUILD_DIRECTORY / program, *map(str, arguments)], capture_output=True, text=True
    )
    if completed.returncode not in (0, 3):
        raise RuntimeError(completed.stderr.strip())
    return json.loads(completed.stdout) if completed.stdout.startswith("{") else None


def make_cli_call(*arguments: object) -> Call:
    return partial(run_program, "jaunt", *arguments)


def make_cpp_call(*arguments: object) -> Call:
    return partial(run_program, "bench_caller", *arguments)


class ChainModel:
    """The NumPy equivalent of chain.c. `seconds` accumulates the CPU time spent in its methods."""

    seconds = 0.0

    @classmethod
    def compute_log_likelihood(cls, x: np.ndarray) -> np.ndarray:
        start_time = time.process_time()
        total = np.square(x[:, 0] * x[:, 0] - 4)
        for i in range(1, x.shape[1]):
            total += np.square(x[:, i] - 0.5 * x[:, i - 1])
        total *= -2
        cls.seconds += time.process_time() - start_time
        return total

    @classmethod
    def compute_gradient(cls, x: np.ndarray) -> np.ndarray:
        start_time = time.process_time()
        gradient = np.column_stack(
            [-8 * x[:, 0] * (x[:, 0] * x[:, 0] - 4), -4 * (x[:, 1:] - 0.5 * x[:, :-1])]
        )
        gradient[:, :-1] -= 0.5 * gradient[:, 1:]
        cls.seconds += time.process_time() - start_time
        return gradient


def delete_run_files() -> None:
    for path in Path().glob("*.h5*"):
        path.unlink()


def make_sampling_feature(
    name: str,
    size: ProblemSize,
    move: str = "teleport",
    kernel: str = "islands",
    ladder: str = "",
    scheme: str = "parallel",
) -> Feature:
    settings = {"walkers": size.walker_count, "sweeps": size.sweep_count, "move": move, "kernel": kernel}
    tempering = {"ladder": ladder, "scheme": scheme} if ladder else {}
    gradient = ChainModel.compute_gradient if move in ("mala", "hmc") else None
    flags = ["-ffp-contract=off"] + ["-DGRADIENT"] * bool(gradient)
    keys = settings | {"model.source": str(SCRIPT_DIRECTORY / "chain.c"), "model.flags": flags}
    keys |= {f"tempering.{key}": value for key, value in tempering.items()}

    def prepare_inputs() -> None:
        text = "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
        Path("run.toml").write_text(
            f'{text}[[parameter]]\nname = "x"\nprior = "normal(0, 3)"\nsize = {size.dimension}'
        )
        delete_run_files()
        subprocess.run(
            [BUILD_DIRECTORY / "jaunt", "sample", "run.toml", "--set", "max_evaluations=1"],
            capture_output=True,
        )  # Fills the model cache.
        delete_run_files()

    def run_python() -> Any:
        priors = {"x": jaunt.Parameter("normal(0, 3)", size=size.dimension)}
        options = settings | {"tempering": tempering or None, "output": "python.h5", "progress": False}
        return jaunt.sample(
            ChainModel.compute_log_likelihood, priors, vectorize=True, gradient=gradient, **options
        ).summary

    run_cpp = make_cpp_call("sample", size.dimension, *settings.values(), ladder, scheme, "cpp.h5")
    return Feature(name, make_cli_call("sample", "run.toml", "--json"), run_cpp, run_python, prepare_inputs)


def make_call_sequence(*calls: Any) -> Call:
    return lambda: [call() for call in calls]


def generate_sampler_features(size: ProblemSize) -> Iterator[Feature]:
    yield make_sampling_feature("warm-up", replace(size, sweep_count=1))
    for move in ("teleport", "random-walk", "stretch", "mala", "hmc"):
        yield make_sampling_feature(f"move {move}", size, move)
    reduced_size = replace(
        size, walker_count=size.walker_count // 4
    )  # Their cost is quadratic in walker_count.
    yield make_sampling_feature("move serial-teleport", reduced_size, "serial-teleport", "pairwise")
    yield make_sampling_feature("kernel pairwise", reduced_size, kernel="pairwise")
    for ladder, scheme in [*itertools.product(("power", "hat", "alps"), ["parallel"]), ("hat", "simulated")]:
        yield make_sampling_feature(f"ladder {ladder}, {scheme}", size, ladder=ladder, scheme=scheme)

    resume_feature = make_sampling_feature("resume", size)
    yield replace(
        resume_feature,
        prepare_inputs=make_call_sequence(
            resume_feature.prepare_inputs,
            resume_feature.run_cli,
            resume_feature.run_cpp,
            resume_feature.run_python,
        ),
    )
    prepare_result = make_call_sequence(resume_feature.prepare_inputs, resume_feature.run_cli)
    yield Feature(
        "summary", make_cli_call("summary", "run.h5"), None, lambda: str(jaunt.load("run.h5")), prepare_result
    )
    yield Feature("draws", make_cli_call("draws", "run.h5", "-o", "draws.csv"), prepare_inputs=prepare_result)
    report = Feature(
        "report",
        make_cli_call("report", "run.h5"),
        make_cpp_call("report", "run.h5"),
        lambda: jaunt.load("run.h5").report("page.html"),
        prepare_result,
    )
    yield report
    large_ensemble_feature = make_sampling_feature(
        "", replace(size, walker_count=size.large_walker_count, sweep_count=4)
    )
    yield replace(
        report,
        name=f"report of {size.large_walker_count} walkers",
        prepare_inputs=make_call_sequence(
            large_ensemble_feature.prepare_inputs, large_ensemble_feature.run_cli
        ),
    )


def write_graph(vertex_count: int) -> sparse.coo_array:
    """Writes a stochastic block model of mean degree 10 in every timed file format, and returns its
    matrix."""
    rng = np.random.default_rng(1)
    sources = np.repeat(np.arange(vertex_count), 5)
    offsets = CLUSTER_COUNT * rng.integers(1, vertex_count // CLUSTER_COUNT, sources.size) + (
        rng.random(sources.size) < 0.1
    )
    edges = np.unique(np.sort([sources, (sources + offsets) % vertex_count], axis=0), axis=1)
    matrix = sparse.coo_array((np.ones(edges.shape[1]), tuple(edges)), shape=(vertex_count, vertex_count))
    save_edges = partial(np.savetxt, X=edges.T + 1, comments="")
    save_edges("graph.gset", fmt="%d %d 1", header=f"{vertex_count} {matrix.nnz}")
    save_edges("graph.edges", fmt="v%d v%d")
    save_edges("graph.dimacs", fmt="e %d %d", header=f"p edge {vertex_count} {matrix.nnz}")
    io.mmwrite("graph.mtx", matrix.T, symmetry="symmetric")
    rows = [" ".join(str(v + 1) for v in row) for row in (matrix + matrix.T).tolil().rows]
    Path("graph.metis").write_text("\n".join([f"{vertex_count} {matrix.nnz}", *rows, ""]))
    diagonal = "".join(f"{v} 1 {v} {v} 1\n" for v in range(1, vertex_count + 1))
    save_edges(
        "graph.dat-s",
        fmt="0 1 %d %d -0.25",
        header=f"{vertex_count}\n1\n{vertex_count}\n{'1 ' * vertex_count}",
        footer=diagonal,
    )
    np.rec.fromarrays([*edges, matrix.data], formats="i4,i4,f8").tofile("graph.raw")
    return matrix


def generate_graph_features(size: ProblemSize) -> Iterator[Feature]:
    matrix = write_graph(size.vertex_count)
    for name, method in (("maxcut", "auto"), ("entropic", "entropic")):
        yield Feature(
            name,
            make_cli_call("maxcut", "graph.gset", "--method", method, "--json"),
            make_cpp_call(name, size.vertex_count, "graph.raw"),
            lambda method=method: jaunt.maxcut(matrix, method=method, progress=False).summary,
        )
    yield Feature(
        "embed",
        make_cli_call("embed", "graph.gset", "--clusters", CLUSTER_COUNT, "--json"),
        make_cpp_call("embed", size.vertex_count, "graph.raw", CLUSTER_COUNT),
        lambda: jaunt.embed(matrix, CLUSTER_COUNT, progress=False).summary,
    )
    yield Feature("sdp", make_cli_call("sdp", "graph.dat-s"))
    for file_format in ("gset", "edges", "mtx", "metis", "dimacs", "dat-s"):
        subcommand = "sdp" if file_format == "dat-s" else "maxcut"
        yield Feature(
            f"read {file_format}",
            make_cli_call(subcommand, f"graph.{file_format}", "--max-iterations", 1, "--timings", "--json"),
        )


def get_cpu_seconds() -> float:
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure_feature(feature: Feature, repeat_count: int) -> list[str]:
    """Returns the table cells: each interface's minimum time over `repeat_count` runs, and whether the
    results are identical."""
    min_times, distinct_results = [(math.inf, 0.0)] * 3, set()
    for _ in range(repeat_count):
        feature.prepare_inputs()
        for column, call in enumerate((feature.run_cli, feature.run_cpp, feature.run_python)):
            if call is None:
                continue
            ChainModel.seconds, start_time = 0.0, get_cpu_seconds()
            result = call()
            seconds = get_cpu_seconds() - start_time
            if isinstance(result, dict):
                seconds = result.get("reading_seconds", seconds)
                distinct_results.add(
                    str([value for key, value in result.items() if not key.endswith(("seconds", "bytes"))])
                )
            min_times[column] = min(min_times[column], (seconds, ChainModel.seconds))
    (cli_seconds, _), (cpp_seconds, _), (python_seconds, likelihood_seconds) = min_times
    cells = [
        f"{value:.3f}" if 0 < value < math.inf else ""
        for value in (cli_seconds, cpp_seconds, python_seconds, likelihood_seconds)
    ]
    match_cell = (
        ""
        if feature.run_cpp is None or not distinct_results
        else "yes"
        if len(distinct_results) == 1
        else "NO"
    )
    return [
        *cells,
        f"{python_seconds / (cli_seconds + likelihood_seconds):.2f}" if feature.run_python else "",
        match_cell,
    ]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--size", choices=SIZES, action="append", help="small and large by default")
    parser.add_argument(
        "--only", default="", help="time only the features that match this regular expression"
    )
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print(
        "| feature | size | command line | C++ | Python | in NumPy | ratio | same result |\n"
        + "|---" * 8
        + "|"
    )
    failure_count = 0
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        os.environ["XDG_CACHE_HOME"] = directory
        for name in options.size or ["small", "large"]:
            for feature in itertools.chain(
                generate_sampler_features(SIZES[name]), generate_graph_features(SIZES[name])
            ):
                if not re.search(options.only, feature.name):
                    continue
                try:
                    cells = measure_feature(feature, options.repeats)
                except (RuntimeError, ValueError) as error:
                    cells, failure_count = [f"failed: {error}"], failure_count + 1
                print("|", " | ".join([feature.name, name, *cells]), "|", flush=True)
    return 1 if failure_count else 0


if __name__ == "__main__":
    sys.exit(main())
