#include "sampler/evaluation_budget.hpp"

#include <algorithm>

namespace jaunt {
namespace {

// A support with 1e-6 of the prior mass is missed with probability exp(-20).
constexpr std::int64_t kMaxSupportSearchCount = 20'000'000;
// Fewer prior draws are a small part of every default budget.
constexpr std::int64_t kMinSupportSearchCount = 1'000'000;

}  // namespace

void EvaluationBudget::record_abandoned_step(std::int64_t evaluation_count) {
  abandoned_count_ = evaluation_count;
  insufficient_limit_ = get_limit();
}

void EvaluationBudget::record_support_search(std::int64_t prior_draw_count, bool is_support_unknown) {
  prior_draw_count_ = prior_draw_count;
  is_support_unknown_ = is_support_unknown;
}

std::int64_t EvaluationBudget::get_limit() const {
  const std::int64_t limit = resolved_settings_.max_evaluation_count;
  if (resolved_settings_.settings.max_evaluations) return limit;
  if (is_support_unknown_) return kMaxSupportSearchCount;
  return limit + (prior_draw_count_ >= kMinSupportSearchCount ? prior_draw_count_ : 0);
}

// A step may exceed the limit by 5%, since an abandoned step's evaluations are lost.
std::optional<std::int64_t> EvaluationBudget::get_step_limit() const {
  if (!resolved_settings_.settings.max_evaluations || get_total_count() == 0) return std::nullopt;
  const std::int64_t limit = std::min<std::int64_t>(get_limit(), 1e18);
  return limit + limit / 20 - get_total_count();
}

void EvaluationBudget::serialize(Archive& archive) {
  archive("probe_count", probe_count_);
  archive("abandoned_count", abandoned_count_);
  archive("insufficient_limit", insufficient_limit_);
  archive("prior_draw_count", prior_draw_count_);
  archive("is_support_unknown", is_support_unknown_);
}

}  // namespace jaunt
