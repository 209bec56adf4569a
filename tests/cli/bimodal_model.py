"""Test inputs: a small bimodal model with fault injection, and a graph."""

import random

from harness import CliRunner

# On the last rank, call FAULT_CALL_NUMBER performs FAULT_ACTION. Every call sleeps for
# MODEL_SLEEP_MICROSECONDS.
MODEL_SOURCE = r"""
#include <atomic>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <unistd.h>

static long get_env_integer(const char* name, long default_value) {
  return std::getenv(name) ? std::atol(std::getenv(name)) : default_value;
}

extern "C" double jaunt_log_likelihood(const double* x, const void*) {
  static std::atomic<long> call_count;
  static const bool is_last_rank =
      get_env_integer("OMPI_COMM_WORLD_RANK", 0) + 1 == get_env_integer("OMPI_COMM_WORLD_SIZE", 1);
  static const long fault_call_number = is_last_rank ? get_env_integer("FAULT_CALL_NUMBER", -1) : -1;
  static const long sleep_microseconds = get_env_integer("MODEL_SLEEP_MICROSECONDS", 0);
  if (sleep_microseconds > 0) usleep(sleep_microseconds);
  if (fault_call_number > 0 && ++call_count == fault_call_number) {
    const std::string action = std::getenv("FAULT_ACTION");
    if (action == "nan") return NAN;
    if (action == "throw") throw std::runtime_error("injected model exception");
    if (action == "exit") std::exit(0);
    if (action == "crash") std::raise(SIGSEGV);
    if (action == "print") std::puts("model debug output");
    if (action == "signal") kill(getpid(), get_env_integer("FAULT_SIGNAL", SIGUSR1));
  }
  const double left = x[0] + 5, right = x[0] - 5, residual = x[1] - 0.5 * x[2];
  return std::log(0.7 * std::exp(-2 * left * left) + 0.3 * std::exp(-2 * right * right) + 1e-300) -
         residual * residual;
}
"""

RUN_FILE_TEXT = """
walkers = 1001
ess = 20000

[model]
source = "bimodal.cpp"

[[parameter]]
name = "side"
prior = "uniform(-10, 10)"

[[parameter]]
name = "slope"
prior = "normal(0, 1)"
size = 2
"""

SAMPLE_COMMAND = ("sample", "run.toml")


def write_bimodal_model(jaunt: CliRunner) -> None:
    jaunt.write_file("bimodal.cpp", MODEL_SOURCE)
    jaunt.write_file("run.toml", RUN_FILE_TEXT)


def make_fault_environment(call_number: int, action: str, **extra_variables: str) -> dict[str, str]:
    """Returns the environment variables that inject the fault `action` at model call `call_number`."""
    return {"FAULT_CALL_NUMBER": str(call_number), "FAULT_ACTION": action, **extra_variables}


def write_graph(jaunt: CliRunner, vertex_count: int) -> None:
    """Writes graph.txt in Gset format: a path with random chords from a fixed seed."""
    rng = random.Random(1)
    edges = {(v, v + 1) for v in range(1, vertex_count)}
    while len(edges) < 3 * vertex_count:
        edges.add(tuple(sorted(1 + int(rng.random() * vertex_count) for _ in range(2))))
    lines = [f"{a} {b} 1" for a, b in sorted(edges) if a != b]
    jaunt.write_file("graph.txt", "\n".join([f"{vertex_count} {len(lines)}", *lines, ""]))
