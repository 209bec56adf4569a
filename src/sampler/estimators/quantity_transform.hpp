#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "sampler/state/adaptation_result.hpp"
#include "stats/circular_statistics.hpp"

namespace jaunt {

/// The map from a parameter to the quantity whose moments are accumulated. A periodic parameter is unwrapped.
/// One whose prior extends beyond the largest double is clamped, so that its ESS is defined.
struct QuantityTransform {
  static constexpr double kMaxMagnitude = 1e140;  ///< Sums of its square do not overflow.

  int quantity_index = 0;
  double period = 0;  ///< Zero unless the parameter is periodic.
  double center = 0;  ///< Of the interval to which a periodic parameter is unwrapped.
  double mean = 0;    ///< The quantity's approximate mean, which replaces that in CenteringOffsets.

  double transform_value(double x) const {
    return period > 0 ? unwrap_angle(x, center, period) : std::clamp(x, -kMaxMagnitude, kMaxMagnitude);
  }
  void serialize(Archive& archive) {
    archive("quantity_index", quantity_index);
    archive("period", period);
    archive("center", center);
    archive("mean", mean);
  }
};

/// Returns a transform for each free element that needs one, fitted to the initial points of `adaptation`.
std::vector<QuantityTransform> select_quantity_transforms(const ParameterSpace& space,
                                                          const AdaptationResult& adaptation);

/// Returns the element of `transforms` with `quantity_index`, or null.
const QuantityTransform* find_quantity_transform(std::span<const QuantityTransform> transforms,
                                                 std::size_t quantity_index);

}  // namespace jaunt
