// The only translation unit of this layer that includes Boost.Math, which is slow to compile.
#include "model/priors/special_functions.hpp"

#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>
#include <numbers>

#include "core/numbers.hpp"

namespace jaunt {
namespace {

namespace policies = boost::math::policies;
constexpr policies::policy<policies::overflow_error<policies::ignore_error>,
                           policies::evaluation_error<policies::ignore_error>>
    kIgnoreErrorsPolicy;

/// Beyond this, P(Z > t) is below 1e-197, and the hazard is computed from its continued fraction.
constexpr double kRemoteTailScore = 30, kRemoteLogSurvival = -460;

}  // namespace

LongDouble compute_normal_tail(LongDouble x, TailSide side) {
  return std::erfc((side == TailSide::lower ? -x : x) / std::numbers::sqrt2_v<LongDouble>) / 2;
}

LongDouble compute_gamma_tail(LongDouble shape, LongDouble x, TailSide side) {
  if (std::isinf(x)) return side == TailSide::lower ? 1 : 0;
  return side == TailSide::lower ? boost::math::gamma_p(shape, x, kIgnoreErrorsPolicy)
                                 : boost::math::gamma_q(shape, x, kIgnoreErrorsPolicy);
}

LongDouble compute_beta_tail(LongDouble a, LongDouble b, LongDouble x, TailSide side) {
  return side == TailSide::lower ? boost::math::ibeta(a, b, x, kIgnoreErrorsPolicy)
                                 : boost::math::ibetac(a, b, x, kIgnoreErrorsPolicy);
}

LongDouble compute_log_gamma(LongDouble x) { return boost::math::lgamma(x, kIgnoreErrorsPolicy); }

double compute_digamma(double x) {
  return boost::math::digamma(x, policies::make_policy(policies::promote_double<false>(),
                                                       policies::overflow_error<policies::ignore_error>()));
}

double compute_normal_hazard(double t) {
  if (t > kRemoteTailScore) return t + 1 / (t + 2 / (t + 3 / (t + 4 / (t + 5 / (t + 6 / t)))));
  return std::exp(-(t * t + kLogTwoPi) / 2 - compute_normal_log_survival(t));
}

double compute_normal_log_survival(double t) {
  if (t > kRemoteTailScore) return -(t * t + kLogTwoPi) / 2 - std::log(compute_normal_hazard(t));
  const double tail = std::erfc(std::abs(t) / std::numbers::sqrt2) / 2;
  return t < 0 ? std::log1p(-tail) : std::log(tail);
}

double invert_normal_log_survival(double log_survival) {
  if (!(log_survival < 0)) return std::nan("");
  if (log_survival > kRemoteLogSurvival) return -compute_normal_quantile(std::exp(log_survival));
  double t = std::sqrt(-2 * log_survival);
  for (int iteration = 0; iteration < 4 && t < kInfinity; ++iteration)  // Newton's method.
    t += (compute_normal_log_survival(t) - log_survival) / compute_normal_hazard(t);
  return t;
}

double compute_normal_quantile(double probability) {
  if (!(probability > 0)) return -kInfinity;
  const auto double_precision_policy = policies::make_policy(policies::promote_double<false>());
  return -std::numbers::sqrt2 * boost::math::erfc_inv(2 * probability, double_precision_policy);
}

}  // namespace jaunt
