"""The talk's mean-field experiment: a double well, started with weights 0.9 and 0.1.

Compares the serial teleport with the mean-field equation and with walkers that do not interact. Time is in
steps per walker. The talk's rate of 2 is that of the chi-square divergence, which is quadratic in the error
of a mode weight.
"""

import argparse

import matplotlib.pyplot as plt
import numpy as np
from scipy.integrate import solve_ivp
from scipy.ndimage import gaussian_filter1d

from move_utils import Array, sample_builtin

BETA, SIGMA, SWEEP_COUNT = 5.0, 0.0125, 8
GRID = (np.arange(-700, 700) + 0.5) * (SIGMA / 6)
TARGET_DENSITY = np.exp(-BETA * (GRID**4 - GRID**2))
TARGET_DENSITY /= TARGET_DENSITY.sum()
INITIAL_DENSITY = TARGET_DENSITY * np.where(GRID < 0, 1.8, 0.2)
TIMES = np.arange(SWEEP_COUNT + 1.0)


def solve_mean_field(times: Array) -> Array:
    """Returns the mass at x > 0 at `times`, under d rho / dt = (1 - rho / (Z pi)) Q rho."""

    def compute_time_derivative(_: float, density: Array) -> Array:
        proposal_density = gaussian_filter1d(density, SIGMA / (GRID[1] - GRID[0]))
        density_ratio = density / TARGET_DENSITY
        return np.asarray((1 - density_ratio / (density_ratio @ proposal_density)) * proposal_density)

    solution = solve_ivp(
        compute_time_derivative, (0, times[-1]), INITIAL_DENSITY, t_eval=times, rtol=1e-7, atol=1e-14
    )
    return np.asarray(solution.y[GRID > 0].sum(axis=0))


def simulate_walkers(move: str, walker_count: int, seed: int) -> Array:
    """Returns every walker's position at each of TIMES."""
    quantiles = np.random.default_rng(seed).permutation((np.arange(walker_count) + 0.5) / walker_count)
    start = np.interp(quantiles, np.cumsum(INITIAL_DENSITY) - INITIAL_DENSITY / 2, GRID)
    run = sample_builtin(
        "double-well",
        {"x": start},
        f"beta = {BETA}",
        move=move,
        proposal_covariance=[[SIGMA**2]],
        sweeps=SWEEP_COUNT,
        seed=seed,
    )
    return np.column_stack([start, run.draws["x"]])


def compute_chi_square(weight: Array) -> Array:
    """Returns the chi-square divergence of the true weights (0.5, 0.5) from (weight, 1 - weight)."""
    return np.asarray((weight - 0.5) ** 2 / (weight * (1 - weight)))


def fit_decay_rate(weight: Array, window: slice) -> float:
    return float(-np.polyfit(TIMES[window], np.log(compute_chi_square(weight[window])), 1)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--walkers", type=int, default=4000)
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--plot", default="mean_field.png")
    arguments = parser.parse_args()
    seeds = range(1, arguments.seeds + 1)
    runs = np.array([simulate_walkers("serial-teleport", arguments.walkers, seed) for seed in seeds])
    weights = (runs > 0).mean(axis=1)
    weight, mean_field_weight = weights.mean(axis=0), solve_mean_field(TIMES)
    independent_weight = (simulate_walkers("random-walk", arguments.walkers, 1) > 0).mean(axis=0)

    print("time  serial-teleport  mean field  random-walk")
    for row in zip(TIMES, weight, mean_field_weight, independent_weight, strict=True):
        print("{:4.0f}  {:15.4f}  {:10.4f}  {:11.4f}".format(*row))
    # In this window the log divergence is linear in time and still exceeds the Monte Carlo noise.
    fit_window = slice(2, 5)
    bootstrap_weights = np.random.default_rng(1).choice(weights, (500, len(weights))).mean(axis=1)
    error = np.std([fit_decay_rate(bootstrap_weight, fit_window) for bootstrap_weight in bootstrap_weights])
    print(
        f"rate of chi-square over times 2 to 4: {fit_decay_rate(weight, fit_window):.2f} +- {error:.2f}",
        end="",
    )
    print(
        f"; mean field {fit_decay_rate(mean_field_weight, fit_window):.2f}, "
        f"and {fit_decay_rate(mean_field_weight, slice(6, None)):.2f} over 6 to 8"
    )

    figure, (density_axes, weight_axes, divergence_axes) = plt.subplots(
        1, 3, figsize=(13, 3.8), layout="constrained"
    )
    for time in (0, 1, 2, 3, SWEEP_COUNT):
        density_axes.hist(runs[:, :, time].ravel(), 70, density=True, histtype="step", label=f"t = {time}")
    density_axes.plot(GRID, TARGET_DENSITY / (GRID[1] - GRID[0]), "k:", label="target")
    density_axes.set(xlabel="x", ylabel="density of the walkers")
    density_axes.legend()
    plot_times = np.linspace(0, SWEEP_COUNT, 81)
    for axes, transform in ((weight_axes, np.asarray), (divergence_axes, compute_chi_square)):
        axes.plot(plot_times, transform(solve_mean_field(plot_times)), "k", label="mean field")
        axes.plot(TIMES, transform(weight), "o", label="serial-teleport")
        axes.plot(TIMES, transform(independent_weight), "s", label="random-walk")
    weight_axes.set(xlabel="steps per walker", ylabel="P(x > 0)")
    divergence_axes.plot(
        plot_times[20:], 100 * np.exp(-2 * plot_times[20:]), "--", color="gray", label="rate 2"
    )
    divergence_axes.set(xlabel="steps per walker", ylabel="chi-square of the mode weights", yscale="log")
    divergence_axes.legend()
    figure.savefig(arguments.plot, dpi=120)
    print(f"wrote {arguments.plot}")


if __name__ == "__main__":
    main()
