"""Measures each move's evaluations per effective sample on one built-in model, and the calibration of its
standard errors.

With several seeds, the last column is the standard deviation of the means across seeds divided by their
reported standard error, as a root mean square over the parameters. It should be near 1.
"""

import argparse

import numpy as np

from move_utils import sample_builtin

MOVES = ["teleport", "pairwise", "serial-teleport", "random-walk", "stretch", "mala", "hmc"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--moves", nargs="+", default=MOVES, choices=MOVES)
    parser.add_argument("--seeds", type=int, default=1)
    arguments = parser.parse_args()
    print("move             converged  acceptance  evals/ESS  without warm-up  CPU seconds  sd of mean/SE")
    for move in arguments.moves:
        settings = {"kernel" if move == "pairwise" else "move": move}
        runs = [
            sample_builtin(arguments.model, None, "", seed=seed + 1, **settings)
            for seed in range(arguments.seeds)
        ]
        summaries = [run.summary for run in runs]
        means, standard_errors = (
            np.array([[parameter[key] for parameter in s["parameters"]] for s in summaries])
            for key in ("mean", "mean_error")
        )
        variance_ratios = (
            means.var(axis=0, ddof=1) / (standard_errors**2).mean(axis=0) if len(runs) > 1 else np.nan
        )
        sampling_costs = [run.get_sampling_evaluation_count() / run.summary["min_ess"] for run in runs]
        print(
            f"{move:16} {sum(s['converged'] for s in summaries):9}",
            f"{np.median([s['acceptance'] for s in summaries]):11.2f}",
            f"{np.median([s['evaluations'] / s['min_ess'] for s in summaries]):10.1f}",
            f"{np.median(sampling_costs):16.1f}",
            f"{np.median([run.cpu_seconds for run in runs]):12.2f}",
            f"{np.sqrt(np.mean(variance_ratios)):14.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
