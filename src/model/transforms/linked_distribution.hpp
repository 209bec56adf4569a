#pragma once

#include <cmath>
#include <numbers>

#include "model/priors/prior_family.hpp"
#include "model/transforms/truncated_normal.hpp"

namespace jaunt {

/// The standard distribution of a ConditionalPrior, in terms of an unbounded y whose distribution is roughly
/// normal for any shape parameters: u is y, sqrt(dof) sinh(y), exp(y) or logistic(y). T is double or
/// dual::Number.
template <class T>
class LinkedDistribution {
 public:
  LinkedDistribution(const PriorFamily* family, const T& shape, const T& second_shape)
      : family_(family), a_(shape), b_(second_shape) {
    if (family == PriorFamily::student_t) {
      sd_ = dual::sqrt(approximate_trigamma(a_ / 2) / 2);
    } else if (family == PriorFamily::beta) {
      mean_ = approximate_digamma(a_) - approximate_digamma(b_);
      sd_ = dual::sqrt(approximate_trigamma(a_) + approximate_trigamma(b_));
    } else if (family != PriorFamily::normal) {
      mean_ = (approximate_digamma(a_) + log_gamma_scale_) / exponent_;
      sd_ = dual::sqrt(approximate_trigamma(a_)) / std::abs(exponent_);
    }
  }

  /// The score is y, standardized by its approximate mean and sd.
  T convert_to_value(const T& score) const {
    const T y = mean_ + sd_ * score;
    if (family_ == PriorFamily::normal) return y;
    if (family_ == PriorFamily::student_t) return dual::sqrt(a_) * dual::sinh(y);
    return dual::exp(family_ == PriorFamily::beta ? -compute_softplus(-y) : y);
  }

  T convert_to_score(const T& u) const {
    const T y = family_ == PriorFamily::normal      ? u
                : family_ == PriorFamily::student_t ? dual::asinh(u / dual::sqrt(a_))
                : family_ == PriorFamily::beta      ? dual::log(u) - dual::log1p(-u)
                                                    : dual::log(u);
    return (y - mean_) / sd_;
  }

  /// Returns log(du / dscore).
  T compute_log_derivative(const T& score) const {
    const T y = mean_ + sd_ * score;
    if (family_ == PriorFamily::normal) return 0;
    if (family_ == PriorFamily::student_t) return dual::log(sd_ * dual::sqrt(a_)) + compute_log_cosh(y);
    return dual::log(sd_) + (family_ == PriorFamily::beta ? -compute_softplus(y) - compute_softplus(-y) : y);
  }

  /// Returns the normalized log density of the score.
  T compute_log_density(const T& score) const {
    const T y = mean_ + sd_ * score;
    if (family_ == PriorFamily::normal) return compute_normal_log_density(y);
    if (family_ == PriorFamily::student_t)
      return dual::log(sd_) - a_ * compute_log_cosh(y) - compute_log_beta(a_ / 2, 0.5);
    if (family_ == PriorFamily::beta)
      return dual::log(sd_) - a_ * compute_softplus(-y) - b_ * compute_softplus(y) - compute_log_beta(a_, b_);
    const T log_gamma_variate = exponent_ * y - log_gamma_scale_;
    return dual::log(sd_ * std::abs(exponent_)) + a_ * log_gamma_variate - dual::exp(log_gamma_variate) -
           dual::lgamma(a_);
  }

 private:
  // The approximation affects only how close to standard normal the score is.
  static T approximate_digamma(const T& a) { return dual::log(a + 0.5) - 1 / a; }
  static T approximate_trigamma(const T& a) { return 1 / (a + 0.5) + 1 / (a * a); }

  static T compute_softplus(const T& y) { return add_exponentials<T>(0, y); }
  static T compute_log_cosh(const T& y) { return add_exponentials(y, -y) - std::numbers::ln2; }
  static T compute_log_beta(const T& a, const T& b) {
    return dual::lgamma(a) + dual::lgamma(b) - dual::lgamma(a + b);
  }

  const PriorFamily* family_;
  T a_, b_, mean_ = 0, sd_ = 1;
  /// In the families on the positive reals, u^exponent / exp(log_gamma_scale) has a gamma distribution.
  double exponent_ = family_ == PriorFamily::rayleigh ? 2 : family_ == PriorFamily::gamma ? 1 : -1;
  double log_gamma_scale_ = family_ == PriorFamily::rayleigh ? std::numbers::ln2 : 0;
};

}  // namespace jaunt
