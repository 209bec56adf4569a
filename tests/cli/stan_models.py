"""The Stan program that the command's and the Python package's tests share, so that it is compiled once."""

import json
import math
import os

import pytest

from harness import PROGRAM, CliRunner

# CI sets CMDSTAN, so a broken installation fails there.
requires_cmdstan = pytest.mark.skipif("CMDSTAN" not in os.environ, reason="CMDSTAN is not set")
CACHE_DIRECTORY = str(PROGRAM.parent / "stan-cache")

PROGRAM_TEXT = """
functions {
  #include twice.stan
  vector decay(real t, vector y) { return -y; }
}
data {
  int K;
  array[K] int counts;
  matrix[2, 3] center;
  real limit;
  int column;
}
transformed data {
  real solution = ode_bdf(decay, [1]', 0, {2})[1, 1];  // From SUNDIALS.
  if (abs(solution - exp(-2)) > 1e-6) reject("the solution is ", solution);
}
parameters {
  real<lower=0> rate;
  array[2] row_vector[3] position;
  simplex[K] share;
  real location;
}
transformed parameters {
  real<upper=limit> doubled = twice(location);
}
model {
  rate ~ gamma(2, 1);
  counts ~ poisson(rate);
  for (i in 1:2) position[i] ~ normal(center[i], 1);
  share ~ dirichlet(to_vector(counts));
  location ~ normal(center[1, column], 1);
}
generated quantities {
  real noise = normal_rng(0, 3);
  complex pair = to_complex(rate, 1);
}
"""
DATA = {"K": 3, "counts": [2, 3, 5], "center": [[0, 1, 2], [10, 11, 12]], "limit": 4, "column": 1}

# The limit truncates `location` at 2 standard deviations.
TRUNCATED_MASS = (1 + math.erf(2 / math.sqrt(2))) / 2
LOCATION_MEAN = -math.exp(-2) / math.sqrt(2 * math.pi) / TRUNCATED_MASS
EXPECTED_MEANS = {
    "rate": 12 / 4,
    **{f"position[{i + 1},{j + 1}]": DATA["center"][i][j] for i in range(2) for j in range(3)},
    **{f"share[{k + 1}]": count / 10 for k, count in enumerate(DATA["counts"])},
    "location": LOCATION_MEAN,
}
EXPECTED_LOG_NORMALIZER = math.lgamma(12) - 12 * math.log(4) - math.log(2 * 6 * 120 / TRUNCATED_MASS)


def write_stan_model(runner: CliRunner, **data_overrides: object) -> None:
    runner.environment["JAUNT_CACHE"] = CACHE_DIRECTORY
    runner.write_file("model.stan", PROGRAM_TEXT)
    runner.write_file("twice.stan", "real twice(real x) { return 2 * x; }\n")
    runner.write_file("data.json", json.dumps(DATA | data_overrides))
    runner.write_file("run.toml", 'model = { source = "model.stan", data = "data.json" }\n')
