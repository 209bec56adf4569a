"""Compares the CPU seconds that jaunt and the baseline samplers need for an ESS of 10,000, from Python with a
vectorised NumPy likelihood.

Requires the baseline samplers and a build with -DJAUNT_PYTHON_PACKAGE=ON. Each run uses one thread in a
separate process, and imports are not timed. A baseline has the settings of baseline_comparison.py, and its
time is scaled by 10,000 / its reported ESS. It times out after --timeout-factor times jaunt's time.
"""

import argparse
import importlib
import math
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, replace
from typing import Any

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np  # noqa: E402

from baseline_comparison import BASELINE_TOLERANCES  # noqa: E402
from reference_problems import baseline_samplers, built_in, runner  # noqa: E402
from reference_problems.problem import (  # noqa: E402
    Array,
    ReferenceSolution,
    compute_normal_log_density,
    make_moments,
)
from reference_problems.scoring import Tolerances, score_summary  # noqa: E402

sys.path.insert(0, str(runner.PROGRAM.parent / "python"))
jaunt = importlib.import_module("jaunt")

TARGET_ESS = 10_000


@dataclass
class Model:
    """A likelihood under uniform priors, with the interface of baseline_samplers.Model."""

    evaluate_model: Callable[[Array], Array]
    lower: Array
    upper: Array
    reference: ReferenceSolution
    evaluation_count = 0
    periodic = ()

    def __post_init__(self) -> None:
        self.dimension = len(self.lower)
        self.names = built_in.make_element_names(self.dimension)

    def compute_quantities(self, unit_points: Array) -> Array:
        return (self.lower + (self.upper - self.lower) * unit_points).T

    def compute_log_likelihood(self, unit_points: Array) -> Array:
        self.evaluation_count += len(unit_points)
        is_in_support = ((unit_points > 0) & (unit_points < 1)).all(axis=1)
        return np.where(is_in_support, self.evaluate_model(self.compute_quantities(unit_points).T), -np.inf)


def make_bounded_model(
    evaluate_model: Callable[[Array], Array], half_widths: list[float], reference: ReferenceSolution
) -> Model:
    return Model(evaluate_model, -np.array(half_widths), np.array(half_widths), reference)


def make_regression_model(d: int = 5, observation_count: int = 200) -> Model:
    """Polynomial regression on noisy data. The posterior is Gaussian, and far from the prior's bounds."""
    design = np.vander(np.linspace(0, 2, observation_count), d)
    data = design @ np.ones(d) + np.random.default_rng(1).normal(size=observation_count)
    covariance = np.linalg.inv(design.T @ design)
    posterior_mean = covariance @ design.T @ data

    def evaluate_model(x: Array) -> Array:
        return -0.5 * np.square(x @ design.T - data).sum(axis=1)

    log_z = (
        evaluate_model(posterior_mean[None])[0]
        + np.linalg.slogdet(math.tau * covariance)[1] / 2
        - d * math.log(100)
    )
    return make_bounded_model(
        evaluate_model,
        [50] * d,
        ReferenceSolution(
            make_moments(built_in.make_element_names(d), posterior_mean, np.diag(covariance)), log_z
        ),
    )


def make_eggbox_model() -> Model:
    def evaluate_model(x: Array) -> Array:
        return (2 + np.cos(x / 2).prod(axis=1)) ** 5

    return Model(evaluate_model, np.zeros(2), np.full(2, 10 * math.pi), built_in.compute_eggbox_reference())


def make_banana_model(d: int = 8) -> Model:
    def evaluate_model(x: Array) -> Array:
        x_even, x_odd = x[:, ::2], x[:, 1::2]
        return (
            compute_normal_log_density(x_even, 0, 1) + compute_normal_log_density(x_odd, x_even**2, 0.3)
        ).sum(axis=1)

    return make_bounded_model(evaluate_model, [30] * d, built_in.compute_banana_reference(d))


def make_funnel_model(d: int = 10) -> Model:
    def evaluate_model(x: Array) -> Array:
        conditional_log_densities = compute_normal_log_density(x[:, 1:], 0, np.exp(x[:, :1] / 2))
        return compute_normal_log_density(x[:, 0], 0, 1.5) + conditional_log_densities.sum(axis=1)

    return make_bounded_model(evaluate_model, [10] + [80] * (d - 1), built_in.compute_funnel_reference(d))


def make_mixture_model(d: int = 10) -> Model:
    means, sds = (
        built_in.make_mixture_centers((-1.0) ** np.arange(d), 5, 5),
        np.array([[0.3], [0.4], [0.5], [0.6]]),
    )

    def evaluate_model(x: Array) -> Array:
        mode_log_densities = compute_normal_log_density(x[:, None], means, sds).sum(axis=2) + np.log(
            [0.4, 0.3, 0.2, 0.1]
        )
        return np.logaddexp.reduce(mode_log_densities, axis=1)

    return make_bounded_model(evaluate_model, [10] * d, built_in.compute_mixture_reference(d))


PROBLEMS = {
    "regression-5": make_regression_model,
    "eggbox-2": make_eggbox_model,
    "banana-8": make_banana_model,
    "funnel-10": make_funnel_model,
    "mixture-10": make_mixture_model,
}


class SamplerTimeout(BaseException):
    pass


def run_jaunt(name: str, seed: int) -> tuple[float, str]:
    model = PROBLEMS[name]()
    bounds = zip(model.lower, model.upper, strict=True)
    priors = {f"x{i}": f"uniform({low}, {high})" for i, (low, high) in enumerate(bounds)}
    start_time = time.process_time()
    summary = jaunt.sample(
        model.evaluate_model, priors, vectorize=True, ess=TARGET_ESS, seed=seed, progress=False
    ).summary
    seconds = time.process_time() - start_time
    for row, element in zip(summary["parameters"], model.names, strict=True):
        row["name"] = element
    return seconds, score_summary(model.reference, summary, Tolerances.from_ess(TARGET_ESS)).outcome


def run_baseline(sampler: str, name: str, seed: int, timeout: float) -> tuple[float, str]:
    def raise_timeout(*_: object) -> None:
        raise SamplerTimeout

    model = PROBLEMS[name]()
    signal.signal(signal.SIGPROF, raise_timeout)
    signal.setitimer(signal.ITIMER_PROF, timeout)
    start_time = time.process_time()
    try:
        with open(os.devnull, "w") as null_device, redirect_stdout(null_device), redirect_stderr(null_device):
            sampler_result = baseline_samplers.BASELINE_SAMPLERS[sampler](
                model, seed, 1.6 * timeout
            )  # emcee samples for half of this limit.
    except SamplerTimeout:
        return timeout, "timed out"
    seconds = time.process_time() - start_time
    signal.setitimer(signal.ITIMER_PROF, 0)
    reference = replace(model.reference, log_z=None) if sampler_result.log_z is None else model.reference
    outcome = score_summary(
        reference, baseline_samplers.make_summary(model, sampler_result, reference), BASELINE_TOLERANCES
    ).outcome
    return (
        seconds * TARGET_ESS / sampler_result.ess,
        "chain too short" if outcome == "not converged" else outcome,
    )


def run_in_subprocess(run: Callable[..., tuple[float, str]], *arguments: Any) -> tuple[float, str]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(run, *arguments).result()


def format_cell(seconds: float, outcome: str) -> str:
    if outcome == "timed out":
        return f"over {seconds:.1f}"
    return f"{seconds:.2f}" if outcome == "passed" else f"{seconds:.2f}, {outcome}"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("problems", nargs="*", default=list(PROBLEMS))
    parser.add_argument(
        "--baselines",
        nargs="*",
        choices=baseline_samplers.BASELINE_SAMPLERS,
        default=list(baseline_samplers.BASELINE_SAMPLERS),
    )
    parser.add_argument("--timeout-factor", type=float, default=10)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    for sampler in options.baselines:
        importlib.import_module(sampler)
    print(
        "|",
        " | ".join(["Problem", "jaunt", *options.baselines]),
        "|\n|---|" + "--:|" * (1 + len(options.baselines)),
    )
    for name in options.problems:
        jaunt_result = run_in_subprocess(run_jaunt, name, options.seed)
        baseline_results = [
            run_in_subprocess(
                run_baseline, sampler, name, options.seed, options.timeout_factor * jaunt_result[0]
            )
            for sampler in options.baselines
        ]
        print(
            "|",
            " | ".join([name, *(format_cell(*result) for result in [jaunt_result, *baseline_results])]),
            "|",
            flush=True,
        )


if __name__ == "__main__":
    main()
