"""Measures the time and memory per walker step on gauss-10, on one core, and compares the time with emcee's
overhead.

jaunt's time covers the complete run, including warm-up and storage. It is divided by the number of steps in
the sampling phase, and by the number of steps in all phases.
"""

import argparse
import json
import resource
import time

import numpy as np

from reference_problems import catalog, runner

DIMENSION = 10


def measure_emcee_overhead(walker_count: int = 100_000, step_count: int = 10) -> float:
    """Returns emcee's seconds per walker step, with a constant density and storage disabled."""
    import emcee  # Imported late: a child process's peak memory includes its parent's at fork.

    sampler = emcee.EnsembleSampler(walker_count, DIMENSION, lambda x: np.zeros(len(x)), vectorize=True)
    start = np.random.default_rng(1).normal(size=(walker_count, DIMENSION))
    state = sampler.run_mcmc(start, 1, store=False)
    start_time = time.process_time()
    sampler.run_mcmc(state, step_count, store=False, skip_initial_state_check=True)
    return (time.process_time() - start_time) / (walker_count * step_count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--walkers", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--sweeps", type=int, default=40)
    arguments = parser.parse_args()
    rows = []
    with runner.make_temporary_directory() as directory:
        run_file = runner.write_run_file(catalog.make_problem(f"gauss-{DIMENSION}"), directory)
        for walker_count in sorted(arguments.walkers):  # Ascending, so ru_maxrss is the latest run's peak.
            completed, seconds = runner.run_sampler(
                run_file, [f"walkers={walker_count}", f"sweeps={arguments.sweeps}"]
            )
            if completed.returncode not in (0, 3):
                raise SystemExit(completed.stderr)
            megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6
            rows.append((walker_count, seconds, json.loads(completed.stdout)["evaluations"], megabytes))
    overhead = measure_emcee_overhead()
    print(f"emcee: {1e9 * overhead:.0f} ns per step")
    print("  walkers   CPU s   ns/retained step   emcee/jaunt  ns/any step  peak MB")
    for walker_count, seconds, evaluation_count, megabytes in rows:
        step_seconds = seconds / (walker_count * arguments.sweeps)
        print(
            f"{walker_count:9} {seconds:7.2f} {1e9 * step_seconds:18.0f} {overhead / step_seconds:13.1f}"
            f" {1e9 * seconds / evaluation_count:12.0f} {megabytes:8.0f}"
        )


if __name__ == "__main__":
    main()
