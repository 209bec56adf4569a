#include <array>
#include <numbers>

#include "core/numbers.hpp"
#include "core/random.hpp"
#include "core/simd.hpp"
#include "model/backends/builtin_targets.hpp"

namespace jaunt {
namespace {

constexpr int kObservationCount = 40;
using ObservationVector = std::array<double, kObservationCount>;

/// y is normal with covariance alpha^2 exp(-|L' D|^2) + sigma^2 I, where D is the difference of two inputs.
/// In one dimension x is (alpha, rho, sigma) and L = 1 / rho. In three it is alpha, sigma, the diagonal of
/// the lower triangular L, and the rest of L by rows.
class GaussianProcess final : public Likelihood {
 public:
  GaussianProcess(int dimension, std::uint64_t seed) : dimension_(dimension) {
    RandomStream random{RandomKey(seed)["gaussian process"]};
    for (int i = 0; i < kObservationCount; ++i) {
      double product = 1, noise = 0;
      for (int r = 0; r < dimension; ++r) {
        const double x = inputs_[r][i] = random.draw_normal();
        product *= 0.3 + 0.4 * x + 0.5 * std::sin(2.7 * x) + 1.1 / (1 + x * x);
        noise += (std::abs(x) < 1.5 ? 0.125 : 1.25) * random.draw_normal();
      }
      outputs_[i] = product + noise;
    }
  }

  void evaluate_points(const double* x, std::span<double> values) const override {
    for (double& value : values) {
      value = dimension_ == 1 ? compute_log_likelihood(x[0], x[2], {1 / x[1], 0, 0, 0, 0, 0})
                              : compute_log_likelihood(x[0], x[1], {x[2], x[3], x[4], x[5], x[6], x[7]}) +
                                    compute_chi3_correction(x[2]);
      x += dimension_ == 1 ? 3 : 8;
    }
  }

 private:
  /// The Bartlett prior on the first element of L is chi(3), but the parameter is declared as rayleigh(1).
  /// Returns the log ratio of the two densities.
  static double compute_chi3_correction(double x) { return std::log(x * std::sqrt(2 / std::numbers::pi)); }

  double compute_log_likelihood(double alpha, double sigma, const std::array<double, 6>& l) const {
    // The upper triangle in packed row-major form. Each row is augmented with its output, so that one
    // Gaussian elimination also solves for y.
    std::array<double, kObservationCount*(kObservationCount + 3) / 2> packed;
    std::array<double*, kObservationCount> row;
    double* next_entry = packed.data();
    for (int i = 0; i < kObservationCount; ++i) {
      row[i] = next_entry - i;
      for (int j = i; j < kObservationCount; ++j) {
        const double a = inputs_[0][i] - inputs_[0][j], b = inputs_[1][i] - inputs_[1][j];
        const double c = inputs_[2][i] - inputs_[2][j];
        const double squared_distance =
            square(l[0] * a + l[3] * b + l[4] * c) + square(l[1] * b + l[5] * c) + square(l[2] * c);
        *next_entry++ = -std::min(squared_distance,
                                  100.0);  // Smaller entries would only cause slow subnormal arithmetic.
      }
      *next_entry++ = 0;
    }
    apply_exp(packed);
    for (int i = 0; i < kObservationCount; ++i) {
      row[i][i] = 1 + square(sigma / alpha);
      row[i][kObservationCount] = outputs_[i] / alpha;
    }
    double value = -kObservationCount * (kLogTwoPi / 2 + std::log(alpha));
    for (int i = 0; i < kObservationCount; ++i) {
      const double* __restrict pivot_row = row[i];
      const double inverse_pivot = 1 / pivot_row[i];
      value -= (std::log(pivot_row[i]) + square(pivot_row[kObservationCount]) * inverse_pivot) / 2;
      for (int k = i + 1; k < kObservationCount; ++k) {
        const double factor = pivot_row[k] * inverse_pivot;
        double* __restrict target_row = row[k];
        for (int j = k; j <= kObservationCount; ++j) target_row[j] -= factor * pivot_row[j];
      }
    }
    // A non-finite value means a numerically singular covariance, where the likelihood is negligible.
    return std::isfinite(value) ? value : -kInfinity;
  }

  int dimension_;
  std::array<ObservationVector, 3> inputs_{};
  ObservationVector outputs_{};
};

}  // namespace

BuiltinModel make_gaussian_process_target(int dimension, std::uint64_t data_seed) {
  const std::string scale_prior = "half_cauchy(3)";
  const auto likelihood = std::make_shared<GaussianProcess>(dimension, data_seed);
  if (dimension == 1)
    return {{{"alpha", scale_prior}, {"rho", scale_prior}, {"sigma", scale_prior}}, likelihood};
  return {{{"alpha", scale_prior},
           {"sigma", scale_prior},
           {"l11", "rayleigh(1)"},
           {"l22", "rayleigh(1)"},
           {"l33", "half_normal(1)"},
           {"l21", "normal(0, 1)"},
           {"l31", "normal(0, 1)"},
           {"l32", "normal(0, 1)"}},
          likelihood};
}

}  // namespace jaunt
