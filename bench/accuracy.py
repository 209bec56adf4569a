"""Runs reference problems and prints one row per run.

"max z" is the largest error of a mean, a mode weight or log Z, in reported standard errors.
"log Z" is the error of log Z.
"""

import sys
from collections import Counter

from reference_problems import catalog, runner


def main() -> int:
    parser = runner.make_parser(__doc__, seeds="1")
    groups = "\n".join(
        f"{name}: {' '.join(names)}" for name, names in catalog.GROUPS.items() if name != "all"
    )
    parser.add_argument(
        "problems", nargs="+", help=f"problems, generated-SEED, all, or these groups:\n{groups}"
    )
    arguments = parser.parse_args()
    outcome_counts: Counter[str] = Counter()
    print(runner.HEADER)
    for name in catalog.expand_groups(arguments.problems):
        for run in runner.run_problem(catalog.make_problem(name), arguments.seeds, arguments.set):
            print(run.format_row(name), flush=True)
            outcome_counts[run.score.outcome] += 1
    print(", ".join(f"{run_count} {outcome}" for outcome, run_count in outcome_counts.most_common()))
    return int(set(outcome_counts) != {"passed"})


if __name__ == "__main__":
    sys.exit(main())
