#pragma once

#include "optimize/point_batch.hpp"

namespace jaunt {

/// Turns a few prior draws in a very small support into a population, by MCMC on the prior restricted to the
/// support. Independent draws would cost 1e6 evaluations each if the support has 1e-6 of the prior mass.
class SupportDiffusion {
 public:
  /// Returns whether independent prior draws should end, with `hit_count` of `draw_count` in the support.
  static bool should_begin(std::size_t hit_count, std::size_t draw_count);

  bool has_begun() const { return sweep_count_ > 0; }

  /// Runs some sweeps on `points`, which are evaluated and in the support. The first call duplicates them up
  /// to `point_count`. `parameterization` is the normal score.
  BatchSequence run_step(const ParameterSpace& space, Parameterization parameterization,
                         ReplicatedPoints& points, std::size_t point_count, RandomKey key);
  /// Returns whether the duplicates in `points` have decorrelated.
  bool is_finished(const ReplicatedPoints& points) const;

  void serialize(Archive& archive) { archive("sweep_count", sweep_count_); }

 private:
  std::size_t sweep_count_ = 0;
};

}  // namespace jaunt
