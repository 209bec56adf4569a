/* Radial velocity model of one planet on a circular orbit of unknown period. */
#include <jaunt/model.h>
#include <math.h>
#include <stddef.h>

static int row_count;
static const double *t, *velocity, *sigma;

void* jaunt_open(const jaunt_setup* setup) {
  const char* names[] = {"period", "k", "phase", "c", "jit"};
  for (int i = 0; i < 5; ++i) jaunt_expect(setup, names[i], 1);
  t = jaunt_column(setup, NULL, "t", &row_count);
  velocity = jaunt_column(setup, NULL, "vel", NULL);
  sigma = jaunt_column(setup, NULL, "sigma", NULL);
  return NULL;
}

double jaunt_log_likelihood(const double* x, [[maybe_unused]] const void* context) {
  const double frequency = 2 * M_PI / x[0], k = x[1], phase = x[2], c = x[3], jit = x[4];
  double sum = row_count * log(2 * M_PI), product = 1;
  for (int i = 0; i < row_count; ++i) {
    const double residual = velocity[i] - c - k * sin(frequency * t[i] + phase);
    const double variance = sigma[i] * sigma[i] + jit * jit;
    sum += residual * residual / variance;
    product *= variance;
    if (i % 32 == 31) { /* One logarithm per 32 variances. */
      sum += log(product);
      product = 1;
    }
  }
  return -0.5 * (sum + log(product));
}
