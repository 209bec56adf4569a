#include "target/batch_monitor.hpp"

#include <algorithm>

#include "target/replicated_points.hpp"

namespace jaunt {

void BatchMonitor::reserve_batch(WalkerView points) {
  const std::int64_t evaluation_count =
      std::ranges::count_if(std::span(points.get_log_prior(), points.get_point_count()),
                            [](double log_prior) { return log_prior > -kInfinity; });
  if (evaluation_count > get_remaining_count()) throw EvaluationLimitExceeded{};
  evaluation_count_ += evaluation_count;
}

// The density with respect to x costs a transform, so it is computed for two candidates only: the maxima of
// the likelihood and of the density with respect to z.
void BatchMonitor::record_points(WalkerView points) {
  if (points.get_point_count() == 0) return;
  for (const double* row : {points.get_log_likelihood(), points.get_log_density()}) {
    const std::size_t index = std::max_element(row, row + points.get_point_count()) - row;
    if (row[index] == -kInfinity) continue;
    const Points x{copy_column_values(points.get_x(), index)};
    const ReplicatedPoints candidate(space_, space_.make_parameterization(TransformKind::identity), x);
    const double log_posterior = candidate.get_view().get_log_prior()[0] + points.get_log_likelihood()[index];
    if (log_posterior > best_point_.log_posterior) best_point_ = {x.front(), log_posterior};
  }
}

}  // namespace jaunt
