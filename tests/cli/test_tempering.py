"""End-to-end tests of tempering. A correct estimate deviates by 4 standard errors with probability 1e-4."""

import sys
from dataclasses import replace

import pytest

from harness import ROOT, CliRunner, drop_timings
from test_accuracy import DEFAULT_TOLERANCES, sample_problem

sys.path.append(str(ROOT / "bench"))
from reference_problems import catalog  # noqa: E402
from reference_problems.scoring import score_summary  # noqa: E402

RUN_FILE_TEXT = """
    walkers = 600
    sweeps = 12
    move = "random-walk"
    [model]
    builtin = "mixture-3"
    [tempering]
"""


def test_summary_reports_ladder_statistics(jaunt: CliRunner) -> None:
    jaunt.write_file("run.toml", RUN_FILE_TEXT + 'ladder = "power"\ntemperatures = [1, 4, 16, 64, 256, inf]')
    text = jaunt.run("sample", "run.toml", expected_status=(0, 3)).stdout
    for fragment in (
        "power ladder of 6 temperature levels",
        "round trips",
        "swap rates",
        "stepping-stone",
        "best point, with log posterior",
    ):
        assert fragment in text
    ladder = jaunt.run_json("summary", "run.h5", expected_status=(0, 3))["ladder"]
    assert ladder["betas"] == [1, 1 / 4, 1 / 16, 1 / 64, 1 / 256, 0]
    assert len(ladder["swap_rates"]) == 5
    assert ladder["round_trips"] > 0


@pytest.mark.parametrize("table", ['ladder = "power"', 'ladder = "alps"\nscheme = "simulated"'])
def test_tempering_resumes_with_different_rank_count(jaunt: CliRunner, table: str) -> None:
    jaunt.write_file("run.toml", RUN_FILE_TEXT + table)
    uninterrupted = jaunt.run_json(
        "sample", "run.toml", "--output", "uninterrupted.h5", expected_status=(0, 3)
    )
    warm_up_evaluation_count = uninterrupted["warm_up_evaluations"]
    tempering_evaluation_count = uninterrupted["evaluations"] - warm_up_evaluation_count
    burn_in_budget_setting = f"max_evaluations={warm_up_evaluation_count + tempering_evaluation_count // 4}"
    assert (
        jaunt.run_json(
            "sample", "run.toml", "--set", burn_in_budget_setting, expected_status=3, rank_count=2
        )["sweeps"]
        == 0
    )
    jaunt.run("sample", "run.toml", "--set", "sweeps=5", expected_status=(0, 3), thread_count=2)
    assert drop_timings(
        jaunt.run_json("sample", "run.toml", expected_status=(0, 3), rank_count=3)
    ) == drop_timings(uninterrupted)


@pytest.mark.parametrize("ladder", ["hat", "alps"])
def test_tempering_without_teleports_matches_reference(jaunt: CliRunner, ladder: str) -> None:
    settings = ["move=random-walk", f"tempering.ladder={ladder}"]
    problem = replace(catalog.make_problem("unequal-10"), settings=settings)
    assert problem.reference is not None
    reference = replace(problem.reference, log_z=None)  # A random walk does not estimate log Z.
    assert score_summary(reference, sample_problem(jaunt, problem), DEFAULT_TOLERANCES).outcome == "passed"


def test_invalid_temperature_is_rejected_without_modifying_files(jaunt: CliRunner) -> None:
    jaunt.write_file("run.toml", RUN_FILE_TEXT + 'ladder = "alps"\ntemperatures = [1, 4]')
    files_before = jaunt.read_files()
    assert (
        "on the alps ladder temperatures must be between"
        in jaunt.run("sample", "run.toml", expected_status=2).stderr
    )
    assert jaunt.read_files() == files_before
