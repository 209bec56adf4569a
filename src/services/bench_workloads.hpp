// The problems that `jaunt bench` times.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "core/archive.hpp"
#include "parallel/communicator.hpp"
#include "target/batch_histogram.hpp"

namespace jaunt {

/// The artificial cost of one evaluation of the benchmark likelihood.
struct EvaluationCost {
  double iteration_count = 0;  ///< Mean number of busy-loop iterations.
  bool is_variable = false;    ///< If true, the cost is Pareto distributed over a factor of 100, by a hash of
                               ///< the log likelihood.

  static double measure_iterations_per_second();
};

/// A sampler that has finished warm-up, or an SDP solver, ready for timing.
struct Workload {
  std::int64_t problem_size = 0;  ///< The walker count or vertex count.
  std::function<void()> step;
  std::function<void(Archive&)> serialize;
  std::function<BatchHistogram()> collect_batches{};  ///< Includes warm-up. Empty for an SDP solver.
};

std::vector<std::string> list_workload_names();

/// The problem size is proportional to `requested_size`, and smaller for samplers with a higher cost per
/// walker. Collective.
Workload prepare_workload(const std::string& name, std::int64_t requested_size, EvaluationCost cost,
                          const Communicator& communicator);

}  // namespace jaunt
