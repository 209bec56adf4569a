// A linear regression with a learned prior scale. The data set the number of coefficients.
data {
  int N, K;
  matrix[N, K] X;
  vector[N] y;
}
parameters {
  vector[K] beta;
  real<lower=0> beta_sd, sigma;
}
model {
  beta_sd ~ lognormal(0, 1);
  sigma ~ exponential(1);
  beta ~ normal(0, beta_sd);
  y ~ normal(X * beta, sigma);
}
