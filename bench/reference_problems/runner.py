"""Runs `jaunt sample` on a reference problem."""

import argparse
import json
import os
import resource
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .problem import ROOT, Problem
from .scoring import Json, Score, Tolerances, score_summary

PROGRAM = Path(os.environ.get("JAUNT", ROOT / "build" / "jaunt")).resolve()
DEFAULT_ESS = 1e4
HEADER = "problem             seed outcome        max z   log Z     evals   warm-up   CPU s       ESS modes"


@dataclass(frozen=True)
class Run:
    seed: int
    summary: Json  # Empty if jaunt exited with an error or was stopped.
    score: Score
    seconds: float  # CPU time.
    error_message: str = ""

    def format_row(self, name: str) -> str:
        prefix = f"{name:<19} {self.seed:>4} {self.score.outcome:<13}"
        if not self.summary:
            return f"{prefix} {self.error_message}"
        summary, estimate_errors = self.summary, self.score.estimate_errors
        max_z_score = min(max((error.z_score for error in estimate_errors), default=0), 999)
        log_z = "".join(f"{error.deviation:+.4f}" for error in estimate_errors if error.kind == "log Z")
        annotations = [str(violation) for violation in self.score.violations[:2]]
        annotations += [f"{len(self.score.missing_modes)} modes missing"] if self.score.missing_modes else []
        annotations += [problem[:60] for problem in summary["problems"][:2]]
        ess, mode_count = summary["min_ess"] or 0, len(summary["modes"])
        return (
            f"{prefix} {max_z_score:6.1f} {log_z:>7} "
            f"{summary['evaluations']:9} {summary['warm_up_evaluations']:9} "
            f"{self.seconds:7.2f} {ess:9.0f} {mode_count:5}  {'; '.join(annotations)}"
        ).rstrip()


def write_run_file(problem: Problem, directory: Path) -> Path:
    """Writes the problem's files to `directory` if it has any, and returns the run file's path."""
    if isinstance(problem.run_file, Path):
        return problem.run_file
    for name, text in {**problem.files, "run.toml": problem.run_file}.items():
        (directory / name).write_text(text)
    return directory / "run.toml"


def make_set_options(settings: Sequence[str]) -> list[str]:
    return [token for setting in settings for token in ("--set", setting)]


def make_tolerances(settings: Sequence[str]) -> Tolerances:
    return Tolerances.from_ess(
        float(dict(setting.split("=", 1) for setting in settings).get("ess", DEFAULT_ESS))
    )


def get_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@contextmanager
def make_temporary_directory() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="jaunt-") as directory:
        yield Path(directory)


def run_sampler(run_file: Path, settings: Sequence[str]) -> tuple[subprocess.CompletedProcess[str], float]:
    """Runs `jaunt sample` on one thread. Returns the completed process and its CPU seconds."""
    with make_temporary_directory() as directory:
        command = [
            PROGRAM,
            "sample",
            run_file,
            "--json",
            "--output",
            directory / "run.h5",
            *make_set_options(settings),
        ]
        environment, start_cpu_seconds = {**os.environ, "OMP_NUM_THREADS": "1"}, get_child_cpu_seconds()
        completed = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
        return completed, get_child_cpu_seconds() - start_cpu_seconds


def run_problem(problem: Problem, seeds: Sequence[int], settings: Sequence[str] = ()) -> Iterator[Run]:
    settings = [*settings, *problem.settings]
    with make_temporary_directory() as directory:
        run_file = write_run_file(problem, directory)
        if "source" in run_file.read_text():  # Compile the model before the timed runs.
            run_sampler(run_file, [*problem.settings, "max_evaluations=1"])
        for seed in seeds:
            completed, seconds = run_sampler(run_file, [*settings, f"seed={seed}"])
            if completed.returncode in (0, 3):
                summary = json.loads(completed.stdout)
                yield Run(
                    seed,
                    summary,
                    score_summary(problem.reference, summary, make_tolerances(settings)),
                    seconds,
                )
            else:
                message = " ".join(completed.stderr.splitlines()[-2:])[:200]
                outcome = "stopped" if completed.returncode == 75 else "error"
                yield Run(seed, {}, Score(outcome), seconds, f"exit status {completed.returncode}: {message}")


def parse_integer_ranges(text: str) -> list[int]:
    """Parses comma-separated inclusive ranges, such as 1-3,7."""
    ranges = [part.split("-") for part in text.split(",")]
    return [seed for bounds in ranges for seed in range(int(bounds[0]), int(bounds[-1]) + 1)]


def make_parser(description: str | None, seeds: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--seeds", type=parse_integer_ranges, default=seeds, help=f"ranges such as 1-3,7 (default: {seeds})"
    )
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="passed to jaunt sample"
    )
    return parser
