"""Counts the likelihood evaluations needed to reach a baseline sampler's ESS. The target is half of the
baseline's count.

The baseline figures are those recorded with the reference problems. baseline_comparison.py measures them
again.
"""

import statistics
import sys

from reference_problems import catalog, runner

# (problem, passing baseline with the fewest evaluations, its ESS, its evaluation count). If another baseline
# has fewer evaluations per effective sample, both are listed. An asterisk means that no baseline passed.
BASELINE_RESULTS = [
    ("k2-24", "nautilus", 10_070, 94_100),
    ("k2-24", "published", 20_000, 80_000),  # From 19,922 and 81,100, rounded in the baseline's favour.
    ("eight-schools", "dynesty", 1_893, 21_158),
    ("eight-schools", "nautilus", 10_030, 37_700),
    ("galaxies", "nautilus", 10_030, 101_700),
    ("gauss-32", "emcee", 96_250, 23_800_000),
    ("mixture-10", "nautilus*", 10_020, 113_800),
    ("skew-20", "UltraNest*", 4_528, 7_540_000),
    ("funnel-10", "nautilus", 10_010, 174_700),
    ("banana-8", "nautilus", 10_070, 141_000),
    ("eggbox-2", "UltraNest", 1_614, 18_438),
]


def main() -> int:
    parser = runner.make_parser(__doc__, seeds="1-3")
    parser.add_argument("problems", nargs="*", default=["all"])
    arguments = parser.parse_args()
    selected_problems, all_targets_met = catalog.expand_groups(arguments.problems), True
    print("problem        baseline        ESS    target  median evals   warm-up   ratio  passed")
    for name, baseline, ess, baseline_evaluation_count in (
        row for row in BASELINE_RESULTS if row[0] in selected_problems
    ):
        runs = list(
            runner.run_problem(catalog.make_problem(name), arguments.seeds, [f"ess={ess}", *arguments.set])
        )
        evaluation_count, warm_up_count = (
            statistics.median(run.summary.get(key, float("inf")) for run in runs)
            for key in ("evaluations", "warm_up_evaluations")
        )
        passed_count, target_count = (
            sum(run.score.outcome == "passed" for run in runs),
            baseline_evaluation_count // 2,
        )
        all_targets_met &= passed_count == len(runs) and evaluation_count <= target_count
        print(
            f"{name:<14} {baseline:<11} {ess:7} {target_count:9} {evaluation_count:13.0f} "
            f"{warm_up_count:9.0f} {evaluation_count / target_count:7.2f}"
            f"  {passed_count} of {len(runs)}",
            flush=True,
        )
    return int(not all_targets_met)


if __name__ == "__main__":
    sys.exit(main())
