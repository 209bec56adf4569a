// A logistic regression with two crossed group effects.
data {
  int N, K, J, L;
  matrix[N, K] X;
  array[N] int site, batch, y;
}
parameters {
  vector[K] beta;
  real<lower=0> site_sd, batch_sd;
  vector[J] site_score;
  vector[L] batch_score;
}
model {
  beta ~ normal(0, 2);
  site_sd ~ normal(0, 1);
  batch_sd ~ normal(0, 1);
  site_score ~ std_normal();
  batch_score ~ std_normal();
  y ~ bernoulli_logit(X * beta + site_sd * site_score[site] + batch_sd * batch_score[batch]);
}
