// With total edge weight W, the objective at X is W / 2 - <A, X> / 4. If A + diag(d) is positive
// semidefinite, W / 2 + sum(d) / 4 is an upper bound on the objective, and hence on every cut weight.
#include "sdp/maxcut/maxcut_solver.hpp"

#include <cmath>
#include <utility>

#include "core/format.hpp"
#include "jaunt/error.hpp"
#include "sdp/common/bound_search.hpp"
#include "sdp/linalg/row_order_record.hpp"
#include "sdp/maxcut/cut_search.hpp"
#include "sdp/maxcut/peeling.hpp"
#include "sdp/maxcut/relaxation.hpp"

namespace jaunt {

// Objective values and bounds are in units of `weight_scale`. Only the root has the graph and its peeling.
struct MaxCutSolver::State {
  State(Graph& graph, RowOrderSource order_source, const MaxCutOptions& options,
        const Communicator& communicator, double offset)
      : vertex_count(broadcast_value(communicator, graph.get_vertex_count())),
        edge_count(broadcast_value(communicator, graph.get_edge_count())),
        is_entropic(options.method == SdpMethod::entropic),
        key(options.seed),
        weight_scale(broadcast_value(communicator, rescale_weights(graph))),
        peeling(peel_graph(graph)),
        objective_offset(broadcast_value(communicator, peeling.cut_weight) + offset / weight_scale),
        a(graph, order_rows(graph, peeling.is_in_core, true, std::move(order_source)), communicator),
        bound_search(a, key["certificate"]),
        rounding(a, key["rounding"], options.search) {
    graph = {};
    const double total_weight = a.compute_total_weight() / 2;
    const double total_abs_weight = sum_reproducibly(communicator, a.get_abs_row_sums()) / 2;
    objective = {objective_offset + total_weight / 2, 0.01 * total_abs_weight,
                 options.gap.value_or(is_entropic ? 1e-2 : 1e-3)};
    max_iterations = options.max_iterations.value_or(
        is_entropic ? 1000 : std::llround(200 + 100 / std::sqrt(objective.target_gap)));
    roundoff = 1e-12 * (total_abs_weight + std::abs(objective_offset));
    lower_bound =
        objective_offset + std::max(total_weight / 2, 0.0);  // X is the identity or the all-ones matrix.
    upper_bound =
        objective_offset + (total_abs_weight + total_weight) / 2;  // Exactly the positive edges are cut.
    record_bounds();
    if (a.get_global_row_count() == 0) start_rounding(rounding);
    if (lower_bound == upper_bound) return;
    relaxation = is_entropic
                     ? make_entropic_relaxation(a, objective, options.beta.value_or(0), key["entropic"])
                     : make_low_rank_relaxation(a, objective, key["low rank"]);
  }

  bool is_gap_closed() const { return upper_bound - lower_bound <= objective.get_gap_tolerance(lower_bound); }
  bool is_relaxation_finished() const {
    return is_gap_closed() || (iteration_count >= max_iterations && !bound_search.is_running());
  }
  void record_bounds() {
    history.record_bounds(iteration_count, lower_bound * weight_scale, upper_bound * weight_scale);
  }

  void iterate_relaxation() {
    const bool is_last_iteration = ++iteration_count == max_iterations;
    const auto [has_candidate, estimate] = relaxation->run_iteration();
    if (estimate && 5 * history.iterations.back() <= 4 * iteration_count) {
      history.record_bounds(
          iteration_count,
          std::clamp(objective.compute_value(*estimate), lower_bound, upper_bound) * weight_scale,
          upper_bound * weight_scale);
    }
    if (!has_candidate && !is_last_iteration) return;
    Relaxation::Candidate candidate = relaxation->compute_candidate();
    lower_bound = std::max(lower_bound, objective.compute_value(candidate.inner_product) - roundoff);
    record_bounds();
    if (is_gap_closed()) return;

    const double target_bound = lower_bound + 0.999 * objective.get_gap_tolerance(lower_bound) - roundoff;
    const double direction_sum = sum_reproducibly(a.get_communicator(), candidate.shift_direction);
    for (double& component : candidate.shift_direction) component *= 4 / direction_sum;
    // The low-rank method soon produces a better candidate, so before the last iteration it tests only
    // target_bound, without bisection.
    const BoundSearch::Parameters parameters{
        .base_value = objective.constant + sum_reproducibly(a.get_communicator(), candidate.diagonal) / 4,
        .lower = lower_bound,
        .upper = upper_bound,
        .initial_trial = target_bound,
        .stop_threshold = target_bound,
        .relative_tolerance = is_entropic || is_last_iteration ? 0.05 : 1,
        .max_step_count = static_cast<std::int64_t>(200 + 20 / std::sqrt(objective.target_gap))};
    bound_search.start_search(parameters, std::move(candidate.diagonal),
                              std::move(candidate.shift_direction));
  }

  void step_bound_search() {
    bound_search.step(relaxation->get_deflation_basis());
    if (bound_search.is_running()) return;
    upper_bound = std::min(upper_bound, bound_search.get_upper_bound() + roundoff);
    record_bounds();
  }

  void start_rounding(CutSearch& target_rounding) const {
    target_rounding.start_rounding(relaxation ? relaxation->draw_projections(key["hyperplanes"])
                                              : a.make_dense_matrix<float>(kLanes));
  }

  std::size_t vertex_count, edge_count;
  bool is_entropic;
  std::int64_t max_iterations = 0, iteration_count = 0;
  RandomKey key;
  double weight_scale;
  Peeling peeling;
  double objective_offset;  // Contribution of the peeled edges and of `offset` to the objective.
  DistributedSparseMatrix a;
  BoundSearch bound_search;
  CutSearch rounding;
  CutObjective objective;
  std::unique_ptr<Relaxation> relaxation;  // Null if the initial bounds are equal.
  double roundoff = 0, lower_bound = 0, upper_bound = 0;
  GapHistory history;
};

MaxCutSolver::MaxCutSolver(Graph graph, const SdpOptions& options, const Communicator& communicator,
                           double offset, const SearchBudget& search_budget)
    : graph_(communicator.is_root() ? std::move(graph) : Graph()),
      options_{options, search_budget},
      communicator_(communicator),
      offset_(offset) {
  options.validate_ranges();
  search_budget.validate_ranges();
  if (options.beta && options.method != SdpMethod::entropic)
    throw InputError(format_text(
        "beta is valid only if method is entropic, got beta = {} with the default method", *options.beta));
}

MaxCutSolver::~MaxCutSolver() = default;

MaxCutSolver::State& MaxCutSolver::get_state(RowOrderSource order_source) const {
  if (!state_)
    state_ = std::make_unique<State>(graph_, std::move(order_source), options_, communicator_, offset_);
  return *state_;
}

bool MaxCutSolver::is_relaxation_finished() const { return state_ && state_->is_relaxation_finished(); }
bool MaxCutSolver::is_finished() const { return state_ && state_->rounding.is_finished(); }

void MaxCutSolver::step() {
  State& state = get_state();
  if (is_finished()) return;
  if (state.bound_search.is_running()) {
    state.step_bound_search();
  } else if (!state.is_relaxation_finished()) {
    state.iterate_relaxation();
  } else if (!state.rounding.is_started()) {
    state.start_rounding(state.rounding);
  } else {
    state.rounding.step();
  }
}

SdpProgress MaxCutSolver::get_progress() const {
  if (!state_) return {"ordering", ""};
  const State& state = *state_;
  if (state.rounding.is_rounding_finished()) {
    return {"searching",
            format_text("sweep {}, cut {:.8g}, upper bound {:.8g}", state.rounding.get_search_sweep_count(),
                        (state.objective_offset + state.rounding.get_cut_weight()) * state.weight_scale,
                        state.upper_bound * state.weight_scale)};
  }
  return {state.bound_search.is_running()  ? "certifying"
          : state.is_relaxation_finished() ? "rounding"
                                           : "relaxing",
          format_text("iteration {}, objective {:.8g}, upper bound {:.8g}", state.iteration_count,
                      state.history.objectives.back(), state.upper_bound * state.weight_scale)};
}

MaxCutResult MaxCutSolver::get_result() const {
  const State& state = get_state();
  CutSearch hyperplane_only_rounding(state.a, state.key["rounding"], {});
  if (!state.rounding.is_started()) state.start_rounding(hyperplane_only_rounding);
  const CutSearch& rounding = state.rounding.is_started() ? state.rounding : hyperplane_only_rounding;
  const double cut_weight = state.objective_offset + rounding.get_cut_weight();
  const double lower_bound = std::max(state.lower_bound, cut_weight),
               upper_bound =
                   std::max(state.upper_bound, lower_bound);  // The cut is also a feasible point of the SDP.
  MaxCutResult result{
      .is_converged = upper_bound - lower_bound <= state.objective.get_gap_tolerance(lower_bound),
      .vertex_count = state.vertex_count,
      .edge_count = state.edge_count,
      .cut_weight = cut_weight * state.weight_scale,
      .hyperplane_cut_weight =
          (state.objective_offset + rounding.get_hyperplane_cut_weight()) * state.weight_scale,
      .relaxation_value = lower_bound * state.weight_scale,
      .upper_bound = upper_bound * state.weight_scale,
      .gap = upper_bound > lower_bound
                 ? (upper_bound - lower_bound) / state.objective.get_gap_scale(lower_bound)
                 : 0,
      .iteration_count = state.iteration_count,
      .search_sweep_count = rounding.get_search_sweep_count(),
      .sides = rounding.get_vertex_sides(state.vertex_count),
      .history = state.history};
  state.peeling.assign_leaf_sides(result.sides);
  communicator_.broadcast_values(result.sides);
  result.history.record_bounds(state.iteration_count, result.relaxation_value, result.upper_bound);
  return result;
}

void MaxCutSolver::serialize(Archive& archive) {
  State& state = archive.is_loading() ? get_state(load_row_order(archive, communicator_)) : get_state();
  if (!archive.is_loading()) save_row_order(archive, state.a);
  if (state.a.get_global_row_count() == 0)
    return;  // Peeling in the constructor solves the whole graph, so there is no state to store.
  archive("iterations", state.iteration_count);
  archive("lower", state.lower_bound);
  archive("upper", state.upper_bound);
  archive("history", state.history);
  if (state.relaxation) archive("method", *state.relaxation);
  archive("search", state.bound_search);
  archive("rounding", state.rounding);
  if (!state.is_relaxation_finished()) state.rounding.reset_progress();
}

}  // namespace jaunt
