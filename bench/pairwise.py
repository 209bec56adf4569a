"""Measures the CPU time of one sweep with the pairwise kernel against the walker count, and compares it with
emcee's KDE move."""

import argparse
import time

import emcee
import numpy as np

from move_utils import sample_builtin


def measure_sweep_seconds(model: str, walker_count: int) -> tuple[float, float]:
    """Returns the CPU seconds per sweep and the acceptance rate. Subtracting a shorter run cancels warm-up
    and output."""
    extra_sweep_count = max(2, 1_000_000 // walker_count)
    short_run, long_run = (
        sample_builtin(model, kernel="pairwise", walkers=walker_count, sweeps=sweep_count, stored_draws=1000)
        for sweep_count in (1, 1 + extra_sweep_count)
    )
    return (long_run.cpu_seconds - short_run.cpu_seconds) / extra_sweep_count, long_run.summary["acceptance"]


def measure_emcee_seconds(dimension: int, walker_count: int) -> float:
    """Times one step on a vectorised standard normal, so that the move accounts for nearly all of the
    time."""
    sampler = emcee.EnsembleSampler(
        walker_count,
        dimension,
        lambda x: -0.5 * (x * x).sum(axis=1),
        moves=emcee.moves.KDEMove(),
        vectorize=True,
    )
    start = np.random.default_rng(1).normal(size=(walker_count, dimension))
    start_time = time.process_time()
    sampler.run_mcmc(start, 1, store=False, skip_initial_state_check=True)
    return time.process_time() - start_time


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=["banana-2", "gauss-3", "banana-4"])
    parser.add_argument(
        "--emcee-walkers",
        type=int,
        default=30000,
        help="emcee's walker count; its step time is quadratic in it",
    )
    arguments = parser.parse_args()
    for model in arguments.models:
        seconds = {}
        for walker_count in (arguments.emcee_walkers, 10**5, 10**6):
            seconds[walker_count], acceptance = measure_sweep_seconds(model, walker_count)
            print(
                f"{model} {walker_count:8} walkers: {seconds[walker_count]:.4f} s per sweep, "
                f"acceptance {acceptance:.2f}"
            )
        emcee_seconds = measure_emcee_seconds(int(model.rsplit("-")[-1]), arguments.emcee_walkers)
        print(f"{model}: 10^6 walkers cost {seconds[10**6] / seconds[10**5]:.1f} times 10^5; ", end="")
        print(
            f"emcee takes {emcee_seconds:.1f} s, "
            f"{emcee_seconds / seconds[arguments.emcee_walkers]:.0f} times as long"
        )


if __name__ == "__main__":
    main()
