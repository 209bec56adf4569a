#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "parallel/communicator.hpp"
#include "sdp/common/solver_types.hpp"
#include "sdp/linalg/row_ordering.hpp"
#include "sdp/maxcut/search_budget.hpp"

namespace jaunt {

struct MaxCutOptions : SdpOptions {
  SearchBudget search{};
};

/// Values are in units of edge weight, and cut_weight <= relaxation_value <= the SDP optimum <= upper_bound.
struct MaxCutResult {
  bool is_converged = false;
  std::size_t vertex_count = 0, edge_count = 0;
  double cut_weight = 0;
  double hyperplane_cut_weight = 0;  ///< The best cut weight of the random hyperplanes, before annealing.
  double relaxation_value = 0;       ///< The objective at a feasible point of the SDP.
  double upper_bound = 0;
  double gap = 0;
  std::int64_t iteration_count = 0;
  std::int64_t search_sweep_count = 0;  ///< The SearchBudget::sweeps that reproduces the cut.
  std::vector<std::uint8_t> sides;      ///< 0 or 1 for each vertex.
  GapHistory history;
};

/// Computes lower and upper bounds on the Goemans-Williamson relaxation of Max-Cut, and rounds its solution
/// to a cut. All member functions except is_finished(), is_relaxation_finished() and get_progress() are
/// collective.
class MaxCutSolver {
 public:
  /// Only the root's `graph` is read. `offset` is added to every objective value, and so affects the relative
  /// gap. Throws InputError if `options` is invalid.
  MaxCutSolver(Graph graph, const SdpOptions& options, const Communicator& communicator, double offset = 0,
               const SearchBudget& search_budget = {});
  ~MaxCutSolver();

  /// True once the target gap or the iteration limit is reached, so that only the rounding remains.
  bool is_relaxation_finished() const;
  bool is_finished() const;
  void step();
  SdpProgress get_progress() const;

  /// Returns the current result. It may be called between any two steps, and does not change the solver
  /// state.
  MaxCutResult get_result() const;

  /// Saves or loads the state. Loading must precede the first step. A run may resume with a different `gap`,
  /// `max_iterations` or SearchBudget.
  void serialize(Archive& archive);

 private:
  struct State;
  /// The first call distributes the graph. That is deferred because a checkpoint supplies the row order.
  State& get_state(RowOrderSource order_source = CompactOrder()) const;

  mutable Graph graph_;
  MaxCutOptions options_;
  Communicator communicator_;
  double offset_;
  mutable std::unique_ptr<State> state_;
};

}  // namespace jaunt
