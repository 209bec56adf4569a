#pragma once

#include <cstddef>
#include <functional>

#include "jaunt/settings.hpp"
#include "model/model.hpp"

namespace jaunt {

// Model checks that run before sampling. They do not communicate, so call them inside
// Communicator::run_and_propagate_errors. They evaluate the model at `start` and at a few seeded prior draws,
// skip points where the model fails, and throw InputError.

/// Calls callback(index) for each index in [0, iteration_count), concurrently on several threads.
using ParallelFor =
    std::function<void(std::size_t iteration_count, const std::function<void(std::size_t)>& callback)>;

/// Compares serial with concurrent evaluations, unless the model declares that it is not thread-safe.
void check_thread_safety(const Model& model, const Points& start, const ParallelFor& parallel_for);

/// Compares the model's gradient, if it has one, with finite differences.
void check_gradient(const Model& model, const Points& start);

}  // namespace jaunt
