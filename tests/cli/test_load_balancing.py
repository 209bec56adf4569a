"""Slow calls are scheduled dynamically, which changes no result and repeats no call after a resume."""

import os
import signal
from collections import Counter

import pytest

from harness import CliRunner, drop_timings, wait_for_exit, wait_until

# With CALL_MICROSECONDS, a call sleeps for that long, times 1 + SKEW on rank 0, and appends its rank and its
# point to the file `calls`.
MODEL_SOURCE = r"""
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static long read_variable(const char *name) { return getenv(name) ? atol(getenv(name)) : 0; }

double jaunt_log_likelihood(const double *x, const void *context) {
  const long rank = read_variable("OMPI_COMM_WORLD_RANK");
  if (getenv("CALL_MICROSECONDS")) {
    usleep(read_variable("CALL_MICROSECONDS") * (1 + (rank == 0) * read_variable("SKEW")));
    FILE *file = fopen("calls", "a");
    fprintf(file, "%ld %d %a,%a\n", rank, getpid(), x[0], x[1]);
    fclose(file);
  }
  const double distance = getenv("IS_BIMODAL") ? fabs(x[0]) - 2 : x[0];
  return -8 * distance * distance - 2 * x[1] * x[1];
}
"""
RUN_FILE_TEXT = """
walkers = 96
model.source = "model.c"
parameter = [
  { name = "a", prior = "uniform(-4, 4)" },
  { name = "b", prior = "uniform(-1, 1)" },
]
"""
COMMAND = ("sample", "run.toml")
ANY_VERDICT = (0, 3)


@pytest.fixture(autouse=True)
def write_model(jaunt: CliRunner) -> None:
    jaunt.write_file("model.c", MODEL_SOURCE)
    jaunt.write_file("run.toml", RUN_FILE_TEXT)


def read_calls(jaunt: CliRunner) -> list[list[str]]:
    """Returns the rank, the process ID and the point of each slow call."""
    path = jaunt.directory / "calls"
    return [line.split() for line in path.read_text().splitlines()] if path.exists() else []


@pytest.mark.parametrize(
    ("setting", "env"),
    [
        ("move=teleport", {}),
        ("move=teleport", {"IS_BIMODAL": "1"}),
        ("move=random-walk", {"IS_BIMODAL": "1"}),
        ("move=stretch", {}),
        ("kernel=pairwise", {}),
    ],
)
def test_slow_rank_gets_fewer_proposals_and_result_is_unchanged(
    jaunt: CliRunner, setting: str, env: dict[str, str]
) -> None:
    command = (*COMMAND, "--set", setting, "--set")
    expected = jaunt.run_json(
        *command, "sweeps=14", "--output", "fast.h5", env=env, expected_status=ANY_VERDICT
    )
    jaunt.run(*command, "sweeps=4", env=env, expected_status=ANY_VERDICT)
    slow_env = env | {"CALL_MICROSECONDS": "1000", "SKEW": "40"}
    result = jaunt.run_json(*command, "sweeps=14", env=slow_env, rank_count=3, expected_status=ANY_VERDICT)
    assert drop_timings(result) == drop_timings(expected)
    ranks = [rank for rank, _, _ in read_calls(jaunt)]
    assert ranks.count("0") < 0.3 * len(ranks)  # Fixed shares give it a third, and the reference points.


@pytest.mark.parametrize("phase", ["warm-up", "sampling"])
def test_resume_on_another_layout_repeats_no_slow_call(jaunt: CliRunner, phase: str) -> None:
    command = (*COMMAND, "--set", "walkers=600", "--set", "sweeps=6")
    env = {"CALL_MICROSECONDS": "10"}
    reference_command = (*command, "--output", "reference.h5")
    expected = jaunt.run_json(*reference_command, env=env, expected_status=ANY_VERDICT)
    # An optimizer that starts at an evaluated point evaluates it again, in an uninterrupted run too.
    expected_call_counts = Counter(point for _, _, point in read_calls(jaunt))
    (jaunt.directory / "calls").unlink()
    # Every resume evaluates a few points on purpose, to verify that the model is unchanged.
    jaunt.run(*reference_command, rank_count=2, env=env, expected_status=ANY_VERDICT)
    reference_points = {point for _, _, point in read_calls(jaunt)}
    if phase == "sampling":
        jaunt.run(*command[:-1], "sweeps=4", expected_status=ANY_VERDICT)
    (jaunt.directory / "calls").unlink()

    # A batch takes several seconds, so the signal cancels it.
    process = jaunt.start(*command, rank_count=3, env={"CALL_MICROSECONDS": "30000", "SKEW": "2"})
    assert wait_until(lambda: len(read_calls(jaunt)) >= 80, process), process.communicate()
    os.kill(int(read_calls(jaunt)[0][1]), signal.SIGUSR1)
    wait_for_exit(process, 75)
    first_points = {point for _, _, point in read_calls(jaunt)} - reference_points
    assert len(first_points) >= 40
    (jaunt.directory / "calls").unlink()

    result = jaunt.run_json(*command, rank_count=2, thread_count=2, env=env, expected_status=ANY_VERDICT)
    assert drop_timings(result) == drop_timings(expected)
    resumed_call_counts = Counter(point for _, _, point in read_calls(jaunt))
    assert not [point for point in first_points if resumed_call_counts[point] >= expected_call_counts[point]]
