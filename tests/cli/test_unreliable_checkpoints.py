"""A format 2 run never converges if it stopped as unrecoverable, or truncated a prior where that matters."""

import shutil

import pytest

from format_fixtures import FIXTURE_DIRECTORY
from harness import CliRunner, Json

RUN_DIRECTORY = FIXTURE_DIRECTORY / "unreliable-runs"


def resume_run(jaunt: CliRunner, name: str, expected_status: int) -> Json:
    shutil.copytree(RUN_DIRECTORY, jaunt.directory, dirs_exist_ok=True)
    return jaunt.run_json("sample", f"{name}.toml", expected_status=expected_status)


def test_run_with_mass_in_truncated_tail_does_not_converge(jaunt: CliRunner) -> None:
    assert "--fresh" in resume_run(jaunt, "no-events", expected_status=3)["problems"][0]
    assert "--fresh" in jaunt.run_json("sample", "no-events.toml", expected_status=3)["problems"][0]


def test_run_without_mass_in_truncated_tail_converges(jaunt: CliRunner) -> None:
    estimate = resume_run(jaunt, "events", expected_status=0)["parameters"][0]
    # The posterior is gamma(6.002, 2.002). The false-alarm rate is below 1e-4.
    assert estimate["mean"] == pytest.approx(6.002 / 2.002, abs=4 * estimate["mean_error"])


def test_unrecoverable_run_does_not_converge(jaunt: CliRunner) -> None:
    assert "--fresh" in resume_run(jaunt, "wide", expected_status=3)["problems"][0]
