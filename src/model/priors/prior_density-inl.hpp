// The SIMD log densities of the priors. Include this once per instruction set.
#include <array>
#include <cmath>
#include <numbers>

#include "core/simd_math-inl.hpp"
#include "model/priors/prior.hpp"

HWY_BEFORE_NAMESPACE();
namespace jaunt::HWY_NAMESPACE {

constexpr hn::ScalableTag<double> d;
using V = hn::Vec<hn::ScalableTag<double>>;

HWY_INLINE V set_lanes(double value) { return hn::Set(d, value); }
HWY_INLINE V compute_log(V x) { return compute_checked_log(d, x); }

/// The parameters of a prior, and common constants, in every lane.
struct BroadcastPrior {
  HWY_INLINE explicit BroadcastPrior(const Prior& prior)
      : location(set_lanes(prior.location)),
        inverse_scale(set_lanes(1 / prior.scale)),
        shape(set_lanes(prior.shape)),
        second_shape(set_lanes(prior.second_shape)),
        zero(set_lanes(0)),
        half(set_lanes(0.5)),
        one(set_lanes(1)) {}

  HWY_INLINE V compute_squared_z_score(V x) const {
    const V standardized = (x - location) * inverse_scale;
    return standardized * standardized;
  }

  V location, inverse_scale, shape, second_shape, zero, half, one;
};

#include "model/priors/family_registry-inl.hpp"

/// The normalized log density of a prior of `Family`, including its compressed tails. Does not test bounds.
template <class Family>
class PriorLogDensity {
 public:
  HWY_INLINE explicit PriorLogDensity(const Prior& prior) : prior_(prior), broadcast_prior_(prior) {}

  HWY_INLINE V operator()(V x) const {
    const V log_density = set_lanes(prior_.log_constant) + Family::compute_log_density(broadcast_prior_, x);
    if (HWY_LIKELY(!prior_.has_compressed_tail())) return log_density;
    const CompressedTail &lower = prior_.lower_tail, &upper = prior_.upper_tail;
    return hn::IfThenElse(
        x < set_lanes(lower.edge), set_lanes(lower.log_density),
        hn::IfThenElse(x > set_lanes(upper.edge), set_lanes(upper.log_density), log_density));
  }

 private:
  Prior prior_;  ///< A copy, so that stores to the output cannot alias it.
  BroadcastPrior broadcast_prior_;
};

}  // namespace jaunt::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
