/* A sine wave of unknown period in unevenly spaced data. */
#include <jaunt/model.h>
#include <math.h>
#include <stddef.h>

static int row_count;
static const double *times, *values, *errors;

void* jaunt_open(const jaunt_setup* setup) {
  times = jaunt_column(setup, NULL, "time", &row_count);
  values = jaunt_column(setup, NULL, "value", NULL);
  errors = jaunt_column(setup, NULL, "error", NULL);
  return NULL;
}

double jaunt_log_likelihood(const double* x, [[maybe_unused]] const void* context) {
  const double amplitude = x[0], period = x[1], phase = x[2];
  double sum = 0;
  for (int i = 0; i < row_count; ++i) {
    const double residual = (values[i] - amplitude * sin(2 * M_PI * times[i] / period + phase)) / errors[i];
    sum -= 0.5 * residual * residual + log(sqrt(2 * M_PI) * errors[i]);
  }
  return sum;
}
