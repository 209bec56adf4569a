// Constructs the move that the settings select.

#include "sampler/moves/axis_step.hpp"
#include "sampler/moves/hmc.hpp"
#include "sampler/moves/mala.hpp"
#include "sampler/moves/pairwise_teleport.hpp"
#include "sampler/moves/random_walk.hpp"
#include "sampler/moves/serial_teleport.hpp"
#include "sampler/moves/stream_labels.hpp"
#include "sampler/moves/stretch.hpp"
#include "sampler/moves/teleport.hpp"

namespace jaunt {
namespace {

// Runs a primary move, then a local move on a fixed schedule. A schedule that depended on rejections would be
// biased.
class InterleavedMove final : public Move {
 public:
  InterleavedMove(std::unique_ptr<Move> primary_move, std::unique_ptr<Move> local_move,
                  double local_moves_per_sweep)
      : primary_move_(std::move(primary_move)),
        local_move_(std::move(local_move)),
        local_moves_per_sweep_(local_moves_per_sweep) {}

  std::int64_t run_sweep(Ensemble& ensemble, const Sweep& sweep) override {
    const std::int64_t accepted_count =
        primary_move_->run_sweep(ensemble, sweep.derive_substream(kPrimaryMoveStream));
    const auto count_scheduled_moves = [&](std::int64_t sweep_count) {
      return static_cast<std::int64_t>(local_moves_per_sweep_ * static_cast<double>(sweep_count));
    };
    for (std::int64_t k = count_scheduled_moves(sweep.index); k < count_scheduled_moves(sweep.index + 1); ++k)
      local_move_->run_sweep(ensemble, sweep.derive_substream(k));
    return accepted_count;
  }

  bool couples_walkers() const override { return primary_move_->couples_walkers(); }
  void update_summary(Summary& summary) const override { primary_move_->update_summary(summary); }
  bool is_tuned() const override { return primary_move_->is_tuned() && local_move_->is_tuned(); }
  void serialize(Archive& archive) override {
    archive("leading", *primary_move_);
    archive("local", *local_move_);
  }

 private:
  std::unique_ptr<Move> primary_move_, local_move_;
  double local_moves_per_sweep_;
};

double choose_local_move_frequency(double acceptance_rate) {
  return acceptance_rate > 0.6    ? 1.0 / 32
         : acceptance_rate > 0.3  ? 1.0 / 8
         : acceptance_rate > 0.1  ? 0.5
         : acceptance_rate > 0.02 ? 2
                                  : 8;
}

// Interleaves local moves with `teleport`. Above 4 dimensions, one HMC trajectory replaces many random-walk
// steps.
std::unique_ptr<Move> add_local_moves(std::unique_ptr<Move> teleport, const Target& target,
                                      const MixtureProposal& mixture, double local_moves_per_sweep) {
  const EvaluationContext& context = target.context;
  if (local_moves_per_sweep >= 1 && context.get_space().get_dimension() > 4 &&
      context.model.likelihood->has_gradient())
    return std::make_unique<InterleavedMove>(std::move(teleport), std::make_unique<Hmc>(target, mixture), 1);
  return std::make_unique<InterleavedMove>(std::move(teleport), std::make_unique<RandomWalk>(target, mixture),
                                           local_moves_per_sweep);
}

}  // namespace

std::unique_ptr<Move> make_default_move(const Target& target, const MixtureProposal& mixture,
                                        double acceptance_rate) {
  return add_local_moves(std::make_unique<Teleport>(target, mixture), target, mixture,
                         choose_local_move_frequency(acceptance_rate));
}

std::unique_ptr<Move> make_move(const Settings& settings, const Target& target,
                                const MixtureProposal& mixture, double acceptance_rate) {
  const bool has_fixed_covariance = !settings.proposal_covariance.empty();
  if (settings.move == "random-walk") {
    auto random_walk = std::make_unique<RandomWalk>(target, mixture, has_fixed_covariance);
    if (has_fixed_covariance) return random_walk;
    return std::make_unique<InterleavedMove>(std::move(random_walk),
                                             std::make_unique<AxisStep>(target, mixture), 1.0 / 3);
  }
  if (settings.move == "stretch") return std::make_unique<Stretch>(target, mixture);
  if (settings.move == "mala") return std::make_unique<Mala>(target, mixture);
  if (settings.move == "hmc") return std::make_unique<Hmc>(target, mixture);

  const CoordinateSubset subset(target.context.get_space(), mixture, settings.teleported);
  const int remaining_dimension = target.context.get_space().get_dimension() - subset.size();
  const double local_moves_per_sweep = subset.is_full_space ? choose_local_move_frequency(acceptance_rate)
                                                            : std::min(1 + remaining_dimension / 4, 8);
  if (settings.move == "serial-teleport") {
    auto serial_teleport = std::make_unique<SerialTeleport>(target, mixture, subset, has_fixed_covariance);
    if (subset.is_full_space) return serial_teleport;
    if (!has_fixed_covariance)
      return add_local_moves(std::move(serial_teleport), target, mixture, local_moves_per_sweep);
    return std::make_unique<InterleavedMove>(std::move(serial_teleport),
                                             std::make_unique<RandomWalk>(target, mixture, true), 1);
  }
  if (settings.kernel == "pairwise")
    return add_local_moves(std::make_unique<PairwiseTeleport>(target, mixture, subset), target, mixture,
                           local_moves_per_sweep);
  if (subset.is_full_space) return make_default_move(target, mixture, acceptance_rate);
  return add_local_moves(std::make_unique<SubsetTeleport>(target, mixture, subset), target, mixture,
                         local_moves_per_sweep);
}

}  // namespace jaunt
