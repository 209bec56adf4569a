// The conditional density of one coordinate given the preceding coordinates, for a SIMD vector of points.
#if defined(JAUNT_PROPOSAL_CONDITIONAL_MIXTURE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef JAUNT_PROPOSAL_CONDITIONAL_MIXTURE_INL
#undef JAUNT_PROPOSAL_CONDITIONAL_MIXTURE_INL
#else
#define JAUNT_PROPOSAL_CONDITIONAL_MIXTURE_INL
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <numbers>

#include "core/matrix_view.hpp"
#include "proposal/autoregressive/network_layout.hpp"

HWY_BEFORE_NAMESPACE();
namespace jaunt::network::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kFloat;
using Floats = hn::Vec<decltype(kFloat)>;

HWY_INLINE Floats broadcast_float(float value) { return hn::Set(kFloat, value); }
HWY_INLINE Floats load_floats(const float* source) { return hn::LoadU(kFloat, source); }
HWY_INLINE void store_floats(Floats value, float* destination) { hn::StoreU(value, kFloat, destination); }
HWY_INLINE Floats clamp_magnitude(Floats value, float limit) {
  return hn::Max(hn::Min(value, broadcast_float(limit)), broadcast_float(-limit));
}

/// (1 + a/16)^16: a fast approximation of exp(a), for uses that need only a positive function and its exact
/// derivative.
struct ApproximateExp {
  static constexpr float kMaxArgument = 7;  // Keeps the value between 1e-4 and 400.

  ApproximateExp() = default;
  HWY_INLINE explicit ApproximateExp(Floats a)
      : root(hn::MulAdd(clamp_magnitude(a, kMaxArgument), broadcast_float(1.F / 16), broadcast_float(1))),
        value(root) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) value = value * value;
  }
  Floats root, value;  // d log(value) / da = 1 / root
};

/// In units of the scale, the density is
/// (1 - tail_weight) sum_k amplitude_k exp(-z_k^2 / 2) / (sqrt(pi / 2) mass)
/// + tail_weight t_2(r / kTailScale) / kTailScale,
/// where z_k = (r - offset_k) / (the width on r's side of offset_k), and
/// mass = sum_k amplitude_k (left_width_k + right_width_k).
class ConditionalMixture {
 public:
  HWY_INLINE ConditionalMixture(MatrixView<float> location_scale, MatrixView<float> term_parameters,
                                std::size_t column, float tail_weight)
      : location_scale_(location_scale.slice_columns(column, 1)),
        term_parameters_(term_parameters.slice_columns(column, 1)),
        tail_weight_(tail_weight),
        location_(clamp_magnitude(load_floats(location_scale_[kLocation]), kMaxLocation)),
        log_scale_(clamp_magnitude(load_floats(location_scale_[kLogScale]), kMaxLogScale)),
        mass_(broadcast_float(0)) {
#pragma GCC unroll 4
    for (int k = 0; k < kTermCount; ++k) {
      terms_[k] = {clamp_magnitude(load_floats(get_term_row(k, kOffset)), kMaxOffset),
                   ApproximateExp(load_floats(get_term_row(k, kLogAmplitude))),
                   ApproximateExp(load_floats(get_term_row(k, kLogLeftWidth))),
                   ApproximateExp(load_floats(get_term_row(k, kLogRightWidth)))};
      mass_ = hn::MulAdd(terms_[k].amplitude.value, terms_[k].left_width.value + terms_[k].right_width.value,
                         mass_);
    }
  }

  /// With kShouldComputeGradient, overwrites each parameter row with the derivative of the log density with
  /// respect to it. The derivative with respect to `y` is minus that with respect to the location.
  template <bool kShouldComputeGradient>
  HWY_INLINE Floats compute_log_density(Floats y) const {
    const Floats inverse_scale = hn::Exp(kFloat, hn::Neg(log_scale_));
    const Floats r = clamp_magnitude((y - location_) * inverse_scale, kMaxResidual);
    const Floats student_t_base = hn::MulAdd(r, r, broadcast_float(2 * kTailScale * kTailScale));
    const Floats tail_density =
        broadcast_float(tail_weight_ * kTailScale * kTailScale) / (student_t_base * hn::Sqrt(student_t_base));
    const Floats inverse_mass = broadcast_float(1) / mass_;
    const Floats normalizer = inverse_mass * broadcast_float((1 - tail_weight_) * kSqrtTwoOverPi);
    Floats z[kTermCount], inverse_width[kTermCount], term_densities[kTermCount],
        normal_density = broadcast_float(0);
#pragma GCC unroll 4
    for (int k = 0; k < kTermCount; ++k) {
      const SplitNormal& term = terms_[k];
      inverse_width[k] =
          broadcast_float(1) / hn::IfThenElse(r < term.offset, term.left_width.value, term.right_width.value);
      z[k] = clamp_magnitude((r - term.offset) * inverse_width[k], kMaxZScore);
      const Floats gaussian_factor = hn::Exp(kFloat, broadcast_float(-0.5F) * z[k] * z[k]);
      term_densities[k] = hn::IfThenElseZero(hn::Abs(z[k]) < broadcast_float(kMaxZScore),
                                             gaussian_factor * term.amplitude.value * normalizer);
      normal_density = normal_density + term_densities[k];
    }
    const Floats density = normal_density + tail_density;
    if constexpr (kShouldComputeGradient) {
      const Floats inverse_density = broadcast_float(1) / density;
      const Floats normal_fraction_per_mass = normal_density * inverse_density * inverse_mass;
      Floats negative_gradient =
          broadcast_float(3) * tail_density * inverse_density * r / student_t_base;  // -d log(density) / dr
#pragma GCC unroll 4
      for (int k = 0; k < kTermCount; ++k) {
        const SplitNormal& term = terms_[k];
        const Floats responsibility = term_densities[k] * inverse_density,
                     offset_gradient = responsibility * z[k] * inverse_width[k];
        const Floats left_mass_gradient =
            normal_fraction_per_mass * term.amplitude.value * term.left_width.value;
        const Floats right_mass_gradient =
            normal_fraction_per_mass * term.amplitude.value * term.right_width.value;
        const Floats log_width_gradient = responsibility * z[k] * z[k];
        const auto is_left_side = r < term.offset;
        negative_gradient = negative_gradient + offset_gradient;
        store_floats(offset_gradient, get_term_row(k, kOffset));
        store_floats((responsibility - left_mass_gradient - right_mass_gradient) / term.amplitude.root,
                     get_term_row(k, kLogAmplitude));
        store_floats((hn::IfThenElseZero(is_left_side, log_width_gradient) - left_mass_gradient) /
                         term.left_width.root,
                     get_term_row(k, kLogLeftWidth));
        store_floats((hn::IfThenZeroElse(is_left_side, log_width_gradient) - right_mass_gradient) /
                         term.right_width.root,
                     get_term_row(k, kLogRightWidth));
      }
      store_floats(negative_gradient * inverse_scale, location_scale_[kLocation]);
      store_floats(hn::MulSub(negative_gradient, r, broadcast_float(1)), location_scale_[kLogScale]);
    }
    return hn::Log(kFloat, density) - log_scale_;
  }

  /// `selection_uniform` selects one half of a split normal, and its remainder gives the angle of the
  /// Box-Muller transform.
  HWY_INLINE Floats draw_coordinate(Floats selection_uniform, Floats uniform) const {
    const Floats target_mass =
        (selection_uniform - broadcast_float(tail_weight_)) * broadcast_float(1 / (1 - tail_weight_)) * mass_;
    Floats cumulative_mass = broadcast_float(0), offset = broadcast_float(0), width = broadcast_float(0),
           residual_mass = broadcast_float(0), selected_mass = broadcast_float(1);
#pragma GCC unroll 8
    for (int half_index = 0; half_index < 2 * kTermCount; ++half_index) {
      const SplitNormal& term = terms_[half_index / 2];
      const Floats side_width = half_index % 2 == 0 ? term.left_width.value : term.right_width.value,
                   mass = term.amplitude.value * side_width;
      const auto is_reached = hn::Ge(target_mass, cumulative_mass);
      offset = hn::IfThenElse(is_reached, term.offset, offset);
      width = hn::IfThenElse(is_reached, half_index % 2 == 0 ? hn::Neg(side_width) : side_width, width);
      residual_mass = hn::IfThenElse(is_reached, target_mass - cumulative_mass, residual_mass);
      selected_mass = hn::IfThenElse(is_reached, mass, selected_mass);
      cumulative_mass = cumulative_mass + mass;
    }
    const Floats angle = hn::Min(residual_mass / selected_mass, broadcast_float(1)) *
                         broadcast_float(std::numbers::pi_v<float> / 2);
    const auto is_tail = selection_uniform < broadcast_float(tail_weight_);
    const Floats radius =
        hn::Sqrt(hn::IfThenElse(is_tail, broadcast_float(2) * uniform * (broadcast_float(1) - uniform),
                                hn::Abs(broadcast_float(2) * hn::Log(kFloat, uniform))));
    const Floats r =
        hn::IfThenElse(is_tail, broadcast_float(2 * kTailScale) * (uniform - broadcast_float(0.5F)) / radius,
                       hn::MulAdd(width, radius * hn::Sin(kFloat, angle), offset));
    return hn::MulAdd(hn::Exp(kFloat, log_scale_), r, location_);
  }

 private:
  // These limits keep every intermediate value, up to the cube of the residual, finite in single precision.
  static constexpr float kMaxLocation = 1e5F, kMaxLogScale = 9, kMaxOffset = 1e3F, kMaxResidual = 1e9F;
  // The Student t term is wider than the normal terms, so that it covers what they truncate.
  static constexpr float kTailScale = 2;
  // A term is zero beyond this z-score, which avoids subnormal numbers.
  static constexpr float kMaxZScore = 8;
  static constexpr float kSqrtTwoOverPi = std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;

  struct SplitNormal {
    Floats offset;
    ApproximateExp amplitude, left_width, right_width;
  };

  HWY_INLINE float* get_term_row(int term_index, int row_index) const {
    return term_parameters_[term_index * kTermRowCount + row_index];
  }

  MatrixView<float> location_scale_, term_parameters_;
  float tail_weight_;
  Floats location_, log_scale_, mass_;
  SplitNormal terms_[kTermCount];
};

}  // namespace jaunt::network::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
