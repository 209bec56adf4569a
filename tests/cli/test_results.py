"""Tests the output and files of `jaunt sample`, and reading them with `jaunt summary`."""

import json
import signal

import h5py
import pytest

from bimodal_model import RUN_FILE_TEXT, SAMPLE_COMMAND, make_fault_environment, write_graph
from harness import CliRunner, Json, drop_timings, wait_for_exit, wait_until


def test_summary_reproduces_run_output_without_checkpoint(bimodal_runner: CliRunner) -> None:
    output = bimodal_runner.run(*SAMPLE_COMMAND, env=make_fault_environment(100, "print"))
    assert output.stdout.startswith("Converged.")
    assert "model debug output" in output.stderr and "model debug output" not in output.stdout
    assert sorted(bimodal_runner.read_files()) == ["bimodal.cpp", "run.h5", "run.h5.checkpoint", "run.toml"]
    (bimodal_runner.directory / "run.h5.checkpoint").unlink()
    assert bimodal_runner.run("summary", "run.h5", rank_count=2).stdout == output.stdout


def test_summary_reads_max_cut_result(jaunt: CliRunner) -> None:
    write_graph(jaunt, 30)
    output = jaunt.run_json("maxcut", "graph.txt", "--output", "cut.h5")
    assert drop_timings(jaunt.run_json("summary", "cut.h5")) == drop_timings(output)


def test_finished_run_is_reused_or_extended(bimodal_runner: CliRunner, expected_summary: Json) -> None:
    bimodal_runner.run(*SAMPLE_COMMAND)
    assert (
        drop_timings(bimodal_runner.run_json(*SAMPLE_COMMAND, env=make_fault_environment(200, "nan")))
        == expected_summary
    )
    extended = bimodal_runner.run_json(*SAMPLE_COMMAND, "--set", "ess=100000")
    assert extended["min_ess"] >= 100000 > expected_summary["min_ess"]
    assert extended["warm_up_evaluations"] == expected_summary["warm_up_evaluations"]


def test_exhausted_evaluation_budget_is_reported_and_can_be_increased(
    bimodal_runner: CliRunner, expected_summary: Json
) -> None:
    truncated = bimodal_runner.run_json(
        *SAMPLE_COMMAND, "--set", f"max_evaluations={expected_summary['evaluations'] // 3}", expected_status=3
    )
    assert truncated["problems"] and not truncated["converged"]
    assert bimodal_runner.run("summary", "run.h5", expected_status=3).stdout.startswith("NOT CONVERGED")
    assert bimodal_runner.run_json(*SAMPLE_COMMAND)["converged"]


def test_output_of_active_run_is_readable_and_write_locked(
    bimodal_runner: CliRunner, expected_summary: Json
) -> None:
    process = bimodal_runner.start(*SAMPLE_COMMAND, "--set", "checkpoint_seconds=1e-6", "--json")
    assert wait_until((bimodal_runner.directory / "run.h5").exists, process)
    process.send_signal(signal.SIGSTOP)
    assert not bimodal_runner.run_json("summary", "run.h5")["finished"]
    assert "another job" in bimodal_runner.run(*SAMPLE_COMMAND, "--fresh", expected_status=2).stderr
    with h5py.File(bimodal_runner.directory / "run.h5"):
        process.send_signal(signal.SIGCONT)
        assert drop_timings(json.loads(wait_for_exit(process).stdout)) == expected_summary


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_arviz_reads_result_and_matches_summary(bimodal_runner: CliRunner) -> None:
    arviz = pytest.importorskip("arviz")
    bimodal_runner.write_file(
        "run.toml", RUN_FILE_TEXT.replace('"side"', '"a/b"').replace('"slope"', '"<b>x"')
    )
    result = bimodal_runner.run_json(*SAMPLE_COMMAND, "--output", 'it\'s a "run": 1.h5', rank_count=2)
    posterior = arviz.from_netcdf(bimodal_runner.directory / 'it\'s a "run": 1.h5').posterior
    assert {name: array.attrs["long_name"] for name, array in posterior.items()} == {
        "a%2Fb": "a/b",
        "<b>x": "<b>x",
    }
    assert posterior["<b>x"].dims == ("chain", "draw", "<b>x_dim_0")
    assert max(float(array.max()) for array in arviz.rhat(posterior).values()) < 1.01
    min_ess = min(float(array.min()) for array in arviz.ess(posterior, method="mean").values())
    assert min_ess == pytest.approx(result["draws_ess"], rel=0.3)
    side = result["parameters"][0]
    assert float(posterior["a%2Fb"].mean()) == pytest.approx(side["mean"], abs=5 * side["sd"] / min_ess**0.5)
