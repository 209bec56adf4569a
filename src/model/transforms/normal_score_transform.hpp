#pragma once

#include <cstddef>
#include <span>

#include "model/priors/prior.hpp"
#include "model/transforms/cubic_spline.hpp"

namespace jaunt {

/// An increasing bijection from the real line onto (lower, upper). Its form depends on which bounds are
/// finite.
struct LinkFunction {
  double lower = -kInfinity, upper = kInfinity;
  double center = 0, scale = 1;

  /// Evaluates center + scale sinh(y), lower + scale exp(y), upper - scale exp(-y), or a logistic function
  /// between the bounds.
  ValueAndDerivatives evaluate_with_derivatives(double y) const;
  double evaluate_inverse(double x) const;
};

/// The derivatives with respect to z of x and of the log prior density in z.
struct TransformDerivatives {
  double x = 0, log_prior = 0;
};

/// Maps a normal score z, in which one element's prior is exactly or approximately standard normal, to the
/// element x. Uniform and normal priors, in x or in log x, have a closed form. Other priors tabulate
/// link^-1(x) as a spline in z; the log prior includes that spline's Jacobian, so interpolation error causes
/// no bias. Beyond the normal score of a compressed tail's edge, z is exactly normal, up to a constant
/// factor.
class NormalScoreTransform {
 public:
  /// For a flat prior, the transform is centered on `start`, which must not be empty. Throws InputError.
  explicit NormalScoreTransform(const Prior& prior, std::span<const double> start = {});

  /// Follows the conventions of transform_kernels.hpp.
  void to_model_space(const double* z, double* x, std::size_t column_count, double* log_prior) const;
  double to_sampler_space(double x) const;
  TransformDerivatives compute_derivatives(double z) const;

 private:
  /// The range of z that maps to one compressed tail.
  struct TailScores {
    double edge = 0;         ///< The normal score of CompressedTail::edge. Infinite if there is no such tail.
    double probability = 0;  ///< The standard normal probability beyond `edge`.
    double log_constant = 0;  ///< The log prior density of z is log_constant - z^2 / 2.
  };

  TailScores compute_tail_scores(const CompressedTail& tail, double sign) const;
  /// These two ignore the compressed tails.
  void apply_interior_transform(const double* z, double* x, std::size_t column_count,
                                double* log_prior) const;
  double invert_interior_transform(double x) const;
  void tabulate_quantiles();
  void fit_to_start_values(std::span<const double> start);
  bool is_closed_form() const { return spline_.segments.empty(); }
  bool is_uniform_family() const {
    return prior_.family == PriorFamily::uniform || prior_.family == PriorFamily::log_uniform;
  }

  Prior prior_;
  CubicSpline spline_;
  LinkFunction link_;
  TailScores lower_scores_{-kInfinity}, upper_scores_{kInfinity};
};

/// Returns the spline that maps a standard normal z to the logit of a beta(a, b) variable. Throws InputError.
CubicSpline make_beta_logit_spline(double a, double b);
/// Returns the spline that maps a standard normal z to the logarithm of an exponential(1) variable.
CubicSpline make_log_exponential_spline();

}  // namespace jaunt
