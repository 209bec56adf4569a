"""Tests the time breakdown and message counts of `jaunt bench`. Speed is measured in bench/."""

import json
from xml.etree import ElementTree

import pytest

from harness import CliRunner

SMALL_BENCH_COMMAND = ("bench", "--size", "4000", "--steps", "2")


@pytest.mark.parametrize("workload", ["islands", "ladder", "pairwise", "serial", "sdp", "sdp-random"])
def test_phase_times_sum_to_step_time_and_messages_are_counted(jaunt: CliRunner, workload: str) -> None:
    one_rank, two_ranks = jaunt.run_json(
        *SMALL_BENCH_COMMAND, "--workload", workload, "--scaling", "strong", rank_count=2
    )["measurements"]
    assert (one_rank["ranks"], one_rank["messages"], one_rank["efficiency"]) == (1, 0, 1)
    assert two_ranks["ranks"] == 2 and two_ranks["messages"] > 0 and two_ranks["bytes"] > 0
    phase_seconds = {
        name: one_rank[f"{name}_seconds"] for name in ("densities", "kernel_sums", "messages", "other")
    }
    assert sum(phase_seconds.values()) == pytest.approx(one_rank["step_seconds"])
    assert phase_seconds["kernel_sums"] > 0 and one_rank["storage_seconds"] > 0
    assert (phase_seconds["densities"] > 0) == (not workload.startswith("sdp"))
    assert jaunt.read_files() == {}
    assert ("run_seconds" in one_rank) == (not workload.startswith("sdp"))
    if workload == "islands":
        # Warm-up comes on top of three sweeps.
        assert two_ranks["run_evaluations"] == one_rank["run_evaluations"] > 3 * 4000
        assert one_rank["run_critical_path"] == one_rank["run_evaluations"]
        assert 0.5 <= two_ranks["run_critical_path"] / two_ranks["run_evaluations"] < 1
        assert 0 < two_ranks["run_busy_share"] <= 1


def test_pairwise_bytes_per_rank_fall_with_rank_count(jaunt: CliRunner) -> None:
    options = "--workload pairwise --scaling strong --size 65536 --steps 1 --microseconds 0"
    measurements = jaunt.run_json("bench", *options.split(), rank_count=12)["measurements"]
    byte_counts = {measurement["ranks"]: measurement["bytes"] for measurement in measurements}
    assert byte_counts[12] < 0.7 * byte_counts[4]


def test_scaling_study_resumes_and_writes_plot(jaunt: CliRunner) -> None:
    study_command = (*SMALL_BENCH_COMMAND, "--workload", "sdp", "--output", "study.h5", "--plot", "study.svg")
    partial_result = json.loads(
        jaunt.run(*study_command, "--max-seconds", "0", "--json", thread_count=2, expected_status=75).stdout
    )
    table = jaunt.run(*study_command, thread_count=2).stdout
    assert "efficiency" in table and jaunt.run("summary", "study.h5").stdout == table
    measurements = jaunt.run_json("summary", "study.h5")["measurements"]
    assert measurements[:1] == partial_result["measurements"]
    assert [(m["scaling"], m["threads"]) for m in measurements] == [
        (scaling, thread_count) for scaling in ("strong", "weak") for thread_count in (1, 2)
    ]
    assert measurements[3]["size"] > 1.5 * measurements[2]["size"]
    assert len(ElementTree.parse(jaunt.directory / "study.svg").findall("{*}g")) == 2
