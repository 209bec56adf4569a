"""Compares jaunt with emcee, nautilus, dynesty and UltraNest on the same compiled likelihoods, on one core.

Writes baselines.md and baselines.svg. Baseline results are cached in --results; jaunt always runs again.
A baseline passes if log Z is within 4 of its standard errors, mode weights within 0.02, means within 0.1 sd
and sds within 10%. jaunt must meet the stricter tolerances of accuracy.py.
"""

import argparse
import json
import math
import os
import resource
import signal
import subprocess
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from reference_problems import catalog, runner
from reference_problems.problem import ROOT, ReferenceSolution
from reference_problems.scoring import Json, Score, Tolerances, score_summary

PACKAGES = {"emcee": "emcee", "nautilus": "nautilus-sampler", "dynesty": "dynesty", "ultranest": "ultranest"}
PROBLEMS = "k2-24 eight-schools galaxies gauss-32 mixture-10 skew-20 funnel-10 banana-8 eggbox-2".split()
BASELINE_TOLERANCES = Tolerances(mean=0.1, sd=0.1, weight=0.02, log_z=math.inf)
JAUNT_CONFIGURATIONS = {"jaunt": [], "jaunt, ess = 100000": ["ess=100000"]}
SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


@dataclass(frozen=True)
class Row:
    problem: str
    sampler: str
    result: str
    evaluation_count: int = 0
    seconds: float = 0
    ess: float = 0

    @property
    def ess_per_second(self) -> float:
        return self.ess / self.seconds


def make_scored_row(problem: str, sampler: str, summary: Json, seconds: float, result: Score) -> Row:
    violation_text = "".join(f": {violation}" for violation in result.violations[:1])
    outcome = (
        "chain too short" if sampler == "emcee" and result.outcome == "not converged" else result.outcome
    )
    return Row(
        problem, sampler, outcome + violation_text, summary["evaluations"], seconds, summary["min_ess"]
    )


def install_baselines(prefix: Path) -> Path:
    python = prefix / "bin" / "python"
    if not python.exists():
        packages = ["python=3.11", "matplotlib-base", *PACKAGES.values()]
        subprocess.run(
            ["micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", *packages], check=True
        )
    return python


def run_module(python: Path, *arguments: str | Path, timeout: int | None = None) -> int:
    """Returns the exit status. `timeout` is in CPU seconds."""

    def set_resource_limits() -> None:
        if timeout:
            resource.setrlimit(resource.RLIMIT_CPU, (timeout, 2 * timeout))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    with runner.make_temporary_directory() as directory:  # A timed-out baseline cannot clean up.
        environment = (
            os.environ
            | SINGLE_THREAD_ENVIRONMENT
            | {"PYTHONPATH": str(ROOT / "bench"), "TMPDIR": str(directory)}
        )
        command = [python, "-m", *arguments]
        return subprocess.call(
            command, env=environment, preexec_fn=set_resource_limits, stdout=subprocess.DEVNULL
        )


def run_baseline(
    baseline: str, name: str, reference: ReferenceSolution, arguments: argparse.Namespace
) -> Row:
    path = arguments.results / f"{name}.{baseline}.{arguments.seed}.json"
    if not path.exists() or json.loads(path.read_text()).get("limit", math.inf) < arguments.timeout:
        module_arguments = [baseline, name, str(arguments.seed), str(arguments.timeout), path]
        status = run_module(
            arguments.python,
            "reference_problems.baseline_samplers",
            *module_arguments,
            timeout=arguments.timeout,
        )
        if status == -signal.SIGXCPU:
            path.write_text(json.dumps({"limit": arguments.timeout}))
        elif status != 0:
            return Row(name, baseline, f"error: exit status {status}")
    summary = json.loads(path.read_text())
    if "limit" in summary:
        return Row(name, baseline, f"timed out after {summary['limit']} s")
    reference = replace(reference, log_z=None) if summary["log_evidence"] is None else reference
    return make_scored_row(
        name, baseline, summary, summary["seconds"], score_summary(reference, summary, BASELINE_TOLERANCES)
    )


def format_table(rows: list[Row]) -> str:
    """Each ratio is relative to the best passing baseline or, if marked with an asterisk, to the best ESS per
    second that any baseline reports."""
    lines = [
        "| problem | sampler | evaluations | CPU s | ESS | ESS per s | ratio to best baseline | result |"
    ]
    lines.append("|---|---|--:|--:|--:|--:|--:|---|")
    for row in rows:
        baseline_rows = [
            other for other in rows if other.problem == row.problem and other.sampler in PACKAGES
        ]
        passing_rates = [baseline.ess_per_second for baseline in baseline_rows if baseline.result == "passed"]
        rates = passing_rates or [baseline.ess_per_second for baseline in baseline_rows if baseline.ess]
        is_comparable = rates and row.sampler in JAUNT_CONFIGURATIONS and row.result == "passed"
        ratio = (
            f"{row.ess_per_second / max(rates):,.1f}{'' if passing_rates else '*'}" if is_comparable else ""
        )
        cells = (
            f"{row.evaluation_count:,} | {row.seconds:.2f} | {row.ess:,.0f} | {row.ess_per_second:,.0f}"
            if row.ess
            else "| | |"
        )
        lines.append(f"| {row.problem} | {row.sampler} | {cells} | {ratio} | {row.result} |")
    return "\n".join(lines) + "\n"


def parse_arguments() -> argparse.Namespace:
    directory = runner.PROGRAM.parent / "baselines"
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("problems", nargs="*", default=PROBLEMS)
    parser.add_argument("--baselines", nargs="+", choices=PACKAGES, default=list(PACKAGES))
    parser.add_argument(
        "--python", type=Path, help="an interpreter with the baselines and Matplotlib; default: install one"
    )
    parser.add_argument(
        "--timeout", type=int, default=1200, help="CPU time limit of each baseline run, in seconds"
    )
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--results", type=Path, default=directory, help="the directory of raw results")
    parser.add_argument(
        "--output", type=Path, default=directory, help="the directory for the table and the plot"
    )
    arguments = parser.parse_args()
    arguments.python = arguments.python or install_baselines(directory / "environment")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    subprocess.run(["cmake", "--build", runner.PROGRAM.parent, "--target", "baseline_model"], check=True)
    for directory in arguments.results, arguments.output:
        directory.mkdir(parents=True, exist_ok=True)
    rows = []
    for name in catalog.expand_groups(arguments.problems):
        problem = catalog.make_problem(name)
        if not problem.reference:
            continue
        for sampler, settings in JAUNT_CONFIGURATIONS.items():
            (run,) = runner.run_problem(problem, [arguments.seed], settings)
            error_row = Row(name, sampler, "error")
            rows.append(
                make_scored_row(name, sampler, run.summary, run.seconds, run.score)
                if run.summary
                else error_row
            )
        rows += [
            run_baseline(baseline, name, problem.reference, arguments) for baseline in arguments.baselines
        ]
    print(format_table(rows), end="")
    (arguments.output / "baselines.md").write_text(format_table(rows))
    rows_path = arguments.results / "rows.json"
    rows_path.write_text(json.dumps([asdict(row) for row in rows]))
    raise SystemExit(
        run_module(
            arguments.python,
            "reference_problems.baseline_plot",
            rows_path,
            arguments.output / "baselines.svg",
        )
    )


if __name__ == "__main__":
    main()
