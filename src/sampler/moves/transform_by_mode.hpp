#pragma once

#include "core/label_partition.hpp"
#include "proposal/mixture/mixture_proposal.hpp"

namespace jaunt {

/// Applies `transform` to each column i of `input`, using the Gaussian of mode `mode_indices[i]`, and writes
/// the result to `output`.
template <class Scalar>
void transform_by_mode(const MixtureProposal& mixture, const double* mode_indices,
                       void (Gaussian::*transform)(MatrixView<const double>, MatrixView<double>) const,
                       MatrixView<Scalar> input, MatrixView<double> output) {
  thread_local LabelPartition mode_partition;
  thread_local PaddedMatrix<double> points;
  mode_partition.partition_columns<double>({mode_indices, input.column_count}, mixture.get_mode_count());
  for (std::size_t k = 0; k < mixture.get_mode_count(); ++k) {
    if (mode_partition.get_columns(k).empty()) continue;
    gather_columns(input, mode_partition.get_columns(k), points);
    (mixture.modes[k].gaussian.*transform)(points, points);
    scatter_columns(points.get_view(), mode_partition.get_columns(k), output);
  }
}

}  // namespace jaunt
