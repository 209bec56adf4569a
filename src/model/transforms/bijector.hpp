#pragma once

#include <memory>
#include <span>

#include "model/transforms/normal_score_transform.hpp"
#include "model/transforms/parameter_space.hpp"

namespace jaunt {

struct ConditionalPrior;

/// The entries of a Parameterization that apply to one parameter block, and the arguments of a
/// ConditionalPrior.
struct BijectorOptions {
  TransformKind transform = TransformKind::normal_score;
  double branch_cut = 0;
  MatrixView<const double> arguments{};  ///< One row per argument, and one column per point.
  double* argument_gradients = nullptr;  ///< Bijector::pull_back_gradient() adds to these.
};

/// The map between z and x for one ParameterSpace::ParameterBlock. The views and spans hold only that block's
/// coordinates or elements. The functions on views follow the conventions of transform_kernels.hpp.
class Bijector {
 public:
  virtual ~Bijector() = default;

  virtual void to_model_space(const BijectorOptions& options, MatrixView<const double> z,
                              MatrixView<double> x, double* log_prior) const = 0;
  /// Writes every column of `z`, whether or not the column of `x` is in the prior's support.
  virtual void to_sampler_space(const BijectorOptions& options, MatrixView<const double> x,
                                MatrixView<double> z) const = 0;
  /// Adds the log prior density with respect to x to `log_prior`.
  virtual void add_log_density(const BijectorOptions& options, MatrixView<const double> x,
                               double* log_prior) const = 0;
  virtual void pull_back_gradient(const BijectorOptions& options, std::span<const double> z,
                                  std::span<const double> gradient_x, std::span<double> gradient_z) const = 0;
};

// For a flat prior, the normal-score transform is centered on the values in `start`.
std::shared_ptr<const Bijector> make_scalar_bijector(const Prior& prior, std::span<const double> start);
std::shared_ptr<const Bijector> make_ordered_bijector(const Prior& prior, int size,
                                                      std::span<const double> start);
std::shared_ptr<const Bijector> make_simplex_bijector(const Prior& prior, int size);
/// `size` is 1, or the size of an ordered vector.
std::shared_ptr<const Bijector> make_conditional_bijector(const ConditionalPrior& prior, int size);

}  // namespace jaunt
