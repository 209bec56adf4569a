"""Sentinel values, and supports with a small fraction of the prior mass."""

import math

import pytest

from harness import CliRunner, drop_timings
from inline_model import SAMPLE_COMMAND, assert_log_evidence, assert_moments, write_inline_model

UNIT_PRIOR = "uniform(0, 1)"
# The body of the log likelihood, the priors, and the exact log evidence.
SMALL_SUPPORTS = {
    "interval": ("return fabs(x[0] - 0.3) < 5e-7 ? 0 : -1e9;", [UNIT_PRIOR], math.log(1e-6)),
    "ball": (
        "double sum = 0; for (int i = 0; i < 6; ++i) sum += square(x[i] - 0.6);"
        "return sum < square(0.08) ? 0 : -1e15;",
        [f"{UNIT_PRIOR}; size = 6"],
        math.log(math.pi**3 / 6 * 0.08**6),
    ),
    "oblique slab": (
        "return fabs(x[0] + 2 * x[1] - 1.2) < 1e-6 ? -square((x[2] - 0.5) / 0.02) / 2 : -INFINITY;",
        [f"{UNIT_PRIOR}; size = 3"],
        math.log(1e-6 * 0.02 * math.sqrt(math.tau)),
    ),
    "two squares": (
        "if (fabs(x[1] - 0.4) > 5e-4) return -1e300;"
        "return fabs(x[0] - 0.2) < 5e-4 ? 0 : fabs(x[0] - 0.9) < 5e-4 ? log(2.0) : -1e30;",
        [f"{UNIT_PRIOR}; size = 2"],
        math.log(3e-6),
    ),
    "prior tail": (
        "return x[0] > 4.7 ? -square(x[1]) / 2 : -1e100;",
        ["normal(0, 1); size = 2"],
        math.log(math.erfc(4.7 / math.sqrt(2)) / 2 / math.sqrt(2)),
    ),
}


@pytest.mark.parametrize("name", SMALL_SUPPORTS)
def test_small_support_has_exact_evidence(jaunt: CliRunner, name: str) -> None:
    body, priors, log_evidence = SMALL_SUPPORTS[name]
    write_inline_model(jaunt, body, priors)
    summary = jaunt.run_json(*SAMPLE_COMMAND)
    assert_log_evidence(summary, log_evidence)
    assert summary["impossible_prior_share"] > 0.99999


def test_support_search_is_independent_of_ranks_and_resumes(jaunt: CliRunner) -> None:
    write_inline_model(jaunt, "return fabs(x[0] - 0.3) < 2e-5 ? -x[1] : -1e12;", [f"{UNIT_PRIOR}; size = 2"])
    expected = jaunt.run_json(*SAMPLE_COMMAND)
    jaunt.run(*SAMPLE_COMMAND, "--fresh", "--set", "max_evaluations=5000", expected_status=3)
    for budget in (1_020_000, 1_050_000):
        jaunt.run(*SAMPLE_COMMAND, "--set", f"max_evaluations={budget}", rank_count=2, expected_status=3)
    assert drop_timings(jaunt.run_json(*SAMPLE_COMMAND, thread_count=2)) == drop_timings(expected)


@pytest.mark.parametrize("sentinel_width", [0.5, 2e-3])
def test_sentinel_above_all_other_values_is_outside_support(jaunt: CliRunner, sentinel_width: float) -> None:
    body = f"return x[0] < {sentinel_width} ? -1e10 : -3e10 - square((x[0] - 0.75) / 0.01) / 2;"
    write_inline_model(jaunt, body, [UNIT_PRIOR])
    summary = jaunt.run_json(*SAMPLE_COMMAND)
    assert_moments(summary, 0.75, 0.01)
    assert "-1e+10" in summary["notes"][0]


@pytest.mark.parametrize(
    ("expression", "log_evidence"),
    [
        ("-1e12 - x[0]", -1e12 + math.log(1 - math.exp(-1))),
        ("-1e10 - floor(2 * x[0])", -1e10 + math.log((1 + math.exp(-1)) / 2)),
        ("-9e8", -9e8),
        ("0", 0),
    ],
)
def test_other_low_or_constant_values_are_ordinary(
    jaunt: CliRunner, expression: str, log_evidence: float
) -> None:
    write_inline_model(jaunt, f"return {expression};", [UNIT_PRIOR])
    summary = jaunt.run_json(*SAMPLE_COMMAND)
    assert_log_evidence(summary, log_evidence)
    assert summary["impossible_prior_share"] == 0
    assert summary["evaluations"] < 50000


def test_empty_support_is_reported_without_best_point(jaunt: CliRunner) -> None:
    write_inline_model(jaunt, "return -1e10;", [UNIT_PRIOR], "max_evaluations = 100000")
    summary = jaunt.run_json(*SAMPLE_COMMAND, expected_status=3)
    assert "`start`" in summary["problems"][0]
    assert summary["best_point"] is None and summary["best_log_posterior"] is None
