"""Measures how busy many ranks are over a whole run whose calls vary a hundredfold in duration.

The calls sleep, so the ranks may share a few cores. Their durations are log-uniform, by a hash of the point.
A rank is busy while it is in a call. The interval measured is from the first call to the end of the last.
"""

import argparse
import json
import os
import subprocess

import numpy as np

from reference_problems.problem import ROOT
from reference_problems.runner import PROGRAM, make_set_options, make_temporary_directory

MODEL_SOURCE = r"""
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double read_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + 1e-9 * now.tv_nsec;
}

double jaunt_log_likelihood(const double *x, const void *context) {
  static FILE *log_file;
  if (!log_file) log_file = fopen("calls", "a");
  double value = 0;
  for (int i = 0; i < 4; ++i) value -= 2 * pow(x[i] - (i > 0 ? x[i - 1] / 2 : 1), 2);
  uint64_t hash;
  memcpy(&hash, &value, sizeof hash);
  const double uniform = (hash * 0x9e3779b97f4a7c15u) / 0x1p64, start_time = read_seconds();
  usleep(1000 * atof(getenv("MEAN_MILLISECONDS")) * pow(100, uniform) * log(100) / 99);
  fprintf(log_file, "%.6f %.6f\n", start_time, read_seconds());
  fflush(log_file);
  return value;
}
"""
RUN_FILE_TEXT = """
checkpoint_seconds = 1e6  # Parallel HDF5 spins, and takes far longer on shared cores.
model.source = "model.c"
parameter = [{ name = "x", prior = "normal(0, 3)", size = 4 }]
"""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--ranks", type=int, default=64)
parser.add_argument("--milliseconds", type=float, default=100, help="the mean duration of a call")
parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
arguments = parser.parse_args()
lines = (ROOT / "tests" / "mpi.env").read_text().splitlines()
environment = dict(line.split("=", 1) for line in lines if line[0] != "#")
environment |= {"OMP_NUM_THREADS": "1", "MEAN_MILLISECONDS": str(arguments.milliseconds)}
with make_temporary_directory() as directory:
    (directory / "model.c").write_text(MODEL_SOURCE)
    (directory / "run.toml").write_text(RUN_FILE_TEXT)

    def run_json(*command: object) -> dict:
        process = subprocess.run(
            [*map(str, command), "run.toml", "--json", *make_set_options(arguments.set)],
            env=os.environ | environment,
            cwd=directory,
            capture_output=True,
            check=False,
        )
        if process.returncode not in (0, 3):  # 3 means that the run has not converged.
            raise SystemExit(process.stderr.decode())
        return json.loads(process.stdout)

    summary = run_json("mpirun", "-n", arguments.ranks, PROGRAM, "sample")
    calls = np.loadtxt(directory / "calls")
    forecast = run_json(PROGRAM, "check", "--cores", arguments.ranks)

calls = calls[np.argsort(calls[:, 0])]
warm_up_count = len(calls) - summary["evaluations"] + summary["warm_up_evaluations"]
print("| phase | calls | seconds | ranks busy | seconds between batches | busy within batches |")
print("|---|--:|--:|--:|--:|--:|")
for phase, intervals in {
    "warm-up": calls[:warm_up_count],
    "sampling": calls[warm_up_count:],
    "whole run": calls,
}.items():
    seconds = np.ptp(intervals)
    seconds_per_rank = np.diff(intervals).sum() / arguments.ranks
    gap_seconds = np.maximum(intervals[1:, 0] - np.maximum.accumulate(intervals[:-1, 1]), 0).sum()
    print(
        f"| {phase} | {len(intervals):,} | {seconds:.1f} | {seconds_per_rank / seconds:.0%} "
        f"| {gap_seconds:.1f} | {seconds_per_rank / (seconds - gap_seconds):.0%} |"
    )
print(
    f"\njaunt check forecasts {forecast['evaluations']:,} calls in {forecast['seconds']:.1f} s, "
    f"with the ranks {1 - forecast['idle_share']:.0%} busy."
)
