"""Results do not depend on the rank count, the thread count or resumes."""

import signal

import h5py
import numpy as np
import pytest

from bimodal_model import SAMPLE_COMMAND, make_fault_environment
from harness import CliRunner, Json, drop_timings


@pytest.mark.parametrize(
    ("rank_count", "thread_count"), [(1, 2), (2, 1), (2, 2), (3, 1), (3, 2), (7, 1), (7, 2)]
)
def test_odd_walker_count_gives_same_result_on_every_layout(
    bimodal_runner: CliRunner, expected_summary: Json, rank_count: int, thread_count: int
) -> None:
    assert expected_summary["walkers"] == 1001
    assert (
        drop_timings(
            bimodal_runner.run_json(*SAMPLE_COMMAND, rank_count=rank_count, thread_count=thread_count)
        )
        == expected_summary
    )


def test_more_ranks_than_walkers_gives_same_result(bimodal_runner: CliRunner) -> None:
    command = (*SAMPLE_COMMAND, "--set", "walkers=6", "--set", "sweeps=40")
    one_rank_summary = bimodal_runner.run_json(*command, "--output", "one_rank.h5", expected_status=(0, 3))
    assert drop_timings(
        bimodal_runner.run_json(*command, rank_count=7, expected_status=(0, 3))
    ) == drop_timings(one_rank_summary)
    with (
        h5py.File(bimodal_runner.directory / "one_rank.h5") as one_rank_file,
        h5py.File(bimodal_runner.directory / "run.h5") as seven_rank_file,
    ):
        for name in ("posterior/side", "posterior/slope", "sample_stats/mode"):
            np.testing.assert_array_equal(one_rank_file[name], seven_rank_file[name])


def test_resume_after_signal_in_every_phase_gives_same_result(
    bimodal_runner: CliRunner, expected_summary: Json
) -> None:
    layouts = [(2, 1, signal.SIGUSR1), (1, 2, signal.SIGTERM), (3, 1, signal.SIGINT)]
    problems = []
    for run_index in range(100):
        rank_count, thread_count, signal_number = layouts[run_index % 3]
        call_number = 10 if run_index == 0 else expected_summary["evaluations"] // (8 * rank_count)
        fault_environment = make_fault_environment(
            call_number, "signal", FAULT_SIGNAL=str(int(signal_number))
        )
        result = bimodal_runner.run_json(
            *SAMPLE_COMMAND,
            rank_count=rank_count,
            thread_count=thread_count,
            env=fault_environment,
            expected_status=(0, 75),
        )
        if result["finished"]:
            break
        assert not result["converged"]
        problems.append(result["problems"][0])
    assert "during warm-up" in problems[0]
    assert "before the target" in problems[-1]
    assert drop_timings(result) == expected_summary


def test_resume_after_max_seconds_gives_same_result(
    bimodal_runner: CliRunner, expected_summary: Json
) -> None:
    assert (
        "max_seconds"
        in bimodal_runner.run(
            *SAMPLE_COMMAND, "--set", "max_seconds=1e-6", rank_count=2, expected_status=75
        ).stderr
    )
    assert drop_timings(bimodal_runner.run_json(*SAMPLE_COMMAND)) == expected_summary


def test_million_walkers_are_distributed_across_ranks(jaunt: CliRunner) -> None:
    jaunt.write_file(
        "flat.c", "double jaunt_log_likelihood(const double *x, const void *c) { return -*x * *x; }"
    )
    jaunt.write_file(
        "run.toml",
        """
        walkers = 1e6
        sweeps = 4
        model.source = "flat.c"
        parameter = [{ name = "x", prior = "normal(0, 1)", size = 10 }]
        """,
    )
    results, peak_kilobytes = {}, {}
    for rank_count in (1, 4):
        log_path = jaunt.directory / f"memory{rank_count}"
        time_command = ["time", "--quiet", "--format=%M", "--append", f"--output={log_path}"]
        results[rank_count] = drop_timings(
            jaunt.run_json(*SAMPLE_COMMAND, rank_count=rank_count, wrapper=time_command)
        )
        peak_kilobytes[rank_count] = max(map(int, log_path.read_text().split()))
        for path in jaunt.directory.glob("run.h5*"):
            path.unlink()
    assert results[4] == results[1]
    assert peak_kilobytes[4] <= 0.4 * peak_kilobytes[1]
