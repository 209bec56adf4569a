#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "target/replicated_points.hpp"

namespace jaunt {

/// Warm-up may never finish for an improper posterior, so tails are also probed at this evaluation count, and
/// at each fourfold increase.
inline constexpr std::int64_t kFirstProbeEvaluationCount = 100'000;

/// The schedule and the result of the probes for an improper posterior.
struct TailProbeStatus {
  std::int64_t next_evaluation_count = kFirstProbeEvaluationCount;
  bool is_proposal_probed = false;  ///< The tails were probed since the last end of warm-up.
  std::optional<std::string> problem;

  void serialize(Archive& archive) {
    archive("next_evaluation_count", next_evaluation_count);
    archive("is_proposal_probed", is_proposal_probed);
    archive("problem", problem);
  }
};

/// Probes each direction of the flat priors, toward infinity or a bound, by decades beyond `draws`, which
/// are approximate posterior draws. Returns the description of a problem if the posterior mass per
/// decade does not decrease there. A model failure at a probe does not stop the run. Probes along ridges cost
/// O(d^2) evaluations each, and end after about `max_evaluation_count`. If this adds a sentinel value to
/// `context`, the result is invalid and warm-up must restart. Collective.
std::optional<std::string> probe_for_improper_tail(const EvaluationContext& context,
                                                   const ReplicatedPoints& draws,
                                                   std::int64_t max_evaluation_count);

}  // namespace jaunt
