// The row order in a checkpoint. A resumed run arranges its matrix in the order of its checkpoint, so it
// continues exactly as the run that wrote it would have.
#pragma once

#include "core/archive.hpp"
#include "sdp/linalg/distributed_sparse_matrix.hpp"

namespace jaunt {

/// Collective.
void save_row_order(Archive& archive, const DistributedSparseMatrix& a);

/// Returns the stored order on the root rank. Formats 1 and 2 store none, and imply BreadthFirstOrder.
/// Collective.
RowOrderSource load_row_order(Archive& archive, const Communicator& communicator);

/// Saves or loads `values`, which the rank with `is_owner` holds in full and the others do not hold.
/// Collective.
template <class T>
void serialize_owned_values(Archive& archive, const std::string& name, std::vector<T>& values,
                            std::size_t total_count, bool is_owner) {
  const std::size_t local_count = is_owner ? total_count : 0;
  values.resize(local_count);
  if (total_count > 0)
    archive.serialize_distributed(name, MatrixView<T>{values.data(), 1, local_count, local_count}, 0,
                                  total_count);
}

}  // namespace jaunt
