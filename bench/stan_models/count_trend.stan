// Poisson counts whose log rate is a random walk.
data {
  int N;
  array[N] int y;
}
parameters {
  real level;
  real<lower=0> step_sd;
  vector[N] innovation;
}
model {
  level ~ normal(2, 1);
  step_sd ~ normal(0, 0.2);
  innovation ~ std_normal();
  y ~ poisson_log(level + step_sd * cumulative_sum(innovation));
}
