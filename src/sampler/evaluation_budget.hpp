#pragma once

#include <cstdint>
#include <optional>

#include "model/model.hpp"
#include "sampler/resolved_settings.hpp"

namespace jaunt {

/// Counts the evaluations of a run, and compares them with max_evaluations. Identical on every rank.
class EvaluationBudget {
 public:
  /// `resolved_settings` must outlive this object.
  explicit EvaluationBudget(const ResolvedSettings& resolved_settings)
      : resolved_settings_(resolved_settings) {}

  /// The evaluations of warm-up and sampling. Only these influence the sampler's decisions.
  EvaluationCounts sampler_counts;

  void record_probes(std::int64_t evaluation_count) { probe_count_ += evaluation_count; }
  /// Records a step that was rolled back because it would have exceeded get_step_limit(). The budget is then
  /// exhausted until max_evaluations is raised.
  void record_abandoned_step(std::int64_t evaluation_count);
  /// Call before each step. A resumed run repeats an abandoned step, and counts its evaluations once.
  void begin_step() { abandoned_count_ = insufficient_limit_ = 0; }
  /// The search for a very small support has a default budget of its own.
  void record_support_search(std::int64_t prior_draw_count, bool is_support_unknown);

  std::int64_t get_total_count() const { return sampler_counts.total + probe_count_ + abandoned_count_; }
  std::int64_t get_limit() const;
  /// Returns the number of evaluations at which the next step is abandoned. There is none for the first step,
  /// or unless max_evaluations is set.
  std::optional<std::int64_t> get_step_limit() const;
  bool is_exhausted() const { return get_total_count() >= get_limit() || get_limit() <= insufficient_limit_; }

  /// Excludes `sampler_counts`, which earlier formats store separately.
  void serialize(Archive& archive);

 private:
  const ResolvedSettings& resolved_settings_;
  std::int64_t probe_count_ = 0, abandoned_count_ = 0, insufficient_limit_ = 0, prior_draw_count_ = 0;
  bool is_support_unknown_ = false;
};

}  // namespace jaunt
