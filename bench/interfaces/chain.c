/* A double well in x[0], with the other parameters an AR(1) chain conditional on it. It uses only sums and
 * products, in the same order as ChainModel in run.py, so every interface gives bitwise identical results. */
#include <jaunt/model.h>

static int dimension;

void* jaunt_open(const jaunt_setup* setup) {
  dimension = setup->size;
  return 0;  // NOLINT(modernize-use-nullptr): models are also compiled as C17.
}

double jaunt_log_likelihood(const double* x, const void* context) {
  (void)context;
  const double residual = x[0] * x[0] - 4;
  double sum = residual * residual;
  for (int i = 1; i < dimension; ++i) sum += (x[i] - 0.5 * x[i - 1]) * (x[i] - 0.5 * x[i - 1]);
  return -2 * sum;
}

#ifdef GRADIENT
double jaunt_gradient(const double* x, double* gradient, const void* context) {
  gradient[0] = -8 * x[0] * (x[0] * x[0] - 4);
  for (int i = 1; i < dimension; ++i) {
    gradient[i] = -4 * (x[i] - 0.5 * x[i - 1]);
    gradient[i - 1] -= 0.5 * gradient[i];
  }
  return jaunt_log_likelihood(x, context);
}
#endif
