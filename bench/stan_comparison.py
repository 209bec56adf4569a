#!/usr/bin/env python3
"""Compares jaunt with CmdStan's NUTS on the same Stan programs, with default settings and simulated data.

The measure is the least bulk ESS of the stored draws over all parameters, per CPU second. It includes
warm-up and writing the draws, and excludes compilation. CmdStan runs 4 chains, extended to about jaunt's ESS.
Requires $CMDSTAN and ArviZ.
"""

import argparse
import json
import os
import resource
import shutil
import statistics
import subprocess
from pathlib import Path

import arviz
import h5py
import numpy as np

ROOT = Path(__file__).resolve().parents[1]
CHAIN_COUNT = 4
PILOT_DRAW_COUNT = 1000


def simulate_regression(random: np.random.Generator, row_count: int, column_count: int) -> dict:
    common_factors = random.normal(size=(row_count, 3)) @ random.normal(size=(3, column_count))
    design = random.normal(size=(row_count, column_count)) + 0.5 * common_factors
    response = design @ random.normal(size=column_count) + random.normal(size=row_count)
    return {"N": row_count, "K": column_count, "X": design, "y": response}


def simulate_multilevel_logistic(random: np.random.Generator) -> dict:
    design = np.column_stack([np.ones(1200), random.normal(size=(1200, 4))])
    site, batch = random.integers(60, size=1200), random.integers(25, size=1200)
    logit = (
        design @ random.normal(0, 0.6, 5) + random.normal(0, 0.8, 60)[site] + random.normal(0, 0.4, 25)[batch]
    )
    response = (random.logistic(size=1200) < logit).astype(int)
    return {
        "N": 1200,
        "K": 5,
        "J": 60,
        "L": 25,
        "X": design,
        "site": site + 1,
        "batch": batch + 1,
        "y": response,
    }


def simulate_count_trend(random: np.random.Generator) -> dict:
    return {"N": 250, "y": random.poisson(np.exp(1.5 + np.cumsum(random.normal(0, 0.05, 250))))}


# The program and the data of each case.
CASES = {
    "regression-10": ("regression", lambda random: simulate_regression(random, 300, 8)),
    "regression-26": ("regression", lambda random: simulate_regression(random, 300, 24)),
    "regression-62": ("regression", lambda random: simulate_regression(random, 300, 60)),
    "logistic-92": ("multilevel_logistic", simulate_multilevel_logistic),
    "trend-252": ("count_trend", simulate_count_trend),
}


def measure_cpu_seconds(command: list, directory: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    subprocess.run(command, cwd=directory, env=environment, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compute_min_ess(draws: np.ndarray) -> float:
    """`draws` has the shape (chain, draw, element)."""
    return min(float(arviz.ess(draws[:, :, k], method="bulk")) for k in range(draws.shape[2]))


def run_jaunt(program: str, directory: Path, seed: int) -> tuple[float, float]:
    """Returns the ESS and the CPU seconds."""
    jaunt = os.path.abspath(os.environ.get("JAUNT", ROOT / "build/jaunt"))
    (directory / "run.toml").write_text(f'model = {{ source = "{program}.stan", data = "data.json" }}\n')
    command = [jaunt, "sample", "run.toml", f"--set=seed={seed}"]
    # This call compiles the model, and stops.
    subprocess.run([*command, "--set=max_seconds=0.001"], cwd=directory, capture_output=True, check=False)
    for path in directory.glob("run.h5*"):
        path.unlink()
    seconds = measure_cpu_seconds(command, directory)
    with h5py.File(directory / "run.h5") as file:
        variables = [np.atleast_3d(dataset) for dataset in file["posterior"].values() if dataset.ndim > 1]
    return compute_min_ess(np.concatenate(variables, axis=2)), seconds


def run_cmdstan(program: str, directory: Path, seed: int, draw_count: int) -> tuple[float, float]:
    """Returns the ESS and the CPU seconds."""
    subprocess.run(
        ["make", "-s", "-C", os.environ["CMDSTAN"], directory / program],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    seconds, chains = 0.0, []
    for chain in range(1, CHAIN_COUNT + 1):
        arguments = f"sample num_samples={draw_count} id={chain} random seed={seed} data file=data.json"
        seconds += measure_cpu_seconds([f"./{program}", *arguments.split()], directory)
        header, *rows = (
            line for line in (directory / "output.csv").read_text().splitlines() if line[0] != "#"
        )
        is_parameter = [not name.endswith("__") for name in header.split(",")]
        chains.append(np.loadtxt(rows, delimiter=",")[:, is_parameter])
    return compute_min_ess(np.array(chains)), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--directory", type=Path, default=ROOT / "build/stan-comparison")
    parser.add_argument("--max-draws", type=int, default=20000, help="for each CmdStan chain")
    arguments = parser.parse_args()
    directory = arguments.directory.resolve()
    directory.mkdir(parents=True, exist_ok=True)
    print("| case | jaunt ESS | CPU s | CmdStan ESS | CPU s | ratio |\n|---|--:|--:|--:|--:|--:|")
    large_model_ratios = []
    for name in arguments.cases:
        program, simulate_data = CASES[name]
        shutil.copy2(ROOT / f"bench/stan_models/{program}.stan", directory)
        data = simulate_data(np.random.default_rng(0))
        (directory / "data.json").write_text(json.dumps(data, default=np.ndarray.tolist))
        ess, seconds = run_jaunt(program, directory, arguments.seed)
        stan_ess, stan_seconds = run_cmdstan(program, directory, arguments.seed, PILOT_DRAW_COUNT)
        if stan_ess < 0.7 * ess:
            draw_count = min(round(PILOT_DRAW_COUNT * ess / stan_ess), arguments.max_draws)
            stan_ess, stan_seconds = run_cmdstan(program, directory, arguments.seed, draw_count)
        ratio = (ess / seconds) / (stan_ess / stan_seconds)
        print(
            f"| {name} | {ess:.0f} | {seconds:.2f} | {stan_ess:.0f} | {stan_seconds:.2f} | {ratio:.1f} |",
            flush=True,
        )
        if int(name.split("-")[1]) >= 50:
            large_model_ratios.append(ratio)
    if large_model_ratios:
        print(f"\nGeometric mean from 50 parameters: {statistics.geometric_mean(large_model_ratios):.1f}")


if __name__ == "__main__":
    main()
