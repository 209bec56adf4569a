"""Compares the estimates of `jaunt check` with an actual run, and prints estimate / actual."""

import argparse
import json
import subprocess

from reference_problems.runner import PROGRAM, make_set_options, make_temporary_directory

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("run_file")
parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
arguments = parser.parse_args()
run_arguments = [arguments.run_file, *make_set_options(arguments.set)]
estimate = json.loads(subprocess.check_output([PROGRAM, "check", "--json", *run_arguments]))
with make_temporary_directory() as directory:
    command = [PROGRAM, "sample", "--json", "--output", directory / "run.h5", *run_arguments]
    time_command = ["time", "--quiet", "--format=%M", f"--output={directory / 'memory'}"]
    actual = json.loads(subprocess.run(time_command + command, capture_output=True, check=False).stdout)
    actual["memory_bytes"] = 1024 * int((directory / "memory").read_text())
    actual["disk_bytes"] = sum((directory / file).stat().st_size for file in ("run.h5", "run.h5.checkpoint"))
for key in ("evaluations", "seconds", "memory_bytes", "disk_bytes"):
    print(f"{key:13} {estimate[key]:10.3g} / {actual[key]:10.3g} = {estimate[key] / actual[key]:.2f}")
print(*estimate["unknowns"], sep="\n")
