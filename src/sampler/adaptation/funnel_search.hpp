#pragma once

#include "optimize/point_batch.hpp"
#include "sampler/adaptation/adaptation_state.hpp"

namespace jaunt {

struct FunnelSearchStart {
  MixtureProposal proposal;
  double log_evidence = 0;
  Eigen::MatrixXd points;  ///< Where the optimizers start, in the proposal's parameterization.
  /// For each point, the TailStart::direction of the tail that its optimizer follows, or zero toward a
  /// funnel.
  Eigen::MatrixXd directions;
  std::size_t max_component_count = 0;

  void serialize(Archive& archive) {
    archive("proposal", proposal);
    archive("log_evidence", log_evidence);
    archive("points", points);
    archive("directions", directions);
    archive("max_component_count", max_component_count);
  }
};

/// Runs the optimizers and, wherever the log density on a path far exceeds the proposal's, appends a Gaussian
/// with the local widths to `components`.
Task find_funnel_components(FunnelSearchStart start, std::vector<Gaussian>& components);

/// The narrow region of a funnel can contain mass where the proposal is too wide to produce high-density
/// draws, so that no importance weight reveals it. So can a thin, curved tail, which may hold much of the
/// variance. This stage adds defensive components there.
class FunnelSearch {
 public:
  /// Sets `has_added_components`. If the sequence is abandoned, the next one continues it.
  BatchSequence run_step(const ParameterSpace& space, AdaptationState& state, RandomKey key,
                         bool& has_added_components);

  void serialize(Archive& archive) { archive("task", task_); }

 private:
  std::optional<ResumableTask<FunnelSearchStart, std::vector<Gaussian>, find_funnel_components>> task_;
};

}  // namespace jaunt
