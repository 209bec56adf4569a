#include "sampler/moves/teleport.hpp"

#include "core/profiler.hpp"
#include "sampler/estimators/running_estimator.hpp"
#include "sampler/state/proposal_density.hpp"

namespace jaunt {

void Teleport::prepare_half(Ensemble& ensemble, int moving_half_index, const Sweep& /*sweep*/) {
  mixture_weights_ = mixture_.compute_mixture_weights(
      ensemble.count_walkers_by_mode(1 - moving_half_index, mixture_.get_mode_count()));
}

void Teleport::propose_points(const Tile& tile, MatrixView<double> z, const Sweep& sweep) const {
  const ScopedTimer timer(Activity::numerical_kernel);
  mixture_.draw_points(mixture_weights_, sweep.key, tile.first_index, z);
}

std::int64_t Teleport::accept_proposals(const Tile& tile, WalkerView proposals, const Sweep& sweep) const {
  // With a single mode g is constant, so the walkers' stored values of log g remain valid.
  if (mixture_.get_mode_count() > 1) evaluate_proposal_density(mixture_, mixture_weights_, tile.walkers);
  return accept_or_reject_teleports(tile, proposals, sweep);
}

std::int64_t accept_or_reject_teleports(const Tile& tile, WalkerView proposals, const Sweep& sweep) {
  if (sweep.estimator != nullptr) sweep.estimator->add_proposals(tile, proposals);
  const double* current_log_g = tile.walkers.get_log_proposal_density();
  thread_local std::vector<double> log_corrections;
  log_corrections.resize(proposals.get_point_count());
  std::transform(current_log_g, current_log_g + proposals.get_point_count(),
                 proposals.get_log_proposal_density(), log_corrections.begin(), std::minus());
  std::fill_n(proposals.get_may_be_duplicate_flags(), proposals.get_point_count(), 0.0);
  return accept_or_reject(tile, proposals, log_corrections.data(), sweep.key);
}

}  // namespace jaunt
