#pragma once

#include <optional>
#include <string>

#include "sampler/state/adaptation_result.hpp"

namespace jaunt {

/// A compressed tail of a prior is exact only if the likelihood is constant in it. Tests that at up to 32
/// initial points of `adaptation` that lie in such tails, and describes a failure. Collective.
std::optional<std::string> check_compressed_tails(const EvaluationContext& context,
                                                  const AdaptationResult& adaptation);

/// A run that began in checkpoint format 1 or 2 omitted the compressed tails from its priors. Returns the
/// description of a problem unless the likelihood is negligible in all of them. Collective.
std::optional<std::string> check_truncated_tails(const EvaluationContext& context,
                                                 const AdaptationResult& adaptation);

}  // namespace jaunt
