// A square matrix with one row per line, as NumPy, pandas, R and spreadsheets save it.
#pragma once

#include <expected>
#include <string>

#include "formats/edge_list.hpp"

namespace jaunt {

struct DenseMatrix {
  EdgeList entries;  ///< The nonzero ones.
  /// The rows have three fields, of which the first two could be indices.
  bool may_be_coordinate_list = false;
};

struct DenseMatrixError {
  std::size_t line_number;
  std::string message;
  bool may_be_coordinate_list;  ///< The rows have at most three fields, or the header of an edge list.
};

/// Skips titles and comments. The matrix may have column names, row names, or both. Returns an error if the
/// rows do not form a square, and throws InputError if they do but a value is invalid.
std::expected<DenseMatrix, DenseMatrixError> read_dense_matrix(const TextFile& file);

}  // namespace jaunt
