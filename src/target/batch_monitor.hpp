#pragma once

#include <cstdint>
#include <vector>

#include "core/numbers.hpp"
#include "target/walker_view.hpp"

namespace jaunt {

/// Thrown on every rank before evaluations that would exceed the limit of a BatchMonitor.
struct EvaluationLimitExceeded {};

/// The point of highest posterior density with respect to x.
struct BestPoint {
  std::vector<double> x;  ///< Empty until a point has a nonzero density.
  double log_posterior = -kInfinity;

  void serialize(Archive& archive) {
    archive("x", x);
    archive("log_posterior", log_posterior);
  }
};

/// Limits the evaluations of one warm-up step, and tracks its best point. Every rank makes the same calls
/// from its main thread, so neither needs communication or depends on the ranks and threads.
class BatchMonitor {
 public:
  /// `space` and `best_point` must outlive this object.
  BatchMonitor(const ParameterSpace& space, std::int64_t max_evaluation_count, BestPoint& best_point)
      : space_(space), max_evaluation_count_(max_evaluation_count), best_point_(best_point) {}

  std::int64_t get_remaining_count() const { return max_evaluation_count_ - evaluation_count_; }
  /// Call before the likelihoods of `points` are evaluated. Throws EvaluationLimitExceeded.
  void reserve_batch(WalkerView points);
  /// Updates the best point from the evaluated `points`.
  void record_points(WalkerView points);

 private:
  const ParameterSpace& space_;
  std::int64_t max_evaluation_count_, evaluation_count_ = 0;
  BestPoint& best_point_;
};

}  // namespace jaunt
