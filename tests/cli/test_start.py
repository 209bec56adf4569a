"""`start` with some parameters only, and a previous result as `start`."""

import math

import pytest

from harness import CliRunner, drop_timings
from inline_model import SAMPLE_COMMAND, assert_log_evidence, assert_moments, write_inline_model

# A plateau of mass 1, and a mode of equal mass that is visible only within 1e-8 of the prior's range of a.
HIDDEN_MODE_BODY = """
  if (fabs(x[0] - 0.625) > 1e-8) return 0;
  return -square((x[1] - 0.3) / 0.02) / 2 - square((x[2] + 1) / 0.1) / 2
         - log(2e-8 * 0.02 * 2.5066282746310002 * 0.1 * exp(-0.5));"""
HIDDEN_MODE_PRIORS = ["uniform(0, 1)", "uniform(0, 1)", "normal(0, 1)"]
BANANA_BODY = """
  double sum = 0;
  for (int i = 0; i < 4; i += 2) sum += square(x[i] - SHIFT) + square((x[i + 1] - square(x[i])) / 0.3);
  return -sum / 2;"""
BANANA_LOG_MASS = 2 * math.log(math.tau * 0.3)


def write_banana_model(jaunt: CliRunner, shift: float, priors: list[str], settings: str = "") -> None:
    write_inline_model(jaunt, BANANA_BODY.replace("SHIFT", str(shift)), priors, settings)


@pytest.mark.parametrize("start", ["{ a = 0.625 }", "{ a = [0.1, 0.625] }", '"start.csv"'])
def test_search_fills_in_the_missing_parameters(jaunt: CliRunner, start: str) -> None:
    jaunt.write_file("start.csv", "Known periods\n\nA\n0.625\n")
    write_inline_model(jaunt, HIDDEN_MODE_BODY, HIDDEN_MODE_PRIORS, f"start = {start}")
    assert_log_evidence(jaunt.run_json(*SAMPLE_COMMAND), math.log(2))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('start = "start.csv"', 'has no column "b"'),
        ("start = { aa = 0.5 }", 'there is no parameter "aa"; the nearest is "a"'),
        ("start = { a = 1.5 }", "a = 1.5 is not strictly between its bounds"),
        ("start = { a = [0.1, 0.2], b = 0.5 }", "got 2 for a and 1 for b"),
        ("start = { a = 0.5 }\nwarm_up = false", "needs a value for every parameter"),
    ],
)
def test_invalid_partial_start_is_refused(jaunt: CliRunner, settings: str, message: str) -> None:
    jaunt.write_file("start.csv", "a,bb\n0.625,0.3\n")
    write_inline_model(jaunt, HIDDEN_MODE_BODY, HIDDEN_MODE_PRIORS, settings)
    assert message in jaunt.run(*SAMPLE_COMMAND, expected_status=2).stderr


@pytest.mark.parametrize("child_prior", ["uniform(a, a + 0.01)", "normal(a, 1e-4)"])
def test_partial_start_reaches_the_children_of_a_given_parameter(jaunt: CliRunner, child_prior: str) -> None:
    body = "return fabs(x[0] - 0.625) < 1e-6 ? log(100 / 2e-6) : 0;"
    write_inline_model(jaunt, body, ["uniform(-50, 50)", child_prior], "start = { a = 0.625 }")
    assert_log_evidence(jaunt.run_json(*SAMPLE_COMMAND), math.log(2))


def test_partial_start_of_an_ordered_parameter_must_be_in_order(jaunt: CliRunner) -> None:
    priors = ["uniform(0, 1); size = 3; ordered = true"]
    write_inline_model(jaunt, "return 0;", priors, 'start = { "a[0]" = 0.5, "a[2]" = 0.3 }')
    assert "a[2] = 0.3 must be greater than a[0]" in jaunt.run(*SAMPLE_COMMAND, expected_status=2).stderr


def test_changed_partial_start_does_not_resume(jaunt: CliRunner) -> None:
    write_inline_model(jaunt, HIDDEN_MODE_BODY, HIDDEN_MODE_PRIORS, "start = { a = 0.1 }")
    jaunt.run(*SAMPLE_COMMAND)
    assert "start" in jaunt.run(*SAMPLE_COMMAND, "--set", "start={ a = 0.625 }", expected_status=2).stderr


def test_previous_result_gives_its_modes_to_a_changed_prior(jaunt: CliRunner) -> None:
    write_inline_model(jaunt, HIDDEN_MODE_BODY, HIDDEN_MODE_PRIORS, "start = { a = 0.625 }")
    jaunt.run(*SAMPLE_COMMAND, "--output", "old.h5")
    write_inline_model(
        jaunt, HIDDEN_MODE_BODY, ["uniform(0.5, 1)", *HIDDEN_MODE_PRIORS[1:]], 'start = "old.h5"'
    )
    assert_log_evidence(jaunt.run_json(*SAMPLE_COMMAND), math.log(3))


def test_previous_result_shortens_warm_up_on_any_layout(jaunt: CliRunner) -> None:
    priors = ["uniform(-50, 50); size = 4"]
    write_banana_model(jaunt, 0, priors)
    jaunt.run(*SAMPLE_COMMAND, "--output", "old.h5")
    write_banana_model(jaunt, 0.1, priors, "search_evaluations = 0")
    from_point = jaunt.run_json(*SAMPLE_COMMAND, "--set", "start=[0, 0, 0, 0]", "--output", "point.h5")
    seeded = jaunt.run_json(*SAMPLE_COMMAND, "--set", "start=old.h5")
    assert_log_evidence(seeded, BANANA_LOG_MASS - 4 * math.log(100))
    assert_moments(seeded, 0.1, 1)
    assert seeded["evaluations"] < from_point["evaluations"]
    on_two_ranks = jaunt.run_json(*SAMPLE_COMMAND, "--set", "start=old.h5", "--fresh", rank_count=2)
    assert drop_timings(on_two_ranks) == drop_timings(seeded)


@pytest.mark.parametrize(
    ("old_prior", "shift", "extra_priors"),
    [("uniform(0, 50)", 0, []), ("uniform(-50, 50)", 2, []), ("uniform(-50, 50)", 0, ["normal(0, 1)"])],
    ids=["wider-prior", "moved-posterior", "added-parameter"],
)
def test_previous_result_does_not_bias_a_different_posterior(
    jaunt: CliRunner, old_prior: str, shift: float, extra_priors: list[str]
) -> None:
    write_banana_model(jaunt, 0, [f"{old_prior}; size = 4"])
    jaunt.run(*SAMPLE_COMMAND, "--output", "old.h5")
    write_banana_model(jaunt, shift, ["uniform(-50, 50); size = 4", *extra_priors], 'start = "old.h5"')
    summary = jaunt.run_json(*SAMPLE_COMMAND)
    assert_log_evidence(summary, BANANA_LOG_MASS - 4 * math.log(100))
    assert_moments(summary, shift, 1)


def test_previous_result_is_never_the_output(jaunt: CliRunner) -> None:
    write_banana_model(jaunt, 0, ["uniform(-50, 50); size = 4"])
    jaunt.run(*SAMPLE_COMMAND)
    files = jaunt.read_files()
    jaunt.run(*SAMPLE_COMMAND, "--set", "start=run.h5", expected_status=2)
    assert jaunt.read_files() == files
