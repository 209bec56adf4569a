"""Tests behaviour common to all commands: argument parsing, exit statuses and launch checks."""

import os

import pytest

from bimodal_model import SAMPLE_COMMAND
from harness import CliRunner


def test_version_and_help_are_printed_to_stdout_once(jaunt: CliRunner) -> None:
    assert jaunt.run("--version").stdout.startswith("jaunt ")
    assert jaunt.run("--help", rank_count=2).stdout.count("Usage") == 1


def test_invalid_argument_is_reported_once(jaunt: CliRunner) -> None:
    completed = jaunt.run("--nonsense", rank_count=3, expected_status=2)
    assert completed.stderr.count("--nonsense") == 1
    assert completed.stdout == ""


def test_mismatched_mpi_launcher_is_reported(jaunt: CliRunner) -> None:
    assert "each is rank 0 of 1" in jaunt.run("--version", env={"PMI_SIZE": "4"}, expected_status=2).stderr


@pytest.mark.skipif(os.cpu_count() < 2, reason="needs two cores")
def test_threads_bound_to_one_core_are_reported(jaunt: CliRunner) -> None:
    single_core_wrapper = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    assert (
        "2 threads are bound to one core"
        in jaunt.run("--version", thread_count=2, wrapper=single_core_wrapper).stderr
    )
    assert jaunt.run("--version", wrapper=single_core_wrapper).stderr == ""


@pytest.mark.skipif(os.cpu_count() < 2, reason="needs two cores")
def test_launch_warning_describes_the_rank_at_fault(jaunt: CliRunner) -> None:
    cpu = min(os.sched_getaffinity(0))
    script = (
        f'[ "$OMPI_COMM_WORLD_RANK" = 0 ] || set -- env OMP_NUM_THREADS=5 taskset -c {cpu} "$@"; exec "$@"'
    )
    stderr = jaunt.run("--version", rank_count=2, wrapper=["sh", "-c", script, "sh"]).stderr
    assert "rank 1's 5 threads are bound to one core" in stderr


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_ranks_divide_only_the_cores_of_their_affinity_mask(jaunt: CliRunner) -> None:
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    stderr = jaunt.run("--version", rank_count=2, thread_count=2, wrapper=["taskset", "-c", cpus]).stderr
    assert "2 threads oversubscribe its 1 of the node's cores" in stderr


def test_run_without_launcher_does_not_leak_mpi_variables_to_model(jaunt: CliRunner) -> None:
    jaunt.write_file(
        "model.c",
        """
        #include <stdlib.h>
        double jaunt_log_likelihood(const double *x, const void *context) {
          return getenv("OMPI_MCA_btl") || !getenv("GOMP_SPINCOUNT") ? 0.0 / 0.0 : -x[0] * x[0];
        }
        """,
    )
    jaunt.write_file(
        "run.toml", 'model.source = "model.c"\nparameter = [{ name = "x", prior = "normal(0, 1)" }]'
    )
    clean_environment_wrapper = [
        "env",
        "-i",
        *(f"{name}={jaunt.environment[name]}" for name in ("PATH", "XDG_CACHE_HOME")),
    ]
    assert jaunt.run_json("sample", "run.toml", wrapper=clean_environment_wrapper)["converged"]


def test_insufficient_memory_is_reported_before_allocation(bimodal_runner: CliRunner) -> None:
    files_before = bimodal_runner.read_files()
    completed = bimodal_runner.run(
        *SAMPLE_COMMAND, "--set", "walkers=1e8", env={"SLURM_MEM_PER_NODE": "1000"}, expected_status=2
    )
    assert "of memory on a node that has" in completed.stderr
    assert bimodal_runner.read_files() == files_before
