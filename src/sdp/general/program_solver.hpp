#pragma once

#include <memory>

#include "sdp/general/program_algorithm.hpp"

namespace jaunt {

/// Selects a ProgramAlgorithm from the program and the options, or from a checkpoint, and runs it. All member
/// functions except is_finished() and get_progress() are collective.
class ProgramSolver {
 public:
  /// Throws InputError if the program or the options are invalid.
  ProgramSolver(SemidefiniteProgram program, const ProgramOptions& options, const Communicator& communicator);

  bool is_finished() const { return algorithm_->is_finished(); }
  void step();
  SdpProgress get_progress() const { return algorithm_->get_progress(); }
  ProgramResult get_result() const;
  /// Loading must precede the first step.
  void serialize(Archive& archive);

 private:
  /// Stored in checkpoints.
  enum class AlgorithmKind { max_cut, entropic_dual, primal_dual };

  /// Starts `kind`, or `fallback_kind` if `kind` is max_cut and the program has no MaxCutForm.
  void start_algorithm(AlgorithmKind kind, AlgorithmKind fallback_kind);

  SemidefiniteProgram program_;  // Released by the first step.
  ProgramOptions options_;
  Communicator communicator_;
  std::size_t row_count_, constraint_count_;
  AlgorithmKind kind_ = AlgorithmKind::primal_dual;
  std::unique_ptr<ProgramAlgorithm> algorithm_;
};

}  // namespace jaunt
