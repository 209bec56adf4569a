#pragma once

#include "sdp/general/low_rank/factor_kernels.hpp"

namespace jaunt {

struct RankUpdate {
  FactorMatrix factor;  ///< Has the same V V' as before, apart from small random entries in any new columns.
  FactorMatrix
      direction;  ///< The direction of negative curvature, in columns of `factor` that are nearly zero.
};

/// Prepares the escape of V from a saddle point or a spurious minimum. Rotates V to its principal axes. If
/// almost all its squared singular values exceed `significance_threshold` times their mean, adds half as many
/// columns again, up to `max_column_count`. Collective.
RankUpdate plan_rank_update(const DistributedSparseMatrix& pattern, const FactorMatrix& v,
                            const FactorMatrix& negative_direction, double significance_threshold,
                            std::size_t max_column_count, const RandomKey& key);

}  // namespace jaunt
