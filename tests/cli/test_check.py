"""Compares the resource estimates of `jaunt check` with an actual run. bench/resource_estimate.py checks the
time estimate."""

import sys

import pytest

from bimodal_model import SAMPLE_COMMAND
from harness import CliRunner


def test_evaluation_memory_and_disk_estimates_are_within_factor_of_two(bimodal_runner: CliRunner) -> None:
    walker_options = ("--set", "walkers=400000")
    files_before = bimodal_runner.read_files()
    estimate = bimodal_runner.run_json("check", "run.toml", *walker_options, "--seconds", "600")
    assert bimodal_runner.read_files() == files_before
    assert estimate["unknowns"] == []
    summary = bimodal_runner.run_json(
        *SAMPLE_COMMAND, *walker_options, wrapper=["time", "--format=%M", "--output=memory"]
    )
    actual = {
        "evaluations": summary["evaluations"],
        "memory_bytes": 1024 * int((bimodal_runner.directory / "memory").read_text()),
        "disk_bytes": sum(
            (bimodal_runner.directory / name).stat().st_size for name in ("run.h5", "run.h5.checkpoint")
        ),
    }
    assert {name: value / estimate[name] for name, value in actual.items()} == pytest.approx(
        dict.fromkeys(actual, 1.25), abs=0.75
    )


def test_forecast_for_core_count_includes_warm_up(bimodal_runner: CliRunner) -> None:
    summary = bimodal_runner.run_json(*SAMPLE_COMMAND)
    one, many, unlimited = (
        bimodal_runner.run_json("check", "run.toml", "--seconds", "600", "--cores", str(core_count))
        for core_count in (1, 64, 10_000_000)
    )
    for key in ("evaluations", "warm_up_evaluations"):
        assert one[key] == many[key] == summary[key]
    assert (one["critical_path"], one["idle_share"], one["efficiency"]) == (summary["evaluations"], 0, 1)
    assert many["cores"] == 64 and 0 < many["warm_up_seconds"] < many["seconds"]
    assert many["critical_path"] >= summary["evaluations"] / 64
    assert many["idle_share"] == pytest.approx(1 - summary["evaluations"] / 64 / many["critical_path"])
    assert unlimited["critical_path"] >= unlimited["batches"] and unlimited["efficiency"] < 0.001
    assert "--cores" in bimodal_runner.run("check", "run.toml", "--cores", "0", expected_status=2).stderr


def test_memory_estimate_excludes_parent_process(bimodal_runner: CliRunner) -> None:
    allocate_and_exec = "import os, sys; buffer = b'x' * 400_000_000; os.execv(sys.argv[1], sys.argv[1:])"
    assert (
        bimodal_runner.run_json("check", "run.toml", wrapper=[sys.executable, "-c", allocate_and_exec])[
            "memory_bytes"
        ]
        < 3e8
    )


def test_slow_model_estimate_is_reported_as_lower_bound(bimodal_runner: CliRunner) -> None:
    slow_model_environment = {"MODEL_SLEEP_MICROSECONDS": "20000"}
    estimate = bimodal_runner.run_json(
        "check", "run.toml", "--seconds", "1", rank_count=2, env=slow_model_environment
    )
    assert estimate["call_seconds"] >= 0.02
    assert estimate["seconds"] >= 0.01 * estimate["evaluations"]
    assert "shape is unknown" in estimate["unknowns"][0]
    assert (
        "at least"
        in bimodal_runner.run("check", "run.toml", "--seconds", "1", env=slow_model_environment).stdout
    )
