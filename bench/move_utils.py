"""Shared code of the move benchmarks: runs a built-in model and returns its draws and CPU time."""

import json
import os
import subprocess
from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np

from reference_problems.problem import Array
from reference_problems.runner import PROGRAM, get_child_cpu_seconds, make_temporary_directory


@dataclass
class Run:
    summary: dict[str, Any]
    draws: dict[str, Array]  # Shape (walker, sweep) for each scalar parameter.
    cpu_seconds: float

    def get_sampling_evaluation_count(self) -> int:
        return int(self.summary["evaluations"] - self.summary["warm_up_evaluations"])


def sample_builtin(
    builtin: str, start: dict[str, Array] | None = None, options: str = "", **settings: object
) -> Run:
    """Runs on one thread and accepts non-convergence. With `start`, walker i starts at point i and warm-up is
    disabled."""
    with make_temporary_directory() as directory:
        if start is not None:
            table = np.column_stack(list(start.values()))
            np.savetxt(directory / "start.csv", table, delimiter=",", header=",".join(start), comments="")
            settings |= {"start": "start.csv", "warm_up": False, "walkers": len(table)}
        lines = [f"{key} = {json.dumps(value)}" for key, value in settings.items()]
        lines += ["[model]", f'builtin = "{builtin}"', f"options = {{ {options} }}", ""]
        (directory / "run.toml").write_text("\n".join(lines))
        start_cpu_seconds = get_child_cpu_seconds()
        completed = subprocess.run(
            [PROGRAM, "sample", directory / "run.toml", "--json"],
            env={**os.environ, "OMP_NUM_THREADS": "1"},
            capture_output=True,
            text=True,
            check=False,
        )
        seconds = get_child_cpu_seconds() - start_cpu_seconds
        if completed.returncode not in (0, 3):
            raise RuntimeError(f"jaunt exited with status {completed.returncode}: {completed.stderr}")
        summary = json.loads(completed.stdout)
        with h5py.File(directory / "run.h5") as file:
            draws_per_walker = int(file.attrs["draws_per_walker"])
            flat_draws = {
                key: dataset[...].ravel() for key, dataset in file["posterior"].items() if dataset.ndim == 2
            }
        draws = {
            key: x[: len(x) // draws_per_walker * draws_per_walker].reshape(-1, draws_per_walker)
            for key, x in flat_draws.items()
        }
        return Run(summary, draws, seconds)
