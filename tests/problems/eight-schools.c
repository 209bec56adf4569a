/* The eight schools: y[j] ~ normal(mu + tau eta[j], sigma[j]). */
#include <jaunt/model.h>
#include <math.h>
#include <stddef.h>

static int school_count;
static const double *y, *sigma;
static double log_constant;

void* jaunt_open(const jaunt_setup* setup) {
  y = jaunt_column(setup, NULL, "y", &school_count);
  sigma = jaunt_column(setup, NULL, "sigma", NULL);
  jaunt_expect(setup, "mu", 1);
  jaunt_expect(setup, "tau", 1);
  jaunt_expect(setup, "eta", school_count);
  log_constant = 0;
  for (int j = 0; j < school_count; ++j) log_constant -= log(sqrt(2 * M_PI) * sigma[j]);
  return NULL;
}

double jaunt_log_likelihood(const double* x, [[maybe_unused]] const void* context) {
  double sum = log_constant;
  for (int j = 0; j < school_count; ++j) {
    const double residual = (y[j] - x[0] - x[1] * x[2 + j]) / sigma[j];
    sum -= 0.5 * residual * residual;
  }
  return sum;
}

double jaunt_gradient(const double* x, double* gradient, const void* context) {
  for (int j = 0; j < school_count; ++j) {
    const double weighted_residual = (y[j] - x[0] - x[1] * x[2 + j]) / (sigma[j] * sigma[j]);
    gradient[0] += weighted_residual;
    gradient[1] += weighted_residual * x[2 + j];
    gradient[2 + j] = weighted_residual * x[1];
  }
  return jaunt_log_likelihood(x, context);
}
