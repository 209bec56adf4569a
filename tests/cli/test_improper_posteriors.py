"""Under a flat prior, a posterior is reported as improper if and only if its tail mass does not decrease."""

import math

import pytest

from harness import CliRunner, drop_timings
from inline_model import SAMPLE_COMMAND, assert_log_evidence, write_inline_model

POSITIVE_FLAT = "flat; lower = 0"
# The body of the log likelihood, the priors, and the start point.
IMPROPER_POSTERIORS = {
    "deep plateau": (
        "return -4000 * square(x[0] - 2) / (1 + square(x[0] - 2)) - square(x[1]);",
        ["flat"] * 2,
        [2, 0],
    ),
    "negative direction": ("return -200 * square(exp(x[0]) - 1);", ["flat"], [0]),
    "failure beyond plateau": (
        "return fabs(x[0]) > 1e8 ? NAN : -300 * square(x[0]) / (1 + square(x[0]));",
        ["flat"],
        [0],
    ),
    "logarithmic divergence": (
        "return -60 * square(x[0]) / (1 + square(x[0])) - log1p(square(x[0])) / 2;",
        ["flat"],
        [0],
    ),
    "saturation curve": (
        "double sum = 0;"
        "for (int s = 1; s <= 8; ++s) sum += square((x[0] * s / (x[1] + s) - 3.0 * s / (4 + s)) / 0.03);"
        "return -sum / 2;",
        [POSITIVE_FLAT] * 2,
        [3, 4],
    ),
    "sum": ("return -square((x[0] + 2 * x[1] - 3) / 0.1) / 2 - square(x[2]);", ["flat"] * 3, [1, 1, 0]),
    "sum of three": ("return -square(x[0] + x[1] + x[2]) / 2;", ["flat"] * 3, [1, 1, 0]),
    "product": ("return -square((x[0] * x[1] - 2) / 0.05) / 2;", [POSITIVE_FLAT] * 2, [1, 2]),
}
# As above, and the exact log normalizer.
PROPER_POSTERIORS = {
    "cauchy": ("return -log1p(square(x[0]));", ["flat"], [0], math.log(math.pi)),
    "multivariate cauchy": (
        "return -1.5 * log1p(square(x[0]) + square(x[1]));",
        ["flat"] * 2,
        [0, 0],
        math.log(math.tau),
    ),
    "power law": ("return -1.5 * log1p(x[0]);", [POSITIVE_FLAT], [1], math.log(2)),
    "sentinel outside bounds": (
        "return fabs(x[0]) > 1e4 ? -1e10 : -square(x[0]) / 2;",
        ["flat"],
        [0],
        math.log(math.tau) / 2,
    ),
    "very wide": ("return -square(x[0] / 1e12) / 2;", ["flat"], [1], math.log(1e12 * math.sqrt(math.tau))),
    "integrable singularity": ("return -log(x[0]) / 2 - x[0];", [POSITIVE_FLAT], [1], math.lgamma(0.5)),
    "remote bound": ("return -x[0];", [f"{POSITIVE_FLAT}; upper = 1e30"], [1], 0),
    "sentinel above posterior": (
        "return fabs(x[0]) > 25 ? -2e9 : -5e9 - square(x[0]) / 2;",
        ["flat"],
        [0],
        -5e9 + math.log(math.tau) / 2,
    ),
    "far from start on one side": (
        "return -square((x[0] + 5e5) / 1e5) / 2 - square((x[1] + x[0] / 100) / 50) / 2;",
        ["flat"] * 2,
        [0, 0],
        math.log(5e6 * math.tau),
    ),
    "long ridge": (
        "return -square(x[0] + x[1]) / 2 - square(x[0] / 1e5) / 2;",
        ["flat"] * 2,
        [0, 0],
        math.log(1e5 * math.tau),
    ),
}


@pytest.mark.parametrize("name", IMPROPER_POSTERIORS)
def test_improper_posterior_is_reported(jaunt: CliRunner, name: str) -> None:
    body, priors, start = IMPROPER_POSTERIORS[name]
    write_inline_model(jaunt, body, priors, f"start = [{start}]")
    summary = jaunt.run_json(*SAMPLE_COMMAND, expected_status=3)
    assert "improper" in summary["problems"][0]


@pytest.mark.parametrize(
    ("prior", "distance", "start", "expected"),
    [
        (POSITIVE_FLAT, "x[0]", 2, "a approaches its lower bound 0"),
        ("flat; upper = 7", "7 - x[0]", 5, "a approaches its upper bound 7"),
    ],
)
def test_improper_bound_is_named(
    jaunt: CliRunner, prior: str, distance: str, start: int, expected: str
) -> None:
    body = f"const double t = {distance}; return log(1e-5 / t + exp(-square((t - 2) / 0.2))) - t;"
    write_inline_model(jaunt, body, [prior], f"start = [[{start}]]")
    assert expected in jaunt.run_json(*SAMPLE_COMMAND, expected_status=3)["problems"][0]


@pytest.mark.parametrize("name", PROPER_POSTERIORS)
def test_proper_posterior_converges(jaunt: CliRunner, name: str) -> None:
    body, priors, start, log_normalizer = PROPER_POSTERIORS[name]
    write_inline_model(jaunt, body, priors, f"start = [{start}]")
    assert_log_evidence(jaunt.run_json(*SAMPLE_COMMAND), log_normalizer, "log_normalizer")


def test_diagnosis_is_independent_of_ranks_and_persists(jaunt: CliRunner) -> None:
    body, priors, start = IMPROPER_POSTERIORS["saturation curve"]
    write_inline_model(jaunt, body, priors, f"start = [{start}]")
    expected = drop_timings(jaunt.run_json(*SAMPLE_COMMAND, expected_status=3))
    assert drop_timings(jaunt.run_json(*SAMPLE_COMMAND, expected_status=3)) == expected
    assert (
        drop_timings(jaunt.run_json(*SAMPLE_COMMAND, "--fresh", rank_count=2, expected_status=3)) == expected
    )
