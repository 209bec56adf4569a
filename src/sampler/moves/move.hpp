#pragma once

#include <atomic>
#include <memory>

#include "jaunt/settings.hpp"
#include "jaunt/summary.hpp"
#include "proposal/mixture/mixture_proposal.hpp"
#include "sampler/state/ensemble.hpp"

namespace jaunt {

class RunningEstimator;

/// The context of one sweep: its index, its random key, and the estimator that records its proposals.
struct Sweep {
  std::int64_t index = 0;
  RandomKey key;
  RunningEstimator* estimator = nullptr;  ///< Null if the sweep is not recorded.

  /// Returns a copy with an independent random stream, identified by `stream_label`.
  template <class Label>
  Sweep derive_substream(const Label& stream_label) const {
    return {index, key[stream_label], estimator};
  }
};

/// A Markov transition that leaves the product of the target density over all walkers invariant.
class Move {
 public:
  virtual ~Move() = default;

  /// Updates every walker once and returns the number of accepted proposals on this rank. On return, the
  /// walkers' mode indices and proposal densities are set. Collective.
  virtual std::int64_t run_sweep(Ensemble& ensemble, const Sweep& sweep) = 0;

  /// Returns whether the walkers are so strongly correlated that valid standard errors can only be computed
  /// from the time series of the ensemble mean.
  virtual bool couples_walkers() const { return false; }
  /// False while the move adapts its parameters, which is allowed only during burn-in.
  virtual bool is_tuned() const { return true; }
  /// Adds the move-specific fields to the summary. Collective.
  virtual void update_summary(Summary& /*summary*/) const {}
  virtual void serialize(Archive& /*archive*/) {}
};

/// A move that updates each tile independently, using the data that prepare_half() gathers from the
/// complementary half.
class TileMove : public Move {
 public:
  /// `target` and `mixture` must outlive the move.
  TileMove(const Target& target, const MixtureProposal& mixture)
      : target_(target), mixture_(mixture), mixture_weights_(mixture.compute_mixture_weights()) {}

  std::int64_t run_sweep(Ensemble& ensemble, const Sweep& sweep) override;

 protected:
  /// Called before each half is updated. May read only the complementary half. Collective.
  virtual void prepare_half(Ensemble& /*ensemble*/, int /*moving_half_index*/, const Sweep& /*sweep*/) {}
  /// Updates the walkers of `tile` and returns the number of accepted proposals. `proposals` is a scratch
  /// buffer with one column per walker.
  virtual std::int64_t move_tile(const Tile& tile, WalkerView proposals, const Sweep& sweep) const = 0;
  /// Called after both halves are updated, with the number of accepted proposals on this rank. Collective.
  virtual void finish_sweep(Ensemble& /*ensemble*/, std::int64_t /*accepted_count*/) {}

  const Target& target_;
  const MixtureProposal& mixture_;
  std::vector<double> mixture_weights_;
};

/// The Metropolis-Hastings test shared by all moves. Walker i accepts its proposal with probability min(1,
/// exp(proposed log density - current log density + log_corrections[i])). A null `log_corrections` means all
/// zeros. The caller must set the proposals' may_be_duplicate flags. Returns the number of accepted
/// proposals.
std::int64_t accept_or_reject(const Tile& tile, WalkerView proposals, const double* log_corrections,
                              const RandomKey& key);

/// Returns whether column i of `a` equals column k in the first a.row_count rows of `b`.
bool are_columns_equal(MatrixView<const double> a, std::size_t i, MatrixView<const double> b, std::size_t k);

/// Creates the move that `settings` selects. `acceptance_rate` is the teleport acceptance rate predicted by
/// warm-up.
std::unique_ptr<Move> make_move(const Settings& settings, const Target& target,
                                const MixtureProposal& mixture, double acceptance_rate);

/// Creates a teleport move on the mixture proposal, interleaved with local moves at a frequency determined by
/// `acceptance_rate`.
std::unique_ptr<Move> make_default_move(const Target& target, const MixtureProposal& mixture,
                                        double acceptance_rate);

}  // namespace jaunt
