"""Compares jaunt with ptemcee 1.0.0: evaluations and CPU time for equal standard errors of the mode weights.

Both use the same compiled model. ptemcee starts from the prior, on an adaptive ladder that ends at beta = 0,
and the first half of its chain is discarded. Its standard error (SE) comes from batch means. jaunt's `ess`
is increased until its SE is no larger, and its cost includes warm-up.
Install ptemcee with `micromamba create -p DIRECTORY -c conda-forge --no-deps ptemcee`.
"""

import argparse
import ctypes
import importlib
import math
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from reference_problems import catalog, runner
from reference_problems.problem import Array, Problem, ReferenceSolution
from reference_problems.scoring import find_nearest_modes

WALKER_COUNT, BATCH_COUNT = 64, 10
LADDERS = {
    "hat, random-walk": ["move=random-walk", "tempering.ladder=hat"],
    "alps, random-walk": ["move=random-walk", "tempering.ladder=alps"],
    "default": [],
}


def compile_model(problem: Problem, directory: Path) -> Callable[[Array], float]:
    runner.write_run_file(problem, directory)
    subprocess.run(
        ["cc", "-O2", "-shared", "-fPIC", "model.c", "-o", "model.so", "-lm"], cwd=directory, check=True
    )
    function = ctypes.CDLL(str(directory / "model.so")).jaunt_log_likelihood
    function.argtypes, function.restype = [ctypes.c_char_p, ctypes.c_void_p], ctypes.c_double
    return lambda x: function(x.tobytes(), None)


def run_ptemcee(
    problem: Problem, reference: ReferenceSolution, max_evaluations: float
) -> tuple[Array, Array, int, float]:
    """Returns the mode weights, their standard errors, the evaluation count and the CPU seconds."""
    np.__dict__["float"] = float  # ptemcee uses np.float, which NumPy has removed.
    names, evaluation_count, rng = list(reference.moments), 0, np.random.RandomState(1)
    level_count = 6 + len(names)
    with runner.make_temporary_directory() as directory:
        model = compile_model(problem, directory)

    def compute_log_likelihood(x: Array) -> float:
        nonlocal evaluation_count
        evaluation_count += 1
        return model(x)

    def compute_log_prior(x: Array) -> float:
        return 0.0 if max(map(abs, x.tolist())) < 100 else -math.inf

    sampler = importlib.import_module("ptemcee").Sampler(
        WALKER_COUNT,
        len(names),
        compute_log_likelihood,
        compute_log_prior,
        ntemps=level_count,
        Tmax=np.inf,
        random=rng,
    )
    starts, start_time = rng.uniform(-100, 100, (level_count, WALKER_COUNT, len(names))), time.process_time()
    steps = sampler.sample(
        starts, int(max_evaluations / (level_count * WALKER_COUNT)), storechain=False, adapt=True
    )
    chain = np.array([positions[0].copy() for positions, _, _ in steps])
    seconds = time.process_time() - start_time
    labels = np.array(find_nearest_modes(reference, names, chain[len(chain) // 2 :].reshape(-1, len(names))))
    batch_weights = np.array(
        [batch.mean(0) for batch in np.array_split(np.eye(len(reference.modes))[labels], BATCH_COUNT)]
    )
    return (
        batch_weights.mean(0),
        batch_weights.std(0, ddof=1) / math.sqrt(BATCH_COUNT),
        evaluation_count,
        seconds,
    )


def run_jaunt(problem: Problem, settings: list[str], target_standard_error: float) -> runner.Run:
    ess = 0.12 / target_standard_error**2
    while True:
        (run,) = runner.run_problem(problem, [1], [*settings, f"ess={ess:.0f}"])
        standard_error = max(mode["weight_error"] for mode in run.summary["modes"])
        if standard_error <= target_standard_error or not run.summary["converged"]:
            return run
        ess = 1.05 * run.summary["min_ess"] * (standard_error / target_standard_error) ** 2


def compare_samplers(name: str, max_evaluations: float) -> None:
    problem = catalog.make_problem(name)
    assert problem.reference is not None
    reference = replace(problem.reference, log_z=None)  # A random walk does not estimate log Z.
    problem = replace(problem, reference=reference)
    weights, standard_errors, evaluation_count, seconds = run_ptemcee(problem, reference, max_evaluations)
    deviations = abs(weights - [mode.weight for mode in reference.modes])
    passed = bool(np.all(deviations < 4 * standard_errors) and deviations.max() < 0.05)
    print(
        f"{name}\n  {'ptemcee':<18} {evaluation_count:9} evaluations {seconds:7.2f} s  "
        f"SE {standard_errors.max():.4f}  "
        f"error {deviations.max():.4f}  {'passed' if passed else 'failed'}: {weights.round(3)}"
    )
    for label, settings in LADDERS.items():
        run = run_jaunt(problem, settings, float(standard_errors.max()) if passed else 0.005)
        jaunt_evaluation_count, standard_error = (
            run.summary["evaluations"],
            max(mode["weight_error"] for mode in run.summary["modes"]),
        )
        max_deviation = max(
            abs(entry.deviation) for entry in run.score.estimate_errors if entry.kind == "weight"
        )
        ratios = (
            f": 1/{evaluation_count / jaunt_evaluation_count:.1f} of the evaluations, "
            f"1/{seconds / run.seconds:.0f} of the time"
        )
        print(
            f"  {label:<18} {jaunt_evaluation_count:9} evaluations {run.seconds:7.2f} s  "
            f"SE {standard_error:.4f}  error {max_deviation:.4f}  "
            f"{run.score.outcome}{ratios if passed else ''}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("ptemcee", help="the directory that contains the ptemcee package")
    parser.add_argument("problems", nargs="*", default=catalog.GROUPS["unequal"])
    parser.add_argument("--calls", type=float, default=4e6, help="ptemcee's proposals on each problem")
    arguments = parser.parse_args()
    sys.path.append(arguments.ptemcee)
    for name in arguments.problems:
        compare_samplers(name, arguments.calls)


if __name__ == "__main__":
    main()
