"""Runs one baseline sampler on one problem.

python -m reference_problems.baseline_samplers SAMPLER PROBLEM SEED SECONDS RESULT.json

Every baseline samples the unit cube, which the prior's quantile function maps to the parameters.
"""

import ctypes
import json
import math
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import ndtri

from . import catalog, runner
from .problem import Array, ReferenceSolution, compute_weighted_moments
from .scoring import Json, find_nearest_modes

LIBRARY = runner.PROGRAM.parent / "libbaseline_model.so"
MIN_LOG_LIKELIHOOD = -1e300  # UltraNest rejects infinite values.


class Model:
    """ctypes wrapper of the compiled model in LIBRARY."""

    def __init__(self, run_file: Path, settings: list[str]) -> None:
        self.library = library = ctypes.CDLL(str(LIBRARY), ctypes.RTLD_GLOBAL)
        overrides = (ctypes.c_char_p * len(settings))(*map(str.encode, settings))
        self.dimension: int = library.baseline_open_model(bytes(run_file), overrides, len(settings))
        library.baseline_get_names.restype = ctypes.c_char_p
        for function in library.baseline_evaluate_log_likelihood, library.baseline_compute_quantities:
            function.argtypes = [ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p]
        self.names: list[str] = library.baseline_get_names().decode().splitlines()
        self.periodic = [i for i in range(self.dimension) if library.baseline_is_periodic(i)]
        self.evaluation_count = 0

    def compute_log_likelihood(self, unit_points: Array) -> Array:
        """Returns -inf for points outside the unit cube."""
        normals, values = np.ascontiguousarray(ndtri(unit_points)), np.empty(len(unit_points))
        self.library.baseline_evaluate_log_likelihood(
            normals.ctypes.data, len(unit_points), values.ctypes.data
        )
        self.evaluation_count += len(unit_points)
        return values

    def compute_quantities(self, unit_points: Array) -> Array:
        normals, values = (
            np.ascontiguousarray(ndtri(unit_points)),
            np.empty((len(self.names), len(unit_points))),
        )
        self.library.baseline_compute_quantities(normals.ctypes.data, len(unit_points), values.ctypes.data)
        return values


@dataclass(frozen=True)
class SamplerResult:
    unit_points: Array
    weights: Array
    ess: float  # As reported by the sampler.
    log_z: float | None = None
    log_z_error: float | None = None
    converged: bool = True


def compute_kish_ess(weights: Array) -> float:
    return float(weights.sum() ** 2 / (weights**2).sum())


def run_emcee(model: Model, seed: int, time_limit: float) -> SamplerResult:
    """Runs differential evolution moves, which emcee recommends for multimodal targets, for min(30,
    time_limit / 2) CPU seconds. Discards the first half as burn-in."""
    import emcee

    np.random.seed(seed)
    walker_count, thinning = max(64, 4 * model.dimension), 10
    moves = [(emcee.moves.DEMove(), 0.9), (emcee.moves.DEMove(gamma0=1.0), 0.1)]
    sampler = emcee.EnsembleSampler(
        walker_count, model.dimension, model.compute_log_likelihood, moves=moves, vectorize=True
    )
    start = np.random.random((200 * walker_count, model.dimension))
    start = start[
        np.argsort(-model.compute_log_likelihood(start))[:walker_count]
    ]  # Highest-likelihood draws.
    chain, deadline = [], time.process_time() + min(30, time_limit / 2)
    for state in sampler.sample(start, iterations=None, thin_by=thinning, store=False):
        chain.append(state.coords.copy())
        if time.process_time() > deadline:
            break
    retained_chain = np.array(chain[len(chain) // 2 :])
    max_autocorrelation_time = max(
        np.nan_to_num(emcee.autocorr.integrated_time(retained_chain, tol=0), nan=len(retained_chain)).max(), 1
    )
    unit_points = retained_chain.reshape(-1, model.dimension)
    return SamplerResult(
        unit_points,
        np.ones(len(unit_points)),
        len(unit_points) / max_autocorrelation_time,
        converged=len(retained_chain) > 50 * max_autocorrelation_time,
    )


def run_nautilus(model: Model, seed: int, _: float) -> SamplerResult:
    import nautilus

    periodic = np.array(model.periodic) if model.periodic else None
    sampler = nautilus.Sampler(
        np.copy,
        model.compute_log_likelihood,
        model.dimension,
        2000,
        periodic=periodic,
        vectorized=True,
        seed=seed,
    )
    sampler.run(n_eff=10_000, discard_exploration=True)
    unit_points, log_weights, _ = sampler.posterior()
    return SamplerResult(
        unit_points, np.exp(log_weights), sampler.n_eff, sampler.log_z, 1 / math.sqrt(sampler.n_eff)
    )


def run_dynesty(model: Model, seed: int, _: float) -> SamplerResult:
    import dynesty

    sampler = dynesty.NestedSampler(
        lambda point: model.compute_log_likelihood(point[None])[0],
        np.copy,
        model.dimension,
        nlive=500,
        periodic=model.periodic or None,
        rstate=np.random.default_rng(seed),
    )
    sampler.run_nested(print_progress=False)
    results, weights = sampler.results, sampler.results.importance_weights()
    return SamplerResult(
        results.samples, weights, compute_kish_ess(weights), results.logz[-1], results.logzerr[-1]
    )


def run_ultranest(model: Model, seed: int, _: float) -> SamplerResult:
    import ultranest
    from ultranest import popstepsampler

    np.random.seed(seed)
    sampler = ultranest.ReactiveNestedSampler(
        list(map(str, range(model.dimension))),
        lambda unit_points: np.maximum(model.compute_log_likelihood(unit_points), MIN_LOG_LIKELIHOOD),
        wrapped_params=[i in model.periodic for i in range(model.dimension)],
        vectorized=True,
    )
    if model.dimension >= 8:
        sampler.stepsampler = popstepsampler.PopulationSimpleSliceSampler(
            400, 2 * model.dimension, popstepsampler.generate_mixture_random_direction
        )
    result = sampler.run(min_num_live_points=400, show_status=False, viz_callback=False)
    samples = result["weighted_samples"]
    return SamplerResult(
        samples["upoints"], samples["weights"], result["ess"], result["logz"], result["logzerr"]
    )


BASELINE_SAMPLERS = {
    "emcee": run_emcee,
    "nautilus": run_nautilus,
    "dynesty": run_dynesty,
    "ultranest": run_ultranest,
}


def make_summary(model: Model, sampler_result: SamplerResult, reference: ReferenceSolution) -> Json:
    """Returns a summary in jaunt's JSON schema. Baselines report no standard errors for means and weights."""
    is_retained = sampler_result.weights > 1e-12 * sampler_result.weights.max()
    values, weights = (
        model.compute_quantities(sampler_result.unit_points[is_retained]),
        sampler_result.weights[is_retained] / sampler_result.weights[is_retained].sum(),
    )
    moments = zip(model.names, (compute_weighted_moments(row, weights) for row in values), strict=True)
    mode_indices = np.array(find_nearest_modes(reference, model.names, values.T) if reference.modes else [])
    modes = [
        {
            "weight": weights[is_in_mode].sum(),
            "weight_error": math.inf,
            "mean": values[:, is_in_mode].mean(1).tolist(),
        }
        for is_in_mode in (mode_indices == k for k in np.unique(mode_indices))
    ]
    return {
        "converged": bool(sampler_result.converged),
        "evaluations": model.evaluation_count,
        "min_ess": float(sampler_result.ess),
        "log_evidence": sampler_result.log_z,
        "log_evidence_error": sampler_result.log_z_error,
        "parameters": [
            {"name": name, "mean": m.mean, "sd": m.sd, "mean_error": math.inf} for name, m in moments
        ],
        "derived": [],
        "modes": modes,
    }


def main(sampler_name: str, name: str, seed: str, time_limit: str, output_path: str) -> None:
    problem = catalog.make_problem(name)
    assert problem.reference, f"{name} has no reference solution"
    __import__(sampler_name)  # Exclude the import from the timing.
    with runner.make_temporary_directory() as directory:
        model = Model(runner.write_run_file(problem, directory), list(problem.settings))
        start_time = time.process_time()
        sampler_result = BASELINE_SAMPLERS[sampler_name](model, int(seed), float(time_limit))
        cpu_seconds = time.process_time() - start_time
        Path(output_path).write_text(
            json.dumps(make_summary(model, sampler_result, problem.reference) | {"seconds": cpu_seconds})
        )
        model.library.baseline_close_model()


if __name__ == "__main__":
    main(*sys.argv[1:])
