"""max_evaluations also holds within a warm-up step, and does not change the result of a resumed run."""

import math

import pytest

from harness import CliRunner, drop_timings
from inline_model import SAMPLE_COMMAND, assert_log_evidence, write_inline_model

RECORDER = """
#include <stdio.h>
static struct Recorder {
  long call_count = 0;
  double max_value = -INFINITY;
  double record_value(double value) {
    ++call_count;
    max_value = value > max_value ? value : max_value;
    return value;
  }
  ~Recorder() { fprintf(stderr, "recorded %ld %.17g\\n", call_count, max_value); }
} recorder;
"""


def make_chain_body(dimension: int) -> str:
    return (
        "double sum = square(x[0]);"
        f"for (int i = 1; i < {dimension}; ++i) sum += (5 + i) * square(x[i] - 0.9 * x[i - 1]);"
        "return recorder.record_value(-sum);"
    )


@pytest.mark.parametrize(("dimension", "budget"), [(70, 30000), (12, 3000)])
def test_budget_limits_calls_and_best_point_is_reported(
    jaunt: CliRunner, dimension: int, budget: int
) -> None:
    priors = [f"uniform(-8, 8); size = {dimension}"]
    write_inline_model(jaunt, make_chain_body(dimension), priors, f"max_evaluations = {budget}", RECORDER)
    completed = jaunt.run(*SAMPLE_COMMAND, expected_status=3)
    call_count, max_value = map(float, completed.stderr.split("recorded")[-1].split()[:2])
    assert budget / 2 < call_count < 1.1 * budget
    summary = jaunt.run_json("summary", "run.h5", expected_status=3)
    assert abs(summary["evaluations"] - call_count) < 200
    assert summary["best_log_posterior"] == pytest.approx(max_value - dimension * math.log(16), abs=1)


def test_run_resumes_to_uninterrupted_result_after_abandoned_steps(jaunt: CliRunner) -> None:
    write_inline_model(jaunt, make_chain_body(6), ["uniform(-8, 8); size = 6"], definitions=RECORDER)
    expected = jaunt.run_json(*SAMPLE_COMMAND, "--output", "uninterrupted.h5")
    for tenths in range(1, 10):
        options = ("--set", f"max_evaluations={expected['warm_up_evaluations'] * tenths // 10}")
        summary = jaunt.run_json(*SAMPLE_COMMAND, *options, expected_status=3)
        if tenths % 3 == 0:
            repeated = jaunt.run_json(*SAMPLE_COMMAND, *options, rank_count=2, expected_status=3)
            assert drop_timings(repeated) == drop_timings(summary)
    assert drop_timings(jaunt.run_json(*SAMPLE_COMMAND)) == drop_timings(expected)


def test_evidence_without_warm_up_excludes_initial_transient(jaunt: CliRunner) -> None:
    start = [[-4.5 + 0.1 * i] for i in range(25)]
    write_inline_model(
        jaunt, "return -square(x[0]) / 2;", ["uniform(-9, 9)"], f"warm_up = false\nstart = {start}"
    )
    assert_log_evidence(jaunt.run_json(*SAMPLE_COMMAND), math.log(math.sqrt(math.tau) / 18))
