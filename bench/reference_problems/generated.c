// The likelihood of a generated problem. generator.py prepends these definitions:
//   D, K                     the parameter count and the mode count
//   center[K][D], to_mode[K][D][D]   y = to_mode (x - center)
//   curvature[K][D]          y[j] - curvature (y[j - 1]^2 - 1) is independent of the other coordinates,
//   skew[K][D], tail[K][D]   and is sinh((asinh(u) + skew) / tail) for a standard normal u
//   log_constant[K]          the log of the mode's weight and of every constant factor
//   inverse_squared_scale[D] 1 / scale^2 for each parameter
#include <math.h>
#include <stddef.h>

// Returns the log density of mode k, or -INFINITY once an upper bound on it falls below `cutoff`.
// Writes the gradient with respect to y to `gradient_y` unless it is null.
static double compute_mode_log_density(int k, const double* x, double cutoff, double* gradient_y) {
  double shifted[D], sum_of_squares = 0, jacobian = 1, previous_y = 0;
  for (int i = 0; i < D; ++i) shifted[i] = x[i] - center[k][i];
  for (int j = 0; j < D; ++j) {
    double sums[2] = {0, 0};
    for (int i = 0; i + 1 < D; i += 2) {
      sums[0] += to_mode[k][j][i] * shifted[i];
      sums[1] += to_mode[k][j][i + 1] * shifted[i + 1];
    }
    const double y = sums[0] + sums[1] + (D % 2 ? to_mode[k][j][D - 1] * shifted[D - 1] : 0);
    const double v = y - curvature[k][j] * (previous_y * previous_y - 1);
    double u = v, derivative = -v;
    if (skew[k][j] != 0 || tail[k][j] != 1) {
      const double root = sqrt(1 + v * v);
      const double exponential = exp(tail[k][j] * copysign(log(fabs(v) + root), v) - skew[k][j]);
      u = (exponential - 1 / exponential) / 2;
      const double cosh = exponential - u;
      jacobian *= cosh / root;
      derivative = -(tail[k][j] * u * u * u / cosh + v / root) / root;
    }
    // Each coordinate adds at most log(1 + u^2) / 2 - u^2 / 2 <= 0.1 - u^2 / 4.
    sum_of_squares += u * u;
    if (log_constant[k] + 0.1 * D - sum_of_squares / 4 < cutoff) return -INFINITY;
    if (gradient_y) {
      gradient_y[j] = derivative;
      if (j > 0) gradient_y[j - 1] -= 2 * curvature[k][j] * previous_y * derivative;
    }
    previous_y = y;
  }
  return log_constant[k] - sum_of_squares / 2 + log(jacobian);
}

// Writes each mode's log density to `mode_log_densities` and returns their log-sum-exp. The nearest mode is
// evaluated first, so that the others can exit early.
static double compute_mixture_log_density(const double* x, double* mode_log_densities) {
  int nearest = 0;
  double min_distance = INFINITY;
  for (int k = 0; K > 1 && k < K; ++k) {
    double distance = 0;
    for (int i = 0; i < D; ++i)
      distance += (x[i] - center[k][i]) * (x[i] - center[k][i]) * inverse_squared_scale[i];
    if (distance < min_distance) min_distance = distance, nearest = k;
  }
  double max_log_density = -INFINITY, sum = 0;
  for (int step = 0; step < K; ++step) {
    const int k = (nearest + step) % K;
    mode_log_densities[k] = compute_mode_log_density(k, x, max_log_density - 30, NULL);
    max_log_density = fmax(max_log_density, mode_log_densities[k]);
  }
  for (int k = 0; k < K; ++k)
    sum += mode_log_densities[k] > max_log_density - 30 ? exp(mode_log_densities[k] - max_log_density) : 0;
  return max_log_density + log(sum);
}

double jaunt_log_likelihood(const double* x, const void* context) {
  (void)context;
  double mode_log_densities[K];
  return compute_mixture_log_density(x, mode_log_densities);
}

// Used by the generator's tests. jaunt does not load this symbol.
double compute_value_and_gradient(const double* x, double* mode_log_densities, double* gradient) {
  const double value = compute_mixture_log_density(x, mode_log_densities);
  for (int i = 0; i < D; ++i) gradient[i] = 0;
  for (int k = 0; k < K; ++k) {
    if (mode_log_densities[k] < value - 30) continue;
    double gradient_y[D];
    const double responsibility = exp(compute_mode_log_density(k, x, -INFINITY, gradient_y) - value);
    for (int j = 0; j < D; ++j)
      for (int i = 0; i < D; ++i) gradient[i] += responsibility * gradient_y[j] * to_mode[k][j][i];
  }
  return value;
}
