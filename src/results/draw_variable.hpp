#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "jaunt/summary.hpp"
#include "storage/hdf5.hpp"

namespace jaunt {

/// Stored draws are reshaped into this many chains, since ArviZ's diagnostics are unreliable for many short
/// chains.
inline constexpr std::size_t kOutputChainCount = 4;

/// A dataset of draws in a result file, shaped (chain, draw) followed by the variable's own shape.
struct DrawVariable {
  std::string group_name;  ///< "posterior" or "sample_stats".
  std::string name;        ///< The name as the user specified it.
  std::string
      dataset_name;     ///< `name`, with the characters that are unsafe in HDF5 or netCDF escaped as %XX.
  int first_row = 0;    ///< Row index in the matrices of Draws::segments.
  hdf5::Shape shape{};  ///< Empty for a scalar. The elements are in consecutive rows, in row-major order.
  hdf5::ElementType type = hdf5::ElementType::float64;

  int get_row_count() const { return static_cast<int>(std::ranges::fold_left(shape, 1, std::multiplies())); }
  std::string get_dataset_path() const { return group_name + "/" + dataset_name; }
  std::string get_element_axis_name(std::size_t axis) const {
    return dataset_name + "_dim_" + std::to_string(axis);
  }

  /// Returns the hyperslabs of draws [first_index, first_index + draw_count), for concatenated chains of
  /// `chain_length` draws each.
  std::vector<hdf5::Hyperslab> compute_hyperslabs(std::size_t first_index, std::size_t draw_count,
                                                  std::size_t chain_length) const;
};

/// Returns one variable per row of the draws, except that name[0], name[1], ... form one vector variable. If
/// Summary::first_index is 1, so do name[1], name[2], ..., and name[1,1], name[1,2], ... form an array.
std::vector<DrawVariable> make_draw_variables(const Summary& summary);

}  // namespace jaunt
