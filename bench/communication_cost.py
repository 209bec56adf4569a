"""Counts each workload's messages on up to 64 oversubscribed ranks, and projects its efficiency on 1,024.

Wall time is meaningless with more ranks than cores, so this fits a rank's CPU time outside communication as
serial + parallel / rank_count. The projection divides the parallel part by 1,024, keeps the serial part, and
adds the communication time at an assumed LATENCY and BANDWIDTH. It ignores load imbalance. It is computed for
the measured problem and for an expensive one: a likelihood of 1 ms, or a graph 256 times as large, whose
serial time and bytes are assumed to grow in proportion.
"""

import argparse
import json
import os
import subprocess
import tempfile

import numpy as np

from reference_problems.problem import ROOT
from reference_problems.runner import PROGRAM

MAX_RANK_COUNT, PROJECTED_RANK_COUNT = 64, 1024
LATENCY, BANDWIDTH = 2e-6, 1e10
PROBLEM_SIZE, EVALUATION_MICROSECONDS = 65536, 3
WORKLOADS = ["islands", "ladder", "pairwise", "serial", "sdp", "sdp-random"]


def measure_workload(workload: str) -> list[dict]:
    lines = (ROOT / "tests" / "mpi.env").read_text().splitlines()
    environment = dict(line.split("=", 1) for line in lines if line[0] != "#")
    options = (
        f"--workload {workload} --scaling strong --size {PROBLEM_SIZE} "
        f"--microseconds {EVALUATION_MICROSECONDS} --steps 3"
    )
    with tempfile.TemporaryDirectory() as directory:
        stdout = subprocess.check_output(
            ["mpirun", "-n", str(MAX_RANK_COUNT), PROGRAM, "bench", "--json", "--cpu-time", *options.split()],
            env={**os.environ, **environment, "OMP_NUM_THREADS": "1"},
            cwd=directory,
        )
    return json.loads(stdout)["measurements"]


def extrapolate_metric(rows: list[dict], key: str) -> float:
    """Extrapolates `key` to PROJECTED_RANK_COUNT with the power law of the last two doublings of the rank
    count. If the growth is at most logarithmic, returns the smaller of the logarithmic and power-law
    values."""
    last_row, earlier_row = rows[-1], rows[-3]
    exponent = np.log(last_row[key] / earlier_row[key]) / np.log(last_row["ranks"] / earlier_row["ranks"])
    if last_row[key] / earlier_row[key] <= 1.05 * np.log(last_row["ranks"]) / np.log(earlier_row["ranks"]):
        return last_row[key] * min(
            np.log(PROJECTED_RANK_COUNT) / np.log(last_row["ranks"]),
            (PROJECTED_RANK_COUNT / MAX_RANK_COUNT) ** exponent,
        )
    return last_row[key] * (PROJECTED_RANK_COUNT / last_row["ranks"]) ** exponent


def format_workload_row(workload: str) -> str:
    rows = measure_workload(workload)
    rank_counts = np.array([row["ranks"] for row in rows])
    compute_seconds = np.array(
        [row["densities_seconds"] + row["kernel_sums_seconds"] + row["other_seconds"] for row in rows]
    )
    parallel_seconds, serial_seconds = np.polyfit(1 / rank_counts, compute_seconds, 1, w=1 / compute_seconds)
    serial_seconds = max(serial_seconds, 0)
    latency_seconds, transfer_seconds = (
        LATENCY * extrapolate_metric(rows, "messages"),
        extrapolate_metric(rows, "bytes") / BANDWIDTH,
    )
    seconds_per_rank = parallel_seconds / PROJECTED_RANK_COUNT
    if workload.startswith("sdp"):
        expensive_efficiency = seconds_per_rank / (
            seconds_per_rank + serial_seconds + transfer_seconds + latency_seconds / 256
        )
    else:
        expensive_seconds_per_rank = (
            seconds_per_rank
            + rows[0]["densities_seconds"] * (1000 / EVALUATION_MICROSECONDS - 1) / PROJECTED_RANK_COUNT
        )
        # Half of the ensemble is updated at a time, so at most size / 2 ranks have a walker to evaluate.
        expensive_efficiency = (
            expensive_seconds_per_rank
            / (expensive_seconds_per_rank + serial_seconds + transfer_seconds + latency_seconds)
            * min(1, rows[0]["size"] / 2 / PROJECTED_RANK_COUNT)
        )
    printed_rows = [row for row in rows if row["ranks"] in (4, 16, 64)]
    cells = [
        workload,
        f"{rows[0]['size']:,}",
        " / ".join(f"{row['messages']:,.0f}" for row in printed_rows),
        " / ".join(f"{row['bytes'] / 1000:,.1f}" for row in printed_rows),
        f"{1e3 * parallel_seconds:.1f}",
        f"{1e3 * serial_seconds:.2f}",
        f"{seconds_per_rank / (seconds_per_rank + serial_seconds + transfer_seconds + latency_seconds):.0%}",
        f"{expensive_efficiency:.0%}",
    ]
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=WORKLOADS)
    workloads = parser.parse_args().workloads
    print(
        "| workload | size | messages, 4 / 16 / 64 ranks | kB | parallel ms | serial ms "
        "| projected | expensive |"
    )
    print("|---|---|---|---|---|---|---|---|")
    for name in workloads:
        print(format_workload_row(name), flush=True)
