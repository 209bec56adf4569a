"""Priors whose arguments are other parameters, against quadrature.

Each comparison allows 4.5 standard errors, so the false-alarm rate of the file is about 2e-4.
"""

import math

import numpy as np
import pytest

FEW_MEANS = [4.1, -2.0, 0.5, 7.3, 1.2, -0.4]
MANY_MEANS = [round(2 + 3 * math.sin(j * j), 2) for j in range(60)]
GROUP_MODEL = """
#include <jaunt/model.h>
#include <math.h>
static const double y[] = {MEANS};
double jaunt_gradient(const double* x, double* gradient, const void* context) {
  double sum = 0;
  for (int j = 0; j < sizeof y / sizeof *y; ++j) {
    const double residual = (y[j] - x[j]) / NOISE;
    sum -= 0.5 * residual * residual + log(sqrt(2 * M_PI) * NOISE);
    if (gradient) gradient[j] = residual / NOISE;
  }
  return sum;
}
double jaunt_log_likelihood(const double* x, const void* context) { return jaunt_gradient(x, 0, context); }
"""
GROUP_RUN_FILE = """
model = { source = "model.c" }
parameter = [
  { name = "theta", prior = "normal(mu, tau)", size = 6 },
  { name = "mu", prior = "normal(0, width)" },
  { name = "tau", prior = "half_normal(4)" },
  { name = "width", fixed = 5 },
]
"""


def assert_matches(summary, log_weights, cell_size, grids):
    weights = np.exp(log_weights)
    expected_log_evidence = math.log(weights.sum() * cell_size)
    assert abs(summary["log_evidence"] - expected_log_evidence) < 4.5 * summary["log_evidence_error"]
    estimates = {estimate["name"]: estimate for estimate in summary["parameters"]}
    for name, values in grids.items():
        expected_mean = (weights * values).sum() / weights.sum()
        assert abs(estimates[name]["mean"] - expected_mean) < 4.5 * estimates[name]["mean_error"], name


def compute_normal_log_density(x, variance):
    return -0.5 * (x**2 / variance + np.log(2 * np.pi * variance))


@pytest.mark.parametrize(
    ("means", "noise", "setting"),
    [
        (FEW_MEANS, 4, ""),
        (FEW_MEANS, 0.05, ""),
        (FEW_MEANS, 4, 'move = "hmc"'),
        (MANY_MEANS, 0.1, "ess = 1000"),
    ],
)
def test_group_means_with_weak_and_strong_data(jaunt, means, noise, setting):
    jaunt.write_file("model.c", GROUP_MODEL.replace("MEANS", ", ".join(map(str, means))))
    jaunt.write_file("run.toml", setting + GROUP_RUN_FILE.replace("size = 6", f"size = {len(means)}"))
    summary = jaunt.run_json("sample", "run.toml", f"--set=model.flags=['-DNOISE={noise}']")
    step = 0.05
    mu, tau = np.meshgrid(np.arange(-25, 25, step), np.arange(step / 2, 25, step))
    log_weights = compute_normal_log_density(mu, 25) + compute_normal_log_density(tau, 16) + math.log(2)
    log_weights += sum(compute_normal_log_density(y - mu, tau**2 + noise**2) for y in means)
    theta = mu + (means[3] - mu) * tau**2 / (tau**2 + noise**2)
    assert_matches(summary, log_weights, step**2, {"mu": mu, "tau": tau, "theta[3]": theta})


def test_gamma_with_an_unknown_shape(jaunt):
    counts = [0, 3, 9, 1]
    jaunt.write_file(
        "model.c",
        """
        #include <math.h>
        double jaunt_log_likelihood(const double* x, const void* context) {
          return 3 * log(x[2]) + 9 * log(x[3]) + log(x[4]) - x[1] - x[2] - x[3] - x[4];
        }
        """,
    )
    jaunt.write_file(
        "run.toml",
        """
        model = { source = "model.c" }
        parameter = [
          { name = "shape", prior = "uniform(0.3, 6)" },
          { name = "rate", prior = "gamma(shape, shape / 3)", size = 4 },
        ]
        """,
    )
    step = 0.001
    shape = np.arange(0.3 + step / 2, 6, step)
    log_gamma = np.vectorize(math.lgamma)
    log_weights = -math.log(5.7) + sum(
        shape * np.log(shape / 3)
        - log_gamma(shape)
        + log_gamma(shape + n)
        - (shape + n) * np.log(1 + shape / 3)
        for n in counts
    )
    grids = {"shape": shape, "rate[0]": shape / (1 + shape / 3)}
    assert_matches(jaunt.run_json("sample", "run.toml"), log_weights, step, grids)


def test_unknown_name_is_reported_with_its_line(jaunt):
    jaunt.write_file("model.c", GROUP_MODEL)
    jaunt.write_file("run.toml", GROUP_RUN_FILE.replace("mu, tau", "mu, taus"))
    message = jaunt.run("sample", "run.toml", expected_status=2).stderr
    assert "run.toml:3" in message
    assert 'the nearest is "tau"' in message
