// Quadratic unconstrained binary optimization: the minimum of x'Qx over x in {0, 1}^n, as a Max-Cut problem.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "sdp/maxcut/maxcut_solver.hpp"

namespace jaunt {

/// A graph with a vertex for each variable and a last, reference vertex. If x_i is 1 for the vertices that a
/// cut separates from the reference vertex, the weight of that cut is -x'Qx.
struct QuboGraph {
  Graph graph;
  double error_bound = 0;  ///< Bounds the effect of rounding the weights on the weight of any cut.
};

/// Each of `entries` adds weight * x[from] * x[to] to the objective, so Q need not be symmetric. Throws
/// InputError if an index or a value is out of range.
QuboGraph convert_qubo_to_graph(std::size_t variable_count, std::vector<Edge> entries);

/// lower_bound <= the SDP optimum <= relaxation_value <= objective, and lower_bound <= x'Qx for every x.
struct QuboResult {
  bool is_converged = false;
  double objective = 0;  ///< x'Qx.
  double relaxation_value = 0, lower_bound = 0, gap = 0;
  std::int64_t iteration_count = 0, search_sweep_count = 0;
  std::vector<std::uint8_t> x;
};

/// A MaxCutSolver that reports in terms of the QUBO.
class QuboSolver {
 public:
  /// Only the root's `problem` is read. Collective.
  QuboSolver(QuboGraph problem, const MaxCutOptions& options, const Communicator& communicator);

  bool is_relaxation_finished() const { return solver_.is_relaxation_finished(); }
  bool is_finished() const { return solver_.is_finished(); }
  void step() { solver_.step(); }
  void serialize(Archive& archive) { solver_.serialize(archive); }
  SdpProgress get_progress() const { return {solver_.get_progress().phase, ""}; }
  QuboResult get_result() const;  ///< Collective.

 private:
  MaxCutSolver solver_;
  double error_bound_;
};

}  // namespace jaunt
