"""Measures the round-trip time of simulated alps on the skew mixture against dimension d, and compares it
with d (log d)^2.

A step is one random-walk move of one walker plus one proposed change of temperature level.
"""

import argparse
import math

import numpy as np

from reference_problems import catalog, runner

SETTINGS = ["move=random-walk", "tempering.ladder=alps", "tempering.scheme=simulated", "walkers=64"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dimensions", type=int, nargs="*", default=[4, 8, 16, 32])
    parser.add_argument("--sweeps", type=int, default=200)
    arguments = parser.parse_args()

    print("   d levels max beta  jump rate  round trips  steps/trip   per d (log d)^2")
    times = []
    for d in arguments.dimensions:
        (run,) = runner.run_problem(
            catalog.make_problem(f"skew-{d}"), [1], [*SETTINGS, f"sweeps={arguments.sweeps}"]
        )
        ladder = run.summary["ladder"]
        times.append(ladder["round_trip_steps"] or math.nan)
        print(
            f"{d:4} {ladder['rungs']:6} {ladder['betas'][-1]:8.0f} {ladder['leap_rate']:10.2f} "
            f"{ladder['round_trips']:12} {times[-1]:11.1f} {times[-1] / (d * math.log(d) ** 2):17.2f}",
            flush=True,
        )
    log_dimensions = np.log(arguments.dimensions)
    measured_exponent, theoretical_exponent = (
        np.polyfit(log_dimensions, y, 1)[0]
        for y in (np.log(times), log_dimensions + 2 * np.log(log_dimensions))
    )
    print(
        f"The time grows as d^{measured_exponent:.2f}. "
        f"Over this range d (log d)^2 grows as d^{theoretical_exponent:.2f}."
    )


if __name__ == "__main__":
    main()
