#pragma once

#include "core/random.hpp"
#include "jaunt/settings.hpp"
#include "model/transforms/parameter_space.hpp"

namespace jaunt {

/// Returns at most `point_count` points in the prior's support. Each has the elements of `partial_point` that
/// are not NaN, and draws from the prior for the others. Throws InputError if it finds none.
Points complete_partial_point(const ParameterSpace& space, const std::vector<double>& partial_point,
                              std::size_t point_count, const RandomKey& key);

}  // namespace jaunt
