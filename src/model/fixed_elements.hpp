#pragma once

#include <span>
#include <vector>

#include "model/model.hpp"

namespace jaunt {

/// Returns a model whose x has only the free elements of `model`, so that stored points do not repeat the
/// fixed values. Its likelihood inserts them, in batches of bounded size. `start` holds points of `model`.
Model remove_fixed_elements(const Model& model, const Points& start);

/// Returns the free elements of each of `points`.
Points select_free_elements(const ParameterSpace& space, const Points& points);

/// The inverse of select_free_elements().
Points insert_fixed_elements(const ParameterSpace& space, const Points& free_points);

}  // namespace jaunt
