"""The mode search's start families, its stopping rule and its budget, and warm-up on noisy likelihoods."""

import math

import pytest

from harness import CliRunner, drop_timings
from inline_model import SAMPLE_COMMAND, assert_log_evidence, assert_moments, write_inline_model

LOG_SQRT_TAU = math.log(math.tau) / 2
DEFINITIONS = """
extern "C" double sin(double), cos(double), rint(double);
static double add_logs(double a, double b) { return (a > b ? a : b) + log1p(exp(-fabs(a - b))); }
static double log_normal(const double* x, int count, double mean, double sd) {
  double sum = 0;
  for (int i = 0; i < count; ++i) sum -= square((x[i] - mean) / sd) / 2 + log(sd) + 0.9189385332046727;
  return sum;
}
"""
# A disc that holds half of the mass, to which no gradient leads.
ISOLATED_MODE_BODY = """
  const double wide = log_normal(x, 2, 0.3, 0.01);
  return square(x[0] - 0.8) + square(x[1] - 0.8) < square(0.002) ? log(1 / (3.141592653589793 * 4e-6)) : wide;
"""


def write_model(jaunt: CliRunner, body: str, priors: list[str], settings: str = "") -> None:
    write_inline_model(jaunt, body, priors, settings, DEFINITIONS)


def test_label_switched_copies_have_equal_weights(jaunt: CliRunner) -> None:
    """Two spectral lines, each with a frequency, an amplitude and a phase. The false-alarm rate is 1e-4."""
    body = """
      double sum = 0;
      for (int i = 0; i < 50; ++i) {
        const double t = 0.2 * i + 0.08 * sin(7.0 * i * i);
        const double signal = sin(23 * t) + 0.4 * cos(61 * t);
        sum += square(x[1] * sin(x[0] * t + x[2]) + x[4] * sin(x[3] * t + x[5]) - signal);
      }
      return -sum / (2 * square(0.1));"""
    write_model(jaunt, body, ["uniform(1, 90)", "uniform(0, 3)", "periodic(0, 2 * pi)"] * 2)
    summary = jaunt.run_json(*SAMPLE_COMMAND)
    first, second = summary["modes"]
    assert abs(first["weight"] - 0.5) < 4 * first["weight_error"]
    assert sorted([first["mean"][0], second["mean"][0]]) == pytest.approx([23, 61], abs=0.01)


def test_aliases_are_found_down_to_negligible_mass(jaunt: CliRunner) -> None:
    write_model(jaunt, "return -square((x[0] - 0.4 - rint(x[0] - 0.4)) / 0.002) / 2;", ["exponential(0.4)"])
    summary = jaunt.run_json(*SAMPLE_COMMAND)
    assert_log_evidence(summary, math.log(0.4 * 0.002 / (1 - math.exp(-0.4))) - 0.16 + LOG_SQRT_TAU)
    assert len(summary["modes"]) >= 25


@pytest.mark.parametrize("dimension", [6, 16])
def test_spike_and_slab_are_both_found(jaunt: CliRunner, dimension: int) -> None:
    offset = 0.02 if dimension == 6 else 0
    body = (
        f"return add_logs(log_normal(x, {dimension}, 0, 0.1), log_normal(x, {dimension}, {offset}, 0.012));"
    )
    write_model(jaunt, body, [f"uniform(-1, 1); size = {dimension}"])
    assert_log_evidence(jaunt.run_json(*SAMPLE_COMMAND), (1 - dimension) * math.log(2))


def test_peak_far_below_the_scale_of_the_prior_is_found(jaunt: CliRunner) -> None:
    write_model(jaunt, "return add_logs(log_normal(x, 1, 5, 1), -log(1e9));", ["uniform(0, 1e9)"])
    assert_log_evidence(jaunt.run_json(*SAMPLE_COMMAND), math.log(2e-9))


def test_exhausted_search_is_not_converged_and_can_be_extended(jaunt: CliRunner) -> None:
    write_model(jaunt, "return 40 * (cos(x[0]) + cos(x[1]) + cos(x[2]));", ["uniform(-8, 14); size = 3"])
    summary = jaunt.run_json(*SAMPLE_COMMAND, "--set", "search_evaluations=1500", expected_status=3)
    (problem,) = (text for text in summary["problems"] if "mode search" in text)
    assert "only once or twice" in problem and "search_evaluations = 100000" in problem
    extended = jaunt.run_json(*SAMPLE_COMMAND, "--set", "search_evaluations=200000")
    assert len(extended["modes"]) == 4**3


def test_larger_search_finds_mode_below_the_stated_resolution(jaunt: CliRunner) -> None:
    """The mode's basin is 1.3e-5 of the prior. The default search misses it with probability 0.98, and the
    larger one with probability below 1e-3."""
    write_model(jaunt, ISOLATED_MODE_BODY, ["uniform(0, 1); size = 2"])
    summary = jaunt.run_json(*SAMPLE_COMMAND)
    assert len(summary["modes"]) == 1 and summary["search"]["resolution"] > 1.3e-5
    assert "may have missed a mode" in jaunt.run("summary", "run.h5").stdout
    extended = jaunt.run_json(*SAMPLE_COMMAND, "--set", "search_evaluations=4e6")
    assert_log_evidence(extended, math.log(2))
    assert extended["search"]["resolution"] < summary["search"]["resolution"] / 100


def test_extension_without_new_mode_keeps_the_draws(jaunt: CliRunner) -> None:
    write_model(jaunt, "return log_normal(x, 3, 1, 0.2);", ["normal(0, 4); size = 3"])
    summary = jaunt.run_json(*SAMPLE_COMMAND)
    extended = jaunt.run_json(*SAMPLE_COMMAND, "--set", "search_evaluations=30000", rank_count=2)
    assert extended["parameters"] == summary["parameters"]
    added_count = extended["search"]["evaluation_count"] - summary["search"]["evaluation_count"]
    assert extended["search"]["evaluation_count"] >= 30000
    assert extended["warm_up_evaluations"] - summary["warm_up_evaluations"] == added_count
    assert drop_timings(jaunt.run_json(*SAMPLE_COMMAND)) == drop_timings(extended)


def test_no_search_needs_start_and_is_reported(jaunt: CliRunner) -> None:
    body = "return add_logs(log_normal(x, 14, -3, 0.1), log_normal(x, 14, 2, 0.01));"
    write_model(jaunt, body, ["uniform(-5, 5); size = 14"], "search_evaluations = 0")
    assert "needs `start`" in jaunt.run(*SAMPLE_COMMAND, expected_status=2).stderr
    summary = jaunt.run_json(*SAMPLE_COMMAND, "--set", f"start={[[-3.0] * 14, [2.0] * 14]}")
    assert_log_evidence(summary, math.log(2) - 14 * math.log(10))
    assert summary["search"] == {"restart_count": 0, "evaluation_count": 0, "resolution": None}
    assert "no mode search was made" in jaunt.run("summary", "run.h5").stdout


def test_mode_table_shows_the_parameter_that_separates_the_modes(jaunt: CliRunner) -> None:
    body = "return log_normal(x, 7, 0, 1) - square((fabs(x[7]) - 4) / 0.3) / 2;"
    write_model(jaunt, body, ["uniform(-9, 9); size = 7", "uniform(-9, 9)"])
    (header,) = (line for line in jaunt.run(*SAMPLE_COMMAND).stdout.splitlines() if line.startswith("mode "))
    assert header.split()[-1] == "b"


NOISY_MODEL = """
static double compute_noise(const double* x, double frequency) {{
  double phase = 0;
  for (int i = 0; i < 14; ++i) phase += (i + 1.37) * x[i];
  return {noise} * sin(frequency * phase);
}}
static double compute_value(const double* x) {{
  return add_logs(log_normal(x, 14, -1, 0.05), log_normal(x, 14, 1, 0.05));
}}
"""
NOISY_GRADIENT = """
extern "C" double jaunt_gradient(const double* x, double* gradient, const void*) {
  const double weight = exp(log_normal(x, 14, 1, 0.05) - compute_value(x));
  for (int i = 0; i < 14; ++i) gradient[i] = (2 * weight - 1 - x[i]) / square(0.05);
  return compute_value(x) + compute_noise(x, 3e7);
}
"""


@pytest.mark.parametrize(("noise", "has_gradient"), [(1e-6, False), (1e-2, False), (1e-2, True)])
def test_noisy_likelihood_is_sampled_correctly(jaunt: CliRunner, noise: float, has_gradient: bool) -> None:
    definitions = DEFINITIONS + NOISY_MODEL.format(noise=noise) + NOISY_GRADIENT * has_gradient
    body = "return compute_value(x) + compute_noise(x, 1e9);"
    write_inline_model(jaunt, body, ["uniform(-4, 4); size = 14"], definitions=definitions)
    summary = jaunt.run_json(*SAMPLE_COMMAND)
    assert_log_evidence(summary, math.log(2) - 14 * math.log(8))
    assert_moments(summary, 0, math.hypot(1, 0.05))
    assert summary["evaluations"] < 150_000
