#pragma once

#include "formats/edge_list.hpp"

namespace jaunt {

/// Returns whether one of the first lines of `file` is a Matrix Market banner.
bool has_matrix_market_banner(const TextFile& file);

/// The entries of a real square matrix, as stored.
struct MatrixMarketFile {
  EdgeList entries;
  bool is_symmetric = false;  ///< Each entry off the diagonal also stands for its transpose.
};

/// Reads the coordinate or the array format. `description` is the subject of error messages, as in "a graph".
MatrixMarketFile read_matrix_market(const TextFile& file, std::string_view description);

}  // namespace jaunt
