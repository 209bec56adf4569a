"""Runs generated problems and counts the outcomes: passed, not converged and failed."""

import sys
from collections import Counter

from reference_problems import runner
from reference_problems.generator import GeneratedMixture


def main() -> int:
    parser = runner.make_parser(__doc__, seeds="0-99")
    parser.add_argument(
        "--dimensions",
        type=runner.parse_integer_ranges,
        default="2-50",
        help="run only problems of these dimensions",
    )
    arguments = parser.parse_args()
    outcome_counts: Counter[str] = Counter()
    print(runner.HEADER)
    for seed in arguments.seeds:
        generated = GeneratedMixture(seed)
        if generated.dimension not in arguments.dimensions:
            continue
        (run,) = runner.run_problem(generated.make_problem(), [seed], arguments.set)
        outcome_counts[run.score.outcome] += 1
        feature_codes = "".join(feature[:2] for feature in generated.features)
        name = f"{generated.dimension}d {generated.mode_count}m {feature_codes}"
        print(run.format_row(name), flush=True)
    print(", ".join(f"{run_count} {outcome}" for outcome, run_count in outcome_counts.most_common()))
    return int(outcome_counts["failed"] + outcome_counts["error"] > 0)


if __name__ == "__main__":
    sys.exit(main())
