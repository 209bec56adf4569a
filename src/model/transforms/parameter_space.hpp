#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/archive.hpp"
#include "core/matrix_view.hpp"
#include "jaunt/parameter.hpp"
#include "jaunt/settings.hpp"

namespace jaunt {

/// The transform between a sampler-space coordinate z and a model-space element x.
enum class TransformKind : std::int32_t {
  normal_score,  ///< The prior of z is (approximately) standard normal. Every z maps inside the bounds.
  identity,      ///< z = x. Preserves linear correlations, but z keeps the bounds of x.
  log,           ///< z = log x, for a positive parameter.
};

/// The transform of each sampler-space coordinate.
struct Parameterization {
  std::vector<TransformKind> transforms;  ///< One for each coordinate.
  std::vector<double> branch_cuts;        ///< For a periodic coordinate, the x at which its period starts.

  bool operator==(const Parameterization&) const = default;
  void serialize(Archive& archive) {
    archive("axes", transforms);
    archive("cuts", branch_cuts);
  }
};

/// The parameters and their priors, and the map between model space (x) and sampler space (z).
class ParameterSpace {
 public:
  /// Coordinates that share a transform: one scalar, or an entire ordered or Dirichlet vector.
  struct ParameterBlock {
    int first_coordinate = 0, coordinate_count = 1;  ///< The index range in z.
    int first_element = 0;                           ///< The index in x of the block's first element.
    std::vector<TransformKind> allowed_transforms;   ///< Always includes `normal_score` and `identity`.
    double period = 0;                               ///< Zero unless the parameter is periodic.
  };

  /// Throws InputError. For a flat prior, the normal-score transform is wide, heavy-tailed and centered on
  /// `start`.
  ParameterSpace(const std::vector<Parameter>& parameters, const Points& start);

  int get_dimension() const;      ///< The length of z.
  int get_element_count() const;  ///< The length of x.
  const std::vector<Parameter>& get_parameters() const;
  const std::vector<std::string>& get_element_names() const;  ///< For example "amplitude[0]".
  /// The indices in x of the elements that are not fixed.
  const std::vector<int>& get_free_elements() const;
  const std::vector<ParameterBlock>& get_blocks() const;
  bool has_flat_prior() const;

  /// Uses `transform` (`normal_score` or `identity`) for every block, with branch cuts at the lower bounds.
  Parameterization make_parameterization(TransformKind transform) const;

  /// Writes `x`, and the log prior density with respect to z. Where z is not finite, or x would overflow or
  /// not be strictly inside its bounds, `log_prior` is -infinity and x is unspecified. SIMD: writes padded
  /// columns, and the columns are independent.
  void to_model_space(const Parameterization& parameterization, MatrixView<const double> z,
                      MatrixView<double> x, double* log_prior) const;

  /// The inverse of to_model_space, with the same `log_prior`.
  void to_sampler_space(const Parameterization& parameterization, MatrixView<const double> x,
                        MatrixView<double> z, double* log_prior) const;

  /// Applies the chain rule at `z`: converts `gradient_x`, of the log likelihood with respect to x, to
  /// `gradient_z`, of log(prior x likelihood) with respect to z.
  void pull_back_gradient(const Parameterization& parameterization, std::span<const double> z,
                          std::span<const double> gradient_x, std::span<double> gradient_z) const;

  /// Formats `x` as "name = value, ..." with round-trip precision.
  std::string format_point(std::span<const double> x) const;

 private:
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace jaunt
