"""jaunt_gradient_batch."""

import json

from harness import drop_timings

MODEL = """
#include <jaunt/model.h>
double jaunt_log_likelihood(const double* x, const void* context) { return -0.5 * x[0] * x[0] - x[1] * x[1]; }
static double compute_gradient(const double* x, double* gradient) {
  gradient[0] += SIGN * x[0];
  gradient[1] += -2 * x[1];
  return jaunt_log_likelihood(x, 0);
}
#ifdef BATCH
void jaunt_gradient_batch(const double* points, int count, double* values, double* gradients,
                          const void* context) {
  for (int i = 0; i < count; ++i) values[i] = compute_gradient(points + 2 * i, gradients + 2 * i);
}
#else
double jaunt_gradient(const double* x, double* gradient, const void* context) {
  return compute_gradient(x, gradient);
}
#endif
"""
RUN_FILE = """
move = "hmc"
ess = 500
model = { source = "model.c" }
parameter = [{ name = "x", prior = "normal(1, 3)", size = 2 }]
"""


def run_model(jaunt, flags, **options):
    jaunt.write_file("model.c", MODEL)
    jaunt.write_file("run.toml", RUN_FILE)
    return jaunt.run("sample", "run.toml", "--fresh", "--json", f"--set=model.flags={flags}", **options)


def test_batch_form_gives_the_result_of_the_scalar_form(jaunt):
    scalar, batch = (run_model(jaunt, ["-DSIGN=-1", *flags]).stdout for flags in ([], ["-DBATCH"]))
    assert drop_timings(json.loads(batch)) == drop_timings(json.loads(scalar))


def test_batch_form_is_checked_against_finite_differences(jaunt):
    assert "gradient is incorrect" in run_model(jaunt, ["-DSIGN=1", "-DBATCH"], expected_status=2).stderr
