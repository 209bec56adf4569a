#include "sdp/general/interior_point/free_variables.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace jaunt {

FreeVariables::FreeVariables(const BlockProgram& program) {
  using Column = std::vector<std::pair<std::int32_t, double>>;
  std::multimap<Column, Eigen::Index> unpaired_variables;
  for (const auto& block : program.get_blocks()) {
    if (block.get_size() > 1) continue;
    Column column, opposite_column;
    for (const auto& matrix : block.matrices) {
      column.emplace_back(matrix.matrix_index, matrix.entries[0].value);
      opposite_column.emplace_back(matrix.matrix_index, -matrix.entries[0].value);
    }
    const auto index = static_cast<Eigen::Index>(block.offset);
    if (const auto partner = unpaired_variables.find(opposite_column); partner != unpaired_variables.end()) {
      pairs_.push_back({partner->second, index});
      unpaired_variables.erase(partner);
    } else {
      unpaired_variables.emplace(std::move(column), index);
    }
  }
}

void FreeVariables::recenter_pairs(BlockMatrix& x, BlockMatrix& z, double barrier) const {
  for (const auto& [first, second] : pairs_) {
    const double difference = x[first] - x[second];
    // The right-hand sides have unit norm.
    const double common_part = std::max({std::abs(difference), 1.0, std::sqrt(barrier)});
    x[first] = common_part + std::max(difference, 0.0);
    x[second] = common_part + std::max(-difference, 0.0);
    z[first] = barrier / x[first];
    z[second] = barrier / x[second];
  }
}

}  // namespace jaunt
