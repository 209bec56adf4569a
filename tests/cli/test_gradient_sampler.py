"""The gradient sampler through the command line: layouts, resumes and exports."""

import pytest

from harness import CliRunner, drop_timings

MODEL_SOURCE = """
    #include <jaunt/model.h>

    double jaunt_gradient(const double *x, double *gradient, const void *context) {
      double sum = 0;
      for (int i = 0; i < 120; ++i) gradient[i] = 1 - x[i], sum -= (1 - x[i]) * (1 - x[i]) / 2;
      return sum;
    }

    double jaunt_log_likelihood(const double *x, const void *context) {
      double gradient[120];
      return jaunt_gradient(x, gradient, context);
    }
    """
RUN_FILE_TEXT = """
    ess = 1000
    model.source = "model.c"
    parameter = [{ name = "x", prior = "normal(0, 1)", size = 120 }]
    """


@pytest.fixture
def runner(jaunt: CliRunner) -> CliRunner:
    jaunt.write_file("model.c", MODEL_SOURCE)
    jaunt.write_file("run.toml", RUN_FILE_TEXT)
    return jaunt


def test_run_resumed_on_other_layouts_equals_uninterrupted_run(runner: CliRunner) -> None:
    expected = runner.run_json("sample", "run.toml", "--output", "uninterrupted.h5")
    assert (expected["move"], expected["divergence_count"]) == ("hmc", 0)
    warm_up_count = expected["warm_up_evaluations"]
    for limit, rank_count, thread_count in [
        (500, 1, 2),
        (warm_up_count // 2, 3, 1),
        (warm_up_count + 1, 2, 2),
    ]:
        stopped = runner.run_json(
            *("sample", "run.toml", "--set", f"max_evaluations={limit}"),
            expected_status=3,
            rank_count=rank_count,
            thread_count=thread_count,
        )
        assert "max_evaluations" in stopped["problems"][-1]
    assert drop_timings(runner.run_json("sample", "run.toml", rank_count=3)) == drop_timings(expected)


def test_summary_and_report_abbreviate_a_long_vector(runner: CliRunner) -> None:
    text = runner.run("sample", "run.toml").stdout
    runner.run("report", "run.h5", "-o", "report.html")
    for output in (text, (runner.directory / "report.html").read_text()):
        assert "of 120 parameters are listed" in output
        assert "nested R-hat" in output
    assert len(text.splitlines()) < 25
    assert "x[119]" in runner.run("draws", "run.h5").stdout.splitlines()[0]
