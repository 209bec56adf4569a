"""Test input: a model that becomes slow at a given call."""

from harness import CliRunner, Json, drop_timings

# On the last rank, call SLOW_CALL_NUMBER (or SLOW_DERIVED_NUMBER) writes the process ID to the file `slow`.
# From then on, calls take 50 ms and append a line to `calls`. With USE_CHILD, they wait in a child
# process instead, and return a wrong value if it is killed.
MODEL_SOURCE = r"""
#include <jaunt/model.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static long read_variable(const char *name) { return getenv(name) ? atol(getenv(name)) : 0; }

static double wait_if_slow(long call_number, const char *variable) {
  if (!getenv(variable)) return 0;
  if (call_number == read_variable(variable) &&
      read_variable("OMPI_COMM_WORLD_RANK") + 1 >= read_variable("OMPI_COMM_WORLD_SIZE")) {
    FILE *file = fopen("slow.partial", "w");
    fprintf(file, "%d", getpid());
    fclose(file);
    rename("slow.partial", "slow");
  }
  if (access("slow", F_OK) != 0) return 0;
  FILE *file = fopen("calls", "a");
  fputs("call\n", file);
  fclose(file);
  if (getenv("USE_CHILD")) return system("sleep 0.05") == 0 ? 0 : 1000;
  usleep(50000);
  return 0;
}

static _Atomic long likelihood_call_count, derived_call_count;

void *jaunt_open(const jaunt_setup *setup) {
  jaunt_derived(setup, "total");
  return 0;
}

void jaunt_close(void *context) {
  fprintf(stderr, "likelihood_call_count=%ld\n", (long)likelihood_call_count);
}

double jaunt_log_likelihood(const double *x, const void *context) {
  const double error = wait_if_slow(++likelihood_call_count, "SLOW_CALL_NUMBER");
  return error - 2 * x[0] * x[0] - 8 * (x[1] - x[0]) * (x[1] - x[0]);
}

void jaunt_derive(const double *x, double *derived, const void *context) {
  derived[0] = wait_if_slow(++derived_call_count, "SLOW_DERIVED_NUMBER") + x[0] + x[1];
}
"""

RUN_FILE_TEXT = """
walkers = 1000
ess = 5000
model.source = "model.c"
parameter = [{ name = "x", prior = "normal(0, 2)", size = 2 }]
"""


def write_and_sample_slow_model(jaunt: CliRunner) -> Json:
    """Writes the model, and returns the summary of an uninterrupted run."""
    jaunt.write_file("model.c", MODEL_SOURCE)
    jaunt.write_file("run.toml", RUN_FILE_TEXT)
    return drop_timings(jaunt.run_json("sample", "run.toml", "--output", "uninterrupted.h5"))


def count_slow_calls(jaunt: CliRunner) -> int:
    path = jaunt.directory / "calls"
    return len(path.read_text().splitlines()) if path.exists() else 0
