"""A model failure stops the run only where the prior or the posterior has mass."""

import math
import random
import re

import pytest

from harness import CliRunner, drop_timings
from inline_model import SAMPLE_COMMAND, assert_log_evidence, assert_moments, write_inline_model

FAILURES = {"nan": "return NAN", "infinity": "return INFINITY", "exception": "throw ModelError()"}
NORMAL_PRIORS = ["normal(0, 1)"] * 2
# With NORMAL_PRIORS, each parameter's posterior is normal(0, sqrt(0.8)).
WEAK_LIKELIHOOD = "return -(square(x[0]) + square(x[1])) / 8;"
GRADIENT = """
extern "C" double jaunt_gradient(const double* x, double* gradient, const void*) {
  gradient[0] = fabs(x[0]) > 5.5 ? NAN : -x[0] / 4;
  gradient[1] = -x[1] / 4;
  return -(square(x[0]) + square(x[1])) / 8;
}
"""


@pytest.mark.parametrize("failure", FAILURES)
def test_remote_failures_are_counted_on_any_layout(jaunt: CliRunner, failure: str) -> None:
    write_inline_model(
        jaunt, f"if (fabs(x[0]) > 5.5) {FAILURES[failure]}; {WEAK_LIKELIHOOD}", NORMAL_PRIORS, "ess = 1e5"
    )
    summary = jaunt.run_json(*SAMPLE_COMMAND)
    assert_log_evidence(summary, math.log(0.8))
    assert_moments(summary, 0, math.sqrt(0.8))
    assert summary["rejected_errors"] > 0
    assert f"failed at {summary['rejected_errors']} points" in jaunt.run("summary", "run.h5").stdout
    parallel_summary = jaunt.run_json(*SAMPLE_COMMAND, "--fresh", rank_count=2, thread_count=2)
    assert drop_timings(parallel_summary) == drop_timings(summary)


@pytest.mark.parametrize(
    "settings",
    [
        *(f'move = "{move}"' for move in ("random-walk", "stretch", "serial-teleport", "mala", "hmc")),
        'kernel = "pairwise"',
        *(f'move = "random-walk"\ntempering.ladder = "{ladder}"' for ladder in ("power", "hat", "alps")),
    ],
)
def test_remote_failures_stop_no_move_or_ladder(jaunt: CliRunner, settings: str) -> None:
    body = f"if (fabs(x[1]) > 5.5) throw ModelError(); {WEAK_LIKELIHOOD}"
    write_inline_model(jaunt, body, NORMAL_PRIORS, settings, GRADIENT)
    assert_moments(jaunt.run_json(*SAMPLE_COMMAND), 0, math.sqrt(0.8))


def test_posterior_in_remote_prior_tail_is_found(jaunt: CliRunner) -> None:
    body = "if (x[0] > 20.5) return NAN; return -square((x[0] - 20) / 0.01) / 2;"
    write_inline_model(jaunt, body, ["normal(0, 1)"])
    summary = jaunt.run_json(*SAMPLE_COMMAND)
    assert_moments(summary, 20 / 1.0001, 0.01)
    assert_log_evidence(summary, math.log(0.01 / math.sqrt(1.0001)) - 200 / 1.0001)


@pytest.mark.parametrize("prior", ["normal(0, 1)", "flat"])
@pytest.mark.parametrize("failure", ["nan", "exception"])
def test_failure_in_posterior_stops_run_outside_prior_mass(
    jaunt: CliRunner, failure: str, prior: str
) -> None:
    body = f"if (x[0] > 20.02) {FAILURES[failure]}; return -square((x[0] - 20) / 0.01) / 2;"
    write_inline_model(jaunt, body, [prior], "start = [[19.0]]")
    match = re.search(r"at a = ([\d.]+)", jaunt.run(*SAMPLE_COMMAND, expected_status=1).stderr)
    assert match and float(match[1]) > 20.02


def test_failure_in_prior_mass_stops_run(jaunt: CliRunner) -> None:
    write_inline_model(jaunt, "return log(x[0]) - square((x[0] - 2) / 0.1);", ["normal(1, 1)"])
    assert "NaN at a = -" in jaunt.run(*SAMPLE_COMMAND, expected_status=1).stderr


def test_failure_in_proper_prior_stops_run_with_flat_parameter(jaunt: CliRunner) -> None:
    body = "if (x[0] < 1) return NAN; return -square((x[0] - 8) / 0.1) - square(x[1]);"
    write_inline_model(jaunt, body, ["uniform(0, 10)", "flat"], "start = [[8.0, 0.0]]")
    assert "NaN at a = 0." in jaunt.run(*SAMPLE_COMMAND, expected_status=1).stderr


def test_failure_at_remote_flat_value_is_tolerated_with_proper_parameter(jaunt: CliRunner) -> None:
    body = "if (fabs(x[1]) > 7) return NAN; return -square(x[1]) / 2;"
    write_inline_model(jaunt, body, ["uniform(0, 10)", "flat"], "start = [[8.0, 0.0]]")
    summary = jaunt.run_json(*SAMPLE_COMMAND)
    assert_log_evidence(summary, math.log(math.tau) / 2, "log_normalizer")
    assert summary["rejected_errors"] > 0


def test_failure_in_posterior_stops_run_from_concentrated_start(jaunt: CliRunner) -> None:
    # The model fails on 4% of a standard normal in 8 dimensions, 8 below the log density of `start`.
    body = (
        "double sum = 0; for (int i = 0; i < 8; ++i) sum += square(x[i]); return sum > 16 ? NAN : -sum / 2;"
    )
    generator = random.Random(3)
    start = [[generator.gauss(0, 0.02) for _ in range(8)] for _ in range(32)]
    settings = f'warm_up = false\nmove = "stretch"\nwalkers = 32\ness = 200\nstart = {start}'
    write_inline_model(jaunt, body, ["flat; size = 8"], settings)
    assert "NaN at a[0] = " in jaunt.run(*SAMPLE_COMMAND, expected_status=1).stderr


def test_rejected_errors_excludes_bisection_probes(jaunt: CliRunner) -> None:
    """Both policies sample the same points, but only "stop" locates the boundary of a failure."""
    body = f"if (fabs(x[0]) > 5.5) return NAN; {WEAK_LIKELIHOOD}"
    write_inline_model(jaunt, body, NORMAL_PRIORS, "ess = 1e5")
    summary = jaunt.run_json(*SAMPLE_COMMAND)
    expected = jaunt.run_json(*SAMPLE_COMMAND, "--fresh", "--set", "on_error=reject")
    assert summary["evaluations"] > expected["evaluations"]
    assert summary["rejected_errors"] == expected["rejected_errors"]


def test_overflow_under_flat_prior_is_tolerated(jaunt: CliRunner) -> None:
    # exp(300 a) has the posterior gamma(5, 1). It overflows at a = 2.4, and the expression is then NaN.
    body = "const double rate = exp(300 * x[0]); return 5 * log(rate) - rate;"
    write_inline_model(jaunt, body, ["flat"], "start = [[0.0]]")
    summary = jaunt.run_json(*SAMPLE_COMMAND)
    assert_log_evidence(summary, math.log(24 / 300), "log_normalizer")
    assert summary["rejected_errors"] > 0


@pytest.mark.parametrize(
    ("prior", "settings"),
    [("normal(0, 1)", 'on_error = "reject"'), ("flat", "start = [[0.0]]")],
)
def test_model_that_always_fails_stops_early_with_its_message(
    jaunt: CliRunner, prior: str, settings: str
) -> None:
    body = "static int call_count; if (++call_count > 100000) __builtin_trap(); throw ModelError();"
    write_inline_model(jaunt, body, [prior], settings)
    assert "the table has no such row" in jaunt.run(*SAMPLE_COMMAND, expected_status=1).stderr


def test_model_that_fails_on_most_of_prior_runs_from_start(jaunt: CliRunner) -> None:
    body = "if (fabs(x[0] - 3) > 1e-6) throw ModelError(); return -square((x[0] - 3) / 1e-7) / 2;"
    write_inline_model(jaunt, body, ["uniform(0, 10)"], 'on_error = "reject"\nstart = [[3.0]]')
    summary = jaunt.run_json(*SAMPLE_COMMAND)
    assert_moments(summary, 3, 1e-7)
    assert "the table has no such row" in summary["notes"][-1]
