#pragma once

#include <cstdint>
#include <span>

#include "sampler/moves/move.hpp"

namespace jaunt {

/// A move that evaluates one proposal per walker. With a fast model, each tile is proposed, evaluated and
/// accepted while it is in the cache. With a slow model, the proposals of all tiles form one batch that is
/// balanced over all ranks and threads. The results are identical.
class SingleProposalMove : public TileMove {
 public:
  using TileMove::TileMove;

  std::int64_t run_sweep(Ensemble& ensemble, const Sweep& sweep) final;

 protected:
  /// Writes the proposals of the walkers of `tile` to `z`. May write the padding columns.
  virtual void propose_points(const Tile& tile, MatrixView<double> z, const Sweep& sweep) const = 0;
  /// Applies the Metropolis-Hastings test, and returns the number of accepted proposals. The target and
  /// mixture densities of `proposals` are set, and their may_be_duplicate flags are those of the walkers.
  virtual std::int64_t accept_proposals(const Tile& tile, WalkerView proposals, const Sweep& sweep) const = 0;
  /// If false, the proposals of both halves form one batch.
  virtual bool depends_on_complementary_half() const { return true; }

 private:
  std::int64_t run_sweep_by_tiles(Ensemble& ensemble, const Sweep& sweep);
  std::int64_t move_tile(const Tile& tile, WalkerView proposals, const Sweep& sweep) const final;
  std::int64_t finish_tile(const Tile& tile, WalkerView proposals, const Sweep& sweep) const;
  std::int64_t move_halves_in_one_batch(Ensemble& ensemble, std::span<const int> half_indices,
                                        std::size_t global_walker_count, const Sweep& sweep);
};

}  // namespace jaunt
