"""Measures the speed-up of two ranks, and of two threads, over one core. Requires two idle cores.

A speed-up of 1.7 is a parallel efficiency of 85%. Each time is the minimum of three runs.
"""

import argparse
import json
import os
import subprocess
import tempfile

from reference_problems.problem import ROOT, SHARED_DIRECTORY
from reference_problems.runner import PROGRAM


def measure_seconds(arguments: list[str], rank_count: int, thread_count: int) -> float:
    with tempfile.TemporaryDirectory() as directory:
        stdout = subprocess.check_output(
            ["mpirun", "--bind-to", "none", "-n", str(rank_count), PROGRAM, *arguments, "--json"],
            env={**os.environ, "OMP_NUM_THREADS": str(thread_count)},
            cwd=directory,
            stderr=subprocess.DEVNULL,
        )
    result = json.loads(stdout)
    return result["measurements"][-1]["step_seconds"] if "measurements" in result else result["seconds"]


def make_sample_command(name: str, ess: int) -> list[str]:
    run_file = ROOT / "tests" / "problems" / f"{name}.toml"
    settings = [f"model.data={SHARED_DIRECTORY / 'data' / name}.csv", f"ess={ess}", "stored_draws=100000"]
    return ["sample", str(run_file), "--output", "run.h5", *(f"--set={setting}" for setting in settings)]


SWEEP_COMMAND = ["bench", "--workload", "islands", "--scaling", "strong"]
CASES = {
    "sweeps of 50,000 walkers, 3 us per evaluation": SWEEP_COMMAND,
    "sweeps of 512 walkers, 200 us per evaluation, uneven": SWEEP_COMMAND
    + "--size 512 --microseconds 200 --uneven".split(),
    "lynx-hare, a complete run to an ESS of 100,000": make_sample_command("lynx-hare", 100_000),
}

if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    print("| case | one core, s | 2 ranks | 2 threads |\n|---|---|---|---|")
    for case, command in CASES.items():
        serial_seconds, *parallel_seconds = (
            min(measure_seconds(command, *layout) for _ in range(3)) for layout in [(1, 1), (2, 1), (1, 2)]
        )
        print(
            f"| {case} | {serial_seconds:.3g} |",
            *(f"{serial_seconds / seconds:.2f} |" for seconds in parallel_seconds),
            flush=True,
        )
