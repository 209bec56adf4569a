#include "sdp/general/program_solver.hpp"

#include <string>
#include <utility>

#include "core/format.hpp"
#include "jaunt/error.hpp"
#include "sdp/maxcut/maxcut_solver.hpp"

namespace jaunt {
namespace {

// Solves a MaxCutForm without rounding.
class MaxCutAlgorithm final : public ProgramAlgorithm {
 public:
  MaxCutAlgorithm(MaxCutForm form, const SdpOptions& options, const Communicator& communicator)
      : is_entropic_(options.method == SdpMethod::entropic),
        solver_(std::move(form.graph), options, communicator, form.offset) {}

  bool is_finished() const override { return solver_.is_relaxation_finished(); }
  void step() override { solver_.step(); }
  SdpProgress get_progress() const override { return solver_.get_progress(); }
  void serialize(Archive& archive) override { solver_.serialize(archive); }

  ProgramResult get_result() const override {
    MaxCutResult result = solver_.get_result();
    return {.is_converged = result.is_converged,
            .method = is_entropic_ ? "entropic" : "low-rank",
            .is_feasible = true,
            .objective = result.relaxation_value,
            .upper_bound = result.upper_bound,
            .gap = result.gap,
            .iteration_count = result.iteration_count,
            .history = std::move(result.history)};
  }

 private:
  bool is_entropic_;
  MaxCutSolver solver_;
};

}  // namespace

ProgramSolver::ProgramSolver(SemidefiniteProgram program, const ProgramOptions& options,
                             const Communicator& communicator)
    : program_(std::move(program)),
      options_(options),
      communicator_(communicator),
      row_count_(program_.row_count),
      constraint_count_(program_.right_hand_sides.size()) {
  options.validate_ranges();
  if (options.trace_limit && !(*options.trace_limit >= 1e-50 && *options.trace_limit <= 1e50)) {
    throw InputError(
        format_text("trace must be positive, between 1e-50 and 1e50, got {}", *options.trace_limit));
  }
  const bool is_entropic = options.method == SdpMethod::entropic || options.beta;
  const bool is_primal_dual = options.requires_solution || options.method == SdpMethod::low_rank ||
                              options.method == SdpMethod::interior_point;
  if (is_entropic && is_primal_dual) {
    throw InputError(
        "method entropic and beta cannot be combined with solution, method low-rank or method "
        "interior-point");
  }
  if (is_entropic) options_.method = SdpMethod::entropic;
  program_.canonicalize_entries();
  start_algorithm(is_primal_dual ? AlgorithmKind::primal_dual : AlgorithmKind::max_cut,
                  is_entropic ? AlgorithmKind::entropic_dual : AlgorithmKind::primal_dual);
}

void ProgramSolver::start_algorithm(AlgorithmKind kind, AlgorithmKind fallback_kind) {
  algorithm_.reset();
  std::optional<MaxCutForm> form =
      kind == AlgorithmKind::max_cut ? convert_to_max_cut(program_) : std::nullopt;
  kind_ = kind == AlgorithmKind::max_cut && !form ? fallback_kind : kind;
  if (form) {
    validate_trace(form->trace, options_.trace_limit);
    algorithm_ = std::make_unique<MaxCutAlgorithm>(std::move(*form), options_, communicator_);
  } else if (kind_ == AlgorithmKind::entropic_dual) {
    algorithm_ = make_entropic_algorithm(program_, options_, communicator_);
  } else {
    algorithm_ = make_primal_dual_algorithm(program_, options_, communicator_);
  }
}

void ProgramSolver::step() {
  program_ = {};
  algorithm_->step();
}

ProgramResult ProgramSolver::get_result() const {
  ProgramResult result = algorithm_->get_result();
  result.row_count = row_count_;
  result.constraint_count = constraint_count_;
  return result;
}

void ProgramSolver::serialize(Archive& archive) {
  // Format 2 stored no kind, and had no primal-dual algorithm.
  AlgorithmKind stored_kind = kind_;
  if (!archive.serialize_if_stored("algorithm", stored_kind) && kind_ == AlgorithmKind::primal_dual)
    stored_kind = AlgorithmKind::max_cut;
  if (stored_kind != kind_) {
    if (options_.requires_solution) {
      throw InputError(
          "the checkpoint was written by a method that keeps no solution; set fresh (--fresh) to start a run "
          "that does");
    }
    start_algorithm(stored_kind, AlgorithmKind::entropic_dual);
  }
  algorithm_->serialize(archive);
}

}  // namespace jaunt
