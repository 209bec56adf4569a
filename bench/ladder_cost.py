"""Compares the CPU time of a sweep of 10 temperature levels of 10^5 walkers with a sweep of 10^6 untempered
walkers.

Each time is the difference between a long and a short run, which cancels warm-up, burn-in and output.
"""

import argparse

from reference_problems import catalog, runner

LADDERS = {
    "power": [1.5**k for k in range(10)],
    "hat": [1.5**k for k in range(10)],
    "alps": [1.5**-k for k in range(10)],
}


def measure_sweep_seconds(name: str, sweep_count: int, settings: list[str]) -> float:
    short_run, long_run = (
        next(
            runner.run_problem(
                catalog.make_problem(name),
                [1],
                [*settings, "stored_draws=1000", f"sweeps={total_sweep_count}"],
            )
        )
        for total_sweep_count in (4, 4 + sweep_count)
    )
    return (long_run.seconds - short_run.seconds) / sweep_count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problem", default="mixture-10")
    parser.add_argument("--walkers", type=int, default=100_000, help="walkers per temperature level")
    parser.add_argument("--sweeps", type=int, default=32)
    parser.add_argument("--ladders", nargs="+", choices=LADDERS, default=list(LADDERS))
    arguments = parser.parse_args()

    untempered_seconds = measure_sweep_seconds(
        arguments.problem, arguments.sweeps, [f"walkers={10 * arguments.walkers}"]
    )
    print(f"none   {1000 * untempered_seconds:7.1f} ms", flush=True)
    for ladder in arguments.ladders:
        settings = [f"tempering.ladder={ladder}", f"tempering.temperatures={LADDERS[ladder]}"]
        seconds = measure_sweep_seconds(
            arguments.problem, arguments.sweeps, [*settings, f"walkers={arguments.walkers}"]
        )
        print(
            f"{ladder:<6} {1000 * seconds:7.1f} ms, "
            f"{seconds / untempered_seconds:.2f} times the untempered sweep",
            flush=True,
        )


if __name__ == "__main__":
    main()
