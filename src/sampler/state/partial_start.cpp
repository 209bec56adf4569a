#include "sampler/state/partial_start.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/format.hpp"
#include "core/numbers.hpp"
#include "jaunt/error.hpp"
#include "target/replicated_points.hpp"

namespace jaunt {
namespace {

// Few draws fit between the given elements of an ordered parameter if those are near a bound.
constexpr std::size_t kCompletionBatchSize = 128, kMaxCompletionBatchCount = 1024;
// Each pass carries the given values one level down a hierarchy of priors.
constexpr int kMaxHierarchyDepth = 6;

ReplicatedPoints draw_completion_batch(const ParameterSpace& space, const std::vector<double>& partial_point,
                                       const RandomKey& key) {
  const Parameterization parameterization = space.make_parameterization(TransformKind::normal_score);
  const ReplicatedPoints scores = draw_standard_normal_points(space, kCompletionBatchSize, key);
  ReplicatedPoints points = scores.clone();
  const WalkerView view = points.get_view();
  for (int pass = 0; pass < kMaxHierarchyDepth; ++pass) {
    for (const ParameterSpace::ParameterBlock& block : space.get_blocks()) {
      for (int r = block.first_coordinate; r < block.first_coordinate + block.coordinate_count; ++r) {
        if (block.coordinate_count > 1 || std::isnan(partial_point[block.first_element]) ||
            !std::isfinite(view.get_z()[r][0]))
          std::copy_n(scores.get_view().get_z()[r], kCompletionBatchSize, view.get_z()[r]);
      }
    }
    space.to_model_space(parameterization, view.get_z(), view.get_x(), view.get_log_prior());
    for (const auto [element, value] : std::views::enumerate(partial_point)) {
      if (!std::isnan(value))
        std::fill_n(view.get_x()[static_cast<int>(element)], kCompletionBatchSize, value);
    }
    space.to_sampler_space(parameterization, view.get_x(), view.get_z(), view.get_log_prior());
  }
  return points;
}

}  // namespace

Points complete_partial_point(const ParameterSpace& space, const std::vector<double>& partial_point,
                              std::size_t point_count, const RandomKey& key) {
  // Further batches are worth drawing for the first point, but not for all.
  constexpr std::size_t kMaxFurtherBatchCount = 8;
  Points points;
  for (std::size_t k = 0;
       points.size() < point_count && k < (points.empty() ? kMaxCompletionBatchCount : kMaxFurtherBatchCount);
       ++k) {
    const ReplicatedPoints batch = draw_completion_batch(space, partial_point, key[k]);
    for (std::size_t i = 0; i < kCompletionBatchSize && points.size() < point_count; ++i) {
      if (batch.get_view().get_log_prior()[i] > -kInfinity)
        points.push_back(copy_column_values(batch.get_view().get_x(), i));
    }
  }
  if (points.empty())
    throw InputError(format_text(
        "start: none of {} draws of the missing parameters fits the given ones; give more of them: {}",
        kCompletionBatchSize * kMaxCompletionBatchCount, space.format_point(partial_point)));
  return points;
}

}  // namespace jaunt
