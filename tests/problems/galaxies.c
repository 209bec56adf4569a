/* Galaxy velocities, in 1000 km/s, as a three-component Gaussian mixture with label switching. */
#include <jaunt/model.h>
#include <math.h>
#include <stddef.h>

static int galaxy_count;
static const double* velocity;

void* jaunt_open(const jaunt_setup* setup) {
  velocity = jaunt_column(setup, NULL, "velocity_km_s", &galaxy_count);
  jaunt_expect(setup, "mean", 3);
  jaunt_expect(setup, "variance", 3);
  jaunt_expect(setup, "weight", 3);
  return NULL;
}

double jaunt_log_likelihood(const double* x, [[maybe_unused]] const void* context) {
  const double *mean = x, *variance = x + 3, *weight = x + 6;
  double log_coefficient[3], half_precision[3], sum = 0, product = 1;
  for (int k = 0; k < 3; ++k) {
    log_coefficient[k] = log(weight[k]) - 0.5 * log(2 * M_PI * variance[k]);
    half_precision[k] = 0.5 / variance[k];
  }
  for (int i = 0; i < galaxy_count; ++i) {
    double term[3], total = 1;
    int max_index = 0;
    for (int k = 0; k < 3; ++k) {
      const double residual = 0.001 * velocity[i] - mean[k];
      term[k] = log_coefficient[k] - half_precision[k] * residual * residual;
      if (term[k] > term[max_index]) max_index = k;
    }
    for (int k = 0; k < 3; ++k) {
      if (k != max_index && term[k] - term[max_index] > -37) total += exp(term[k] - term[max_index]);
    }
    sum += term[max_index];
    product *= total; /* total <= 3, so one logarithm covers hundreds of galaxies. */
    if (product > 1e300) {
      sum += log(product);
      product = 1;
    }
  }
  return sum + log(product);
}
