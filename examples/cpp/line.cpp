// Robust linear regression with a Student t likelihood. The model stores its data in a context, declares its
// parameters, reads an option and provides a gradient.
#include <jaunt/model.h>

#include <cmath>
#include <initializer_list>
#include <numbers>

namespace {

struct RegressionData {
  int row_count = 0;
  const double *x = nullptr, *y = nullptr;
  double dof = 0, log_constant = 0;
};

}  // namespace

void* jaunt_open(const jaunt_setup* setup) {
  for (const char* name : {"intercept", "slope", "scatter"}) jaunt_expect(setup, name, 1);
  RegressionData data;
  data.x = jaunt_column(setup, nullptr, "x", &data.row_count);
  data.y = jaunt_column(setup, nullptr, "y", nullptr);
  data.dof = jaunt_number(setup, "dof", 4);
  if (data.dof <= 0) jaunt_fail(setup, "dof must be positive");
  data.log_constant =
      std::lgamma((data.dof + 1) / 2) - std::lgamma(data.dof / 2) - std::log(data.dof * std::numbers::pi) / 2;
  return new RegressionData(data);
}

void jaunt_close(void* context) { delete static_cast<RegressionData*>(context); }

double jaunt_gradient(const double* x, double* gradient, const void* context) {
  const RegressionData& data = *static_cast<const RegressionData*>(context);
  const double intercept = x[0], slope = x[1], scatter = x[2];
  double sum = data.row_count * (data.log_constant - std::log(scatter));
  for (int i = 0; i < data.row_count; ++i) {
    const double residual = (data.y[i] - intercept - slope * data.x[i]) / scatter;
    const double influence = (data.dof + 1) * residual / (data.dof + residual * residual);
    sum -= (data.dof + 1) / 2 * std::log1p(residual * residual / data.dof);
    gradient[0] += influence / scatter;
    gradient[1] += influence * data.x[i] / scatter;
    gradient[2] += (influence * residual - 1) / scatter;
  }
  return sum;
}

double jaunt_log_likelihood(const double* x, const void* context) {
  double unused[3] = {};
  return jaunt_gradient(x, unused, context);
}
