#pragma once

#include <span>
#include <vector>

#include "core/matrix_view.hpp"
#include "parallel/communicator.hpp"

namespace jaunt {

/// Returns the sum of each row of `terms` over the columns of all ranks. Terms are rounded to 2^-62 of the
/// row's maximum magnitude and added as integers, so the result is identical for any order or partition of up
/// to 2^31 terms. A row with a non-finite term sums to NaN. Collective.
std::vector<double> reduce_reproducibly(const Communicator& communicator, MatrixView<const double> terms);

double sum_reproducibly(const Communicator& communicator, std::span<const double> terms);

}  // namespace jaunt
