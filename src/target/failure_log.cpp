#include "target/failure_log.hpp"

#include <utility>

#include "parallel/distributed_map.hpp"

namespace jaunt {

void FailureLog::record_failure(const ParameterSpace& space, const ModelFailure& failure) {
  if (!example_.point.empty() || failure.point.empty()) return;
  const std::scoped_lock lock(mutex_);
  if (local_candidate_.point.empty() || failure.point < local_candidate_.point)
    local_candidate_ = {failure.point, format_failure(space, failure)};
}

void FailureLog::commit_step(const Communicator& communicator) {
  if (!example_.point.empty()) return;
  const auto take_candidate = [&](std::size_t /*rank*/) { return std::exchange(local_candidate_, {}); };
  for (Example& candidate : map_distributed(communicator, communicator.get_rank_count(), take_candidate)) {
    if (example_.point.empty() || (!candidate.point.empty() && candidate.point < example_.point))
      example_ = std::move(candidate);
  }
}

void FailureLog::serialize(Archive& archive) {
  if (archive.is_loading()) discard_step();
  example_.serialize(archive);
}

}  // namespace jaunt
