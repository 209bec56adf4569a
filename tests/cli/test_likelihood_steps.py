"""Several repeated log likelihoods of similar magnitude are steps of the likelihood, not sentinel values."""

import math

from harness import CliRunner
from inline_model import SAMPLE_COMMAND, assert_log_evidence, assert_moments, write_inline_model


def test_highest_step_is_sampled(jaunt: CliRunner) -> None:
    write_inline_model(jaunt, "return x[0] < 2 ? -7e9 : x[0] < 3 ? -4e9 : -5e9;", ["uniform(0, 4)"])
    summary = jaunt.run_json(*SAMPLE_COMMAND)
    assert_moments(summary, 2.5, 1 / math.sqrt(12))
    assert_log_evidence(summary, -4e9 - math.log(4))
