// The bijector of a hierarchical prior. A base bijector maps z to w, whose prior has no arguments, and a
// ConditionalMap maps w to x. The normal-score transform is therefore the non-centered form of the prior, and
// the identity transform is the centered form.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "model/priors/conditional_prior.hpp"
#include "model/transforms/bijector.hpp"
#include "model/transforms/linked_distribution.hpp"

namespace jaunt {
namespace {

using enum ConditionalPrior::Argument;
template <class T>
using ArgumentValues = std::array<T, kArgumentCount>;

/// Above this, rounding error dominates the log density.
constexpr double kMaxConditionalShape = 1e10;

bool are_arguments_valid(const ArgumentValues<double>& a) {
  return std::isfinite(a[kLocation]) && a[kScale] > 0 && a[kScale] < kInfinity && a[kShape] > 0 &&
         a[kShape] < kMaxConditionalShape && a[kSecondShape] > 0 && a[kSecondShape] < kMaxConditionalShape;
}

/// Returns the log probability of an interval. `inputs` holds its bounds, and then the two shape parameters.
double compute_interval_log_mass(const PriorFamily* family, const std::array<double, 4>& inputs) {
  const Prior prior{.family = family, .shape = inputs[2], .second_shape = inputs[3]};
  const auto compute_tail = [&](double u, TailSide side) {
    return family->compute_tail_probability(prior, u, side);
  };
  const LongDouble below = compute_tail(inputs[0], TailSide::lower);
  return static_cast<double>(std::log(below < 0.5 ? compute_tail(inputs[1], TailSide::lower) - below
                                                  : compute_tail(inputs[0], TailSide::upper) -
                                                        compute_tail(inputs[1], TailSide::upper)));
}

/// The CDFs have no derivatives in closed form with respect to their shapes, so this uses central
/// differences.
dual::Number compute_interval_log_mass(const PriorFamily* family, const std::array<dual::Number, 4>& inputs) {
  std::array<double, 4> values{};
  std::ranges::transform(inputs, values.begin(), &dual::Number::value);
  dual::Number log_mass = compute_interval_log_mass(family, values);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].partials == dual::Number().partials) continue;
    const bool is_signed = i < 2 && family == PriorFamily::student_t;
    const double scale = std::abs(values[i]) + (is_signed ? 1 : 0);
    const double step = 1e-5 * (i < 2 ? std::min(scale, values[1] - values[0]) : scale);
    std::array above = values, below = values;
    above[i] += step;
    below[i] -= step;
    if (family == PriorFamily::beta && above[1] > 1) continue;
    const double derivative =
        (compute_interval_log_mass(family, above) - compute_interval_log_mass(family, below)) / (2 * step);
    log_mass = dual::combine_linearly(log_mass.value, 1, log_mass, derivative, inputs[i]);
  }
  return log_mass;
}

template <class T>
struct MappedValue {
  T value;
  T log_term;  ///< The log prior density in the input, minus the base prior's log density at w.
};

/// The map between w and x for given arguments. If the standard distribution is constant, w is u. Otherwise w
/// is standard normal under the base prior, and approximately so under the actual prior.
template <class T>
class ConditionalMap {
 public:
  ConditionalMap(const ConditionalPrior& prior, const ArgumentValues<T>& arguments)
      : prior_(prior), arguments_(arguments) {}

  MappedValue<T> map_to_element(const T& w) const {
    if (prior_.is_standard_constant) return {scale_value(w), 0};
    const Truncation truncation = compute_truncation();
    const T score = truncation.is_active ? truncation.scores.transform_score(w) : w;
    return {scale_value(truncation.distribution.convert_to_value(score)),
            compute_log_density_ratio(truncation, score)};
  }

  MappedValue<T> map_to_base(const T& x) const {
    const T u = standardize_value(x);
    const T log_jacobian = -dual::log(arguments_[kScale]) - (prior_.is_logarithmic ? dual::log(x) : T(0));
    if (prior_.is_standard_constant) return {u, log_jacobian};
    const Truncation truncation = compute_truncation();
    const T score = truncation.distribution.convert_to_score(u),
            w = truncation.is_active ? truncation.scores.compute_score(score) : score;
    return {w, truncation.distribution.compute_log_density(score) - truncation.log_mass -
                   truncation.distribution.compute_log_derivative(score) + log_jacobian -
                   compute_normal_log_density(w)};
  }

 private:
  struct Truncation {
    LinkedDistribution<T> distribution;
    bool is_active = false;
    TruncatedNormal<T> scores{-kInfinity, kInfinity};  ///< The scores of the bounds.
    T log_mass = 0;                                    ///< The probability between the bounds.
  };

  /// Clamps x if it rounds to a bound, which preserves the prior's mass.
  T scale_value(const T& u) const {
    const T y = arguments_[kLocation] + arguments_[kScale] * u, x = prior_.is_logarithmic ? dual::exp(y) : y;
    const double value = dual::get_value(x), min_distance = std::numeric_limits<double>::min();
    if (!std::isfinite(value) || (value > prior_.lower + min_distance && value < prior_.upper)) return x;
    return value < prior_.upper ? std::nextafter(prior_.lower + min_distance, kInfinity)
                                : std::nextafter(prior_.upper, -kInfinity);
  }

  T standardize_value(const T& x) const {
    return ((prior_.is_logarithmic ? dual::log(x) : x) - arguments_[kLocation]) / arguments_[kScale];
  }

  Truncation compute_truncation() const {
    const Prior& standard = prior_.standard;
    Truncation truncation{{standard.family, arguments_[kShape], arguments_[kSecondShape]}};
    std::array<T, 4> mass_inputs{standard.lower, standard.upper, arguments_[kShape],
                                 arguments_[kSecondShape]};
    const auto apply_bound = [&](double bound, T& standard_bound, T& score) {
      const T u = standardize_value(bound);
      if (!standard.is_in_support(dual::get_value(u))) return;
      truncation.is_active = true;
      score = truncation.distribution.convert_to_score(standard_bound = u);
    };
    apply_bound(prior_.lower, mass_inputs[0], truncation.scores.lower);
    apply_bound(prior_.upper, mass_inputs[1], truncation.scores.upper);
    if (!truncation.is_active) return truncation;
    truncation.log_mass = standard.family == PriorFamily::normal
                              ? truncation.scores.compute_log_mass()
                              : compute_interval_log_mass(standard.family, mass_inputs);
    return truncation;
  }

  /// Returns the log ratio of the score's density to that of the truncated normal distribution.
  T compute_log_density_ratio(const Truncation& truncation, const T& score) const {
    if (prior_.standard.family == PriorFamily::normal) return 0;
    const T log_ratio =
        truncation.distribution.compute_log_density(score) - compute_normal_log_density(score);
    return truncation.is_active ? log_ratio + truncation.scores.compute_log_mass() - truncation.log_mass
                                : log_ratio;
  }

  const ConditionalPrior& prior_;
  ArgumentValues<T> arguments_;
};

class ConditionalBijector final : public Bijector {
 public:
  ConditionalBijector(const ConditionalPrior& prior, int size) : prior_(prior) {
    const Prior base_prior =
        prior.is_standard_constant ? prior.standard : normalize_prior({PriorFamily::normal});
    is_base_normal_ = base_prior.family == PriorFamily::normal && std::isinf(base_prior.lower) &&
                      std::isinf(base_prior.upper);
    base_ = size > 1 ? make_ordered_bijector(base_prior, size, {}) : make_scalar_bijector(base_prior, {});
  }

  void to_model_space(const BijectorOptions& options, MatrixView<const double> z, MatrixView<double> x,
                      double* log_prior) const override {
    x.column_count = z.column_count;
    if (options.transform == TransformKind::identity) {
      copy_rows(z, x);
      return add_log_density(options, x, log_prior);
    }
    base_->to_model_space(options, z, x, log_prior);
    map_columns(options, x, x, log_prior,
                [](const ConditionalMap<double>& map, double w) { return map.map_to_element(w); });
  }

  void to_sampler_space(const BijectorOptions& options, MatrixView<const double> x,
                        MatrixView<double> z) const override {
    if (options.transform == TransformKind::identity) return copy_rows(x, z);
    base_->to_sampler_space(options, map_columns_to_base(options, x, nullptr), z);
  }

  void add_log_density(const BijectorOptions& options, MatrixView<const double> x,
                       double* log_prior) const override {
    base_->add_log_density(options, map_columns_to_base(options, x, log_prior), log_prior);
  }

  void pull_back_gradient(const BijectorOptions& options, std::span<const double> z,
                          std::span<const double> gradient_x, std::span<double> gradient_z) const override {
    ArgumentValues<dual::Number> arguments;
    for (int a = 0; a < kArgumentCount; ++a)
      arguments[a] = dual::make_variable(options.arguments[a][0], a + 1);
    const ConditionalMap map(prior_, arguments);
    // Adds the derivatives of weight * value + log_term for the arguments, and returns that for the input.
    const auto propagate_gradient = [&](const MappedValue<dual::Number>& mapped, double weight) {
      const dual::Number sum = dual::combine_linearly(0, weight, mapped.value, 1, mapped.log_term);
      for (int a = 0; a < kArgumentCount; ++a) options.argument_gradients[a] += sum.partials[a + 1];
      return sum.partials[0];
    };
    const int size = static_cast<int>(z.size());
    if (options.transform == TransformKind::identity) {
      for (int k = 0; k < size; ++k) {
        const MappedValue w = map.map_to_base(dual::make_variable(z[k], 0));
        const double score =
            prior_.is_standard_constant ? prior_.standard.compute_score(w.value.value) : -w.value.value;
        gradient_z[k] = gradient_x[k] + propagate_gradient(w, score);
      }
      return;
    }
    thread_local PaddedMatrix<double> scratch;
    thread_local std::vector<double> gradient_w;
    gradient_w.assign(z.begin(), z.end());
    if (size > 1 || !is_base_normal_) {
      scratch.reshape(size + 1, 1);
      for (int k = 0; k <= size; ++k) std::fill_n(scratch[k], kLanes, k < size ? z[k] : 0);
      const MatrixView<double> w = scratch.get_view().slice_rows(0, size);
      base_->to_model_space(options, w, w, scratch[size]);
      for (int k = 0; k < size; ++k) gradient_w[k] = w[k][0];
    }
    for (int k = 0; k < size; ++k)
      gradient_w[k] =
          propagate_gradient(map.map_to_element(dual::make_variable(gradient_w[k], 0)), gradient_x[k]);
    base_->pull_back_gradient(options, z, gradient_w, gradient_z);
  }

 private:
  /// Writes map_value(map, input) to `output`, and adds its log term to `log_prior` unless that is null.
  void map_columns(const BijectorOptions& options, MatrixView<const double> input, MatrixView<double> output,
                   double* log_prior, const auto& map_value) const {
    for (std::size_t i = 0; i < input.column_count; ++i) {
      ArgumentValues<double> arguments{};
      for (int a = 0; a < kArgumentCount; ++a) arguments[a] = options.arguments[a][i];
      const bool is_valid = are_arguments_valid(arguments);
      for (int k = 0; k < input.row_count; ++k) {
        const auto [value, log_term] =
            is_valid ? map_value(ConditionalMap(prior_, arguments), input[k][i]) : kInvalidValue;
        output[k][i] = value;
        if (log_prior != nullptr)
          log_prior[i] += std::isfinite(value) && log_term < kInfinity ? log_term : -kInfinity;
      }
    }
  }

  /// The result is valid until this thread's next call.
  MatrixView<const double> map_columns_to_base(const BijectorOptions& options, MatrixView<const double> x,
                                               double* log_prior) const {
    thread_local PaddedMatrix<double> w;
    w.reshape(x.row_count, x.column_count);
    map_columns(options, x, w, log_prior, [&](const ConditionalMap<double>& map, double value) {
      return value > prior_.lower && value < prior_.upper ? map.map_to_base(value) : kInvalidValue;
    });
    return w;
  }

  static constexpr MappedValue<double> kInvalidValue{std::numeric_limits<double>::quiet_NaN(), -kInfinity};

  ConditionalPrior prior_;
  bool is_base_normal_;  ///< If so, w is z for a scalar.
  std::shared_ptr<const Bijector> base_;
};

}  // namespace

std::shared_ptr<const Bijector> make_conditional_bijector(const ConditionalPrior& prior, int size) {
  return std::make_shared<ConditionalBijector>(prior, size);
}

}  // namespace jaunt
