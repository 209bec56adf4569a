"""Tests each move through a run file. The tolerance is 4.5 standard errors: a false-alarm rate of 7e-6 per
comparison."""

from pathlib import Path

import pytest

from harness import ROOT, CliRunner, drop_timings

MAX_Z_SCORE = 4.5
# Means and standard deviations, by quadrature.
K2_24 = {"jit": (2.215, 0.303), "dvdt": (-0.02986, 0.02164), "k[0]": (4.565, 0.750), "k[1]": (3.753, 0.833)}


@pytest.mark.parametrize("move", ["random-walk", "stretch"])
def test_local_moves_match_k2_24_reference(jaunt: CliRunner, shared_directory: Path, move: str) -> None:
    data_path = shared_directory / "problems" / "data" / "k2-24.csv"
    run_file = ROOT / "tests" / "problems" / "k2-24.toml"
    result = jaunt.run_json(
        "sample", run_file, "--output", "run.h5", "--set", f"model.data={data_path}", "--set", f"move={move}"
    )
    assert result["converged"] and result["move"] == move
    assert result["log_evidence"] is None and result["log_evidence_error"] is None
    estimates = {estimate["name"]: estimate for estimate in result["parameters"] + result["derived"]}
    for name, (mean, sd) in K2_24.items():
        assert estimates[name]["mean"] == pytest.approx(
            mean, abs=MAX_Z_SCORE * estimates[name]["mean_error"]
        ), name
        assert estimates[name]["sd"] == pytest.approx(sd, rel=0.1), name


def test_serial_teleport_equalizes_double_well_weights(jaunt: CliRunner) -> None:
    jaunt.write_file("start.csv", "x\n" + "-0.7\n" * 9 + "0.7\n")
    jaunt.write_file(
        "run.toml",
        """
        move = "serial-teleport"
        walkers = 50
        warm_up = false
        start = "start.csv"
        proposal_covariance = [[0.002]]
        [model]
        builtin = "double-well"
        options = { beta = 100 }
        """,
    )
    result = jaunt.run_json("sample", "run.toml")
    assert result["parameters"][0]["mean"] == pytest.approx(
        0, abs=MAX_Z_SCORE * result["parameters"][0]["mean_error"]
    )
    assert result["min_ess"] >= 10000


@pytest.mark.parametrize("setting", ['kernel = "pairwise"', 'move = "serial-teleport"', 'move = "hmc"'])
def test_run_extends_with_different_rank_count(jaunt: CliRunner, setting: str) -> None:
    jaunt.write_file("run.toml", f'{setting}\nwalkers = 101\n[model]\nbuiltin = "gauss-3"\n')
    uninterrupted = jaunt.run_json(
        "sample", "run.toml", "--set", "sweeps=40", "--output", "uninterrupted.h5", expected_status=(0, 3)
    )
    jaunt.run("sample", "run.toml", "--set", "sweeps=15", expected_status=(0, 3), thread_count=2)
    extended = jaunt.run_json(
        "sample", "run.toml", "--set", "sweeps=40", expected_status=(0, 3), rank_count=3
    )
    assert drop_timings(extended) == drop_timings(uninterrupted)


def test_unsupported_move_is_rejected_without_modifying_files(jaunt: CliRunner) -> None:
    jaunt.write_file("run.toml", 'move = "hmc"\n[model]\nbuiltin = "gaussian-process-1"\n')
    files_before = jaunt.read_files()
    assert "needs a gradient" in jaunt.run("sample", "run.toml", expected_status=2).stderr
    assert jaunt.read_files() == files_before
