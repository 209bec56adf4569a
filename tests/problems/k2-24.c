/* Radial velocity model of two planets on circular orbits of known period, plus a quadratic trend. The
 * velocity offset is marginalized analytically. */
#include <jaunt/model.h>
#include <math.h>
#include <stdlib.h>

static const double period[2] = {20.885258, 42.363011}, transit[2] = {2072.79438, 2082.62516};

typedef struct {
  double time, velocity, variance, sine[2];
} Observation;

typedef struct {
  int row_count;
  Observation observations[];
} Data;

void* jaunt_open(const jaunt_setup* setup) {
  jaunt_expect(setup, "logk", 2);
  jaunt_expect(setup, "dvdt", 1);
  jaunt_expect(setup, "curv", 1);
  jaunt_expect(setup, "jit", 1);
  jaunt_derived(setup, "k[0]");
  jaunt_derived(setup, "k[1]");
  int row_count;
  const double* t = jaunt_column(setup, NULL, "t", &row_count);
  const double* velocity = jaunt_column(setup, NULL, "vel", NULL);
  const double* error = jaunt_column(setup, NULL, "errvel", NULL);
  Data* data = malloc(sizeof(Data) + row_count * sizeof(Observation));
  data->row_count = row_count;
  for (int i = 0; i < row_count; ++i) {
    data->observations[i] = (Observation){t[i] - 2420, velocity[i], error[i] * error[i], {0, 0}};
    for (int p = 0; p < 2; ++p)
      data->observations[i].sine[p] = sin(2 * M_PI * (t[i] - transit[p]) / period[p]);
  }
  return data;
}

void jaunt_close(void* context) { free(context); }

double jaunt_log_likelihood(const double* x, const void* context) {
  const Data* data = context;
  const double k0 = exp(x[0]), k1 = exp(x[1]), dvdt = x[2], curv = x[3], jit = x[4];
  double weight_sum = 0, sum = 0, square_sum = 0, log_weight_sum = 0, product = 1;
  for (int i = 0; i < data->row_count; ++i) {
    const Observation* p = &data->observations[i];
    const double residual =
        p->velocity - (dvdt + curv * p->time) * p->time + k0 * p->sine[0] + k1 * p->sine[1];
    const double weight = 1 / (p->variance + jit * jit);
    weight_sum += weight;
    sum += weight * residual;
    square_sum += weight * residual * residual;
    product *= weight;
    if (i % 16 == 15) { /* One logarithm per 16 weights. */
      log_weight_sum += log(product);
      product = 1;
    }
  }
  const double chi_squared = square_sum - sum * sum / weight_sum;
  return 0.5 *
         (log_weight_sum + log(product / weight_sum) - chi_squared - (data->row_count - 1) * log(2 * M_PI));
}

void jaunt_derive(const double* x, double* derived, [[maybe_unused]] const void* context) {
  derived[0] = exp(x[0]);
  derived[1] = exp(x[1]);
}
