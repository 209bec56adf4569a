"""Checks the calibration of reported standard errors: the RMS of error / standard error should be near 1."""

import math
import sys
from collections import defaultdict

from reference_problems import catalog, runner

PROBLEMS = ["mixture-10", "eggbox-2", "banana-8", "shells-2", "needle-2"]  # Exact references.
KINDS = ["mean", "weight", "log Z"]
MIN_RMS, MAX_RMS = 0.7, 1.3


def print_row(name: str, z_scores: dict[str, list[float]]) -> bool:
    """Prints the RMS z-score of each kind. Returns whether all are in [MIN_RMS, MAX_RMS]."""
    rms_values = {
        kind: math.hypot(*z_scores[kind]) / math.sqrt(len(z_scores[kind])) for kind in KINDS if z_scores[kind]
    }
    out_of_range = [kind for kind, value in rms_values.items() if not MIN_RMS <= value <= MAX_RMS]
    cells = "".join(f"{rms_values[kind]:8.2f}" if kind in rms_values else " " * 8 for kind in KINDS)
    print(
        f"{name:<19}{cells}  {'outside: ' * bool(out_of_range)}{', '.join(out_of_range)}".rstrip(), flush=True
    )
    return not out_of_range


def main() -> int:
    parser = runner.make_parser(__doc__, seeds="1-20")
    parser.add_argument("problems", nargs="*", default=PROBLEMS)
    arguments = parser.parse_args()
    print(f"{'problem':<19}{''.join(f'{kind:>8}' for kind in KINDS)}")
    pooled_z_scores: dict[str, list[float]] = defaultdict(list)
    all_passed = True
    for name in catalog.expand_groups(arguments.problems):
        z_scores: dict[str, list[float]] = defaultdict(list)
        for run in runner.run_problem(catalog.make_problem(name), arguments.seeds, arguments.set):
            if run.score.outcome != "passed":
                all_passed = False
                print(run.format_row(name))
            for error in run.score.estimate_errors:
                z_score = error.deviation / error.standard_error if error.standard_error else math.inf
                z_scores[error.kind].append(z_score)
                pooled_z_scores[error.kind].append(z_score)
        print_row(name, z_scores)
    # The RMS of one problem's 20 log Z values is out of range with probability 6%, so the exit status uses
    # the pooled z-scores.
    return int(not (print_row("all", pooled_z_scores) and all_passed))


if __name__ == "__main__":
    sys.exit(main())
