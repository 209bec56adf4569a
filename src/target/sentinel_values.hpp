// Many models return a constant such as -1e10 or -1e300, a sentinel value, for a point outside the support.
#pragma once

#include <optional>
#include <vector>

#include "target/replicated_points.hpp"

namespace jaunt {

inline constexpr double kMaxSentinelValue = -1e9;

/// Returns the lowest sentinel value among `log_likelihoods`, which belong to distinct points. It is finite,
/// at most kMaxSentinelValue, exactly repeated, and isolated from the other values: a likelihood that varies
/// around a large offset also repeats values, by rounding. Several such values of similar magnitude are the
/// steps of a likelihood that varies, and none of them is a sentinel value.
std::optional<double> find_sentinel_value(std::vector<double> log_likelihoods);

/// Adds the sentinel values of the evaluated `prior_draws` to `context`. Sets the
/// likelihood and the density of the points that have them to zero. Returns whether a value was added.
bool register_sentinel_values(const EvaluationContext& context, WalkerView prior_draws);

/// Adds a sentinel value that is too rare under the prior for register_sentinel_values(). The evaluated
/// `points` may contain duplicates, and may all lie on one step of the likelihood, so a candidate is compared
/// with new prior draws. Returns whether a value was added. Collective.
bool register_rare_sentinel_value(const EvaluationContext& context, const ReplicatedPoints& points);

}  // namespace jaunt
