"""Reproduces the talk's table for Gaussian-process hyperparameters: density evaluations per effective sample.

For the serial teleport this is the autocorrelation time of the ensemble mean, in steps per walker. The
proposal covariance is 0.01 I, and the walkers start at draws of the default sampler. The posterior of rho has
its prior's Cauchy tail, so rare excursions dominate its autocorrelation time; the estimate for log rho has
lower variance.
"""

import argparse

import numpy as np

from move_utils import Array, Run, sample_builtin

# Model: (observable, published autocorrelation time by walker count or None, published speed-up).
PUBLISHED_RESULTS: dict[str, tuple[str, dict[int, int | None], float]] = {
    "gaussian-process-1": ("rho", {1: 2111, 10: 867, 50: 97}, 2111 / 97),
    "gaussian-process-3": ("l11", {1: None, 100: None}, 16),
}


def estimate_autocorrelation_time(series: Array) -> tuple[float, float]:
    """Returns the integrated autocorrelation time and its standard error, with a window of five
    autocorrelation times (Madras and Sokal)."""
    power = np.abs(np.fft.rfft(series - series.mean(), 2 * len(series))) ** 2
    covariances = np.fft.irfft(power)[: len(series)]
    times = 2 * np.cumsum(covariances / covariances[0]) - 1
    window = int(np.argmax(np.arange(len(times)) >= 5 * times))
    return times[window], times[window] * np.sqrt((4 * window + 2) / len(series))


def run_default_sampler(model: str, options: str) -> Run:
    run = sample_builtin(model, options=options)
    evaluation_count, ess = run.summary["evaluations"], run.summary["min_ess"]
    print(
        f"default sampler: {evaluation_count / ess:.2f} for its lowest-ESS parameter, warm-up included",
        end="",
    )
    print("" if run.summary["converged"] else " (not converged)")
    return run


def measure_serial_teleport(
    model: str, options: str, start: dict[str, Array], observable: str, evaluation_count: int
) -> Array:
    """Returns (autocorrelation time, standard error) for `observable` and for its logarithm."""
    run = sample_builtin(
        model,
        start,
        options,
        move="serial-teleport",
        proposal_covariance=(0.01 * np.eye(len(start))).tolist(),
        sweeps=evaluation_count // len(start[observable]),
        stored_draws=evaluation_count,
    )
    draws = run.draws[observable]
    return np.array([estimate_autocorrelation_time(values.mean(axis=0)) for values in (draws, np.log(draws))])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--models", nargs="+", default=list(PUBLISHED_RESULTS), choices=list(PUBLISHED_RESULTS)
    )
    parser.add_argument("--calls", type=float, default=1e6, help="density evaluations per row")
    parser.add_argument("--data-seed", type=int, default=1)
    arguments = parser.parse_args()
    options = f"data_seed = {arguments.data_seed}"
    for model in arguments.models:
        observable, published_times, published_gain = PUBLISHED_RESULTS[model]
        print(model)
        default_run = run_default_sampler(model, options)
        names = [parameter["name"] for parameter in default_run.summary["parameters"]]
        print(f"walkers   talk {observable:>15} {'log ' + observable:>15}")
        rows = []
        for walker_count, published_time in published_times.items():
            start = {name: default_run.draws[name][:walker_count, -1] for name in names}
            rows.append(measure_serial_teleport(model, options, start, observable, int(arguments.calls)))
            cells = [f"{time:7.0f} +- {error:4.0f}" for time, error in rows[-1]]
            print(f"{walker_count:7} {published_time or '':>6}", *cells, flush=True)
        print(
            f"   gain {published_gain:6.0f}",
            *(f"{gain:7.1f}{'':8}" for gain in rows[0][:, 0] / rows[-1][:, 0]),
        )


if __name__ == "__main__":
    main()
