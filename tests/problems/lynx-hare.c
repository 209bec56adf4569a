/* The Lotka-Volterra equations for the log populations, integrated by an adaptive Runge-Kutta method. The
 * evaluation cost depends on the parameters. */
#include <jaunt/model.h>
#include <math.h>
#include <stdlib.h>

enum { ALPHA, BETA, GAMMA, DELTA, U0, V0, S1, S2 };

typedef struct {
  double time, log_count[2];
} Observation;

static int year_count;

void* jaunt_open(const jaunt_setup* setup) {
  const char* names[] = {"alpha", "beta", "gamma", "delta", "u0", "v0", "s1", "s2"};
  for (int i = 0; i < 8; ++i) jaunt_expect(setup, names[i], 1);
  const double* t = jaunt_column(setup, NULL, "t", &year_count);
  const double *hare = jaunt_column(setup, NULL, "hare", NULL),
               *lynx = jaunt_column(setup, NULL, "lynx", NULL);
  Observation* observations = malloc(year_count * sizeof(Observation));
  for (int i = 0; i < year_count; ++i) observations[i] = (Observation){t[i], {log(hare[i]), log(lynx[i])}};
  return observations;
}

void jaunt_close(void* context) { free(context); }

static void compute_rates(const double* x, const double* y, double* rate) {
  rate[0] = x[ALPHA] - x[BETA] * exp(y[1]);
  rate[1] = x[DELTA] * exp(y[0]) - x[GAMMA];
}

/* Butcher tableau of the Dormand-Prince 5(4) pair. The last row has the fifth-order solution's weights. */
static const double tableau[6][6] = {{1. / 5},
                                     {3. / 40, 9. / 40},
                                     {44. / 45, -56. / 15, 32. / 9},
                                     {19372. / 6561, -25360. / 2187, 64448. / 6561, -212. / 729},
                                     {9017. / 3168, -355. / 33, 46732. / 5247, 49. / 176, -5103. / 18656},
                                     {35. / 384, 0, 500. / 1113, 125. / 192, -2187. / 6784, 11. / 84}};
static const double error_weights[7] = {71. / 57600,      0,         -71. / 16695, 71. / 1920,
                                        -17253. / 339200, 22. / 525, -1. / 40};

/* Fills `next` and k[1] to k[6] from y and k[0]. Returns the ratio of the error estimate to the tolerance. */
static double try_step(const double* x, const double* y, double step, double k[7][2], double* next) {
  for (int s = 0; s < 6; ++s) {
    for (int c = 0; c < 2; ++c) {
      next[c] = y[c];
      for (int j = 0; j <= s; ++j) next[c] += step * tableau[s][j] * k[j][c];
    }
    compute_rates(x, next, k[s + 1]);
  }
  double error[2] = {0, 0};
  for (int j = 0; j < 14; ++j) error[j % 2] += step * error_weights[j / 2] * k[j / 2][j % 2];
  return (fabs(error[0]) + fabs(error[1])) / 1e-6;
}

double jaunt_log_likelihood(const double* x, const void* context) {
  const Observation* observations = context;
  double y[2] = {log(x[U0]), log(x[V0])}, k[7][2], next[2], time = 0, step = 0.25;
  double sum = -year_count * (log(2 * M_PI) + log(x[S1]) + log(x[S2]));
  int step_count = 0;
  compute_rates(x, y, k[0]);
  for (int i = 0; i < year_count; ++i) {
    while (time < observations[i].time) {
      if (++step_count > 20000) return -INFINITY; /* Such fast cycles cannot fit the data. */
      const double remaining_time = observations[i].time - time, trial_step = fmin(step, remaining_time),
                   error = try_step(x, y, trial_step, k, next);
      if (trial_step == step || !(error <= 1)) step = trial_step * fmin(4, fmax(0.2, 0.9 * pow(error, -0.2)));
      if (!(error <= 1)) continue;
      time = trial_step == remaining_time ? observations[i].time : time + trial_step;
      for (int c = 0; c < 2; ++c) {
        y[c] = next[c];
        k[0][c] = k[6][c];
      }
    }
    for (int c = 0; c < 2; ++c) sum -= 0.5 * pow((observations[i].log_count[c] - y[c]) / x[S1 + c], 2);
  }
  return sum;
}
