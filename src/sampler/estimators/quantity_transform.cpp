#include "sampler/estimators/quantity_transform.hpp"

#include <cmath>
#include <utility>

#include "model/priors/parameter_layout.hpp"

namespace jaunt {

std::vector<QuantityTransform> select_quantity_transforms(const ParameterSpace& space,
                                                          const AdaptationResult& adaptation) {
  const auto is_at_infinity = [](const CompressedTail& tail) {
    return tail.is_present() && std::abs(tail.end) > 1.5 * std::abs(tail.edge);
  };
  const std::vector<Prior> priors = list_free_element_priors(space.get_parameters());
  const WalkerView points = adaptation.initial_points.get_view();
  std::vector<QuantityTransform> transforms;
  for (int q = 0; q < std::ssize(priors); ++q) {
    const Prior& prior = priors[q];
    if (!prior.periodic && !is_at_infinity(prior.lower_tail) && !is_at_infinity(prior.upper_tail)) continue;
    const std::span values(points.get_x()[space.get_free_elements()[q]], points.get_point_count());
    QuantityTransform& transform = transforms.emplace_back(q);
    if (prior.periodic) {
      transform.period = prior.upper - prior.lower;
      // Resampling duplicates the initial points, which about halves their ESS.
      transform.center =
          find_circular_center(values, prior.lower, transform.period, adaptation.ess / 2).value;
    }
    for (const double value : values) transform.mean += transform.transform_value(value);
    transform.mean /= static_cast<double>(values.size());
  }
  return transforms;
}

const QuantityTransform* find_quantity_transform(std::span<const QuantityTransform> transforms,
                                                 std::size_t quantity_index) {
  const auto transform = std::ranges::lower_bound(transforms, static_cast<int>(quantity_index), {},
                                                  &QuantityTransform::quantity_index);
  return transform != transforms.end() && std::cmp_equal(transform->quantity_index, quantity_index)
             ? &*transform
             : nullptr;
}

}  // namespace jaunt
