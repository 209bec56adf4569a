"""Over many seeds, the stated standard errors match the actual errors."""

import math

import numpy as np
from scipy import stats

from harness import CliRunner
from inline_model import SAMPLE_COMMAND, write_inline_model

RUN_COUNT = 40
FALSE_ALARM_RATE = 1e-4  # Of each of the six statistics.
# Two modes with the weights 0.7 and 0.3. The second parameter has a skewed gamma(3) posterior.
BODY = """
  const double mixture = 0.7 * exp(-square(x[0] + 4) / 2) + 0.3 * exp(-square((x[0] - 5) / 0.5) / 2) / 0.5;
  return log(mixture) + 2 * log(x[1]);"""
EXPECTED = {"log evidence": math.log(2 * math.sqrt(math.tau) / 40), "weight": 0.7, "mean": 3}


def is_calibrated(z_scores):
    """Tests the mean and the sum of squares of independent standard normal scores."""
    square_probability = stats.chi2.cdf(np.sum(z_scores**2), len(z_scores))
    has_no_bias = abs(z_scores.mean()) * math.sqrt(len(z_scores)) < stats.norm.isf(FALSE_ALARM_RATE / 2)
    return has_no_bias and FALSE_ALARM_RATE / 2 < square_probability < 1 - FALSE_ALARM_RATE / 2


def test_errors_are_calibrated_and_injected_faults_are_not(jaunt: CliRunner) -> None:
    write_inline_model(jaunt, BODY, ["uniform(-20, 20)", "exponential(1)"], "ess = 3000")
    z_scores = {name: [] for name in EXPECTED}
    for seed in range(1, RUN_COUNT + 1):
        summary = jaunt.run_json(*SAMPLE_COMMAND, "--set", f"seed={seed}", "--output", f"{seed}.h5")
        mode, parameter = summary["modes"][0], summary["parameters"][1]
        for name, value, error in [
            ("log evidence", summary["log_evidence"], summary["log_evidence_error"]),
            ("weight", mode["weight"], mode["weight_error"]),
            ("mean", parameter["mean"], parameter["mean_error"]),
        ]:
            z_scores[name].append((value - EXPECTED[name]) / error)
    for name, values in z_scores.items():
        scores = np.array(values)
        assert is_calibrated(scores), (name, scores.mean(), scores.std())
        assert not is_calibrated(scores + 1.2), "a bias of 1.2 standard errors must fail"
        assert not is_calibrated(2.2 * scores), "errors that are 2.2 times too small must fail"
