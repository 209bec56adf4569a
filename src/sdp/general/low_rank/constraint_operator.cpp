#include "sdp/general/low_rank/constraint_operator.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "core/numbers.hpp"
#include "parallel/threads.hpp"

namespace jaunt {
namespace {

DistributedSparseMatrix distribute_pattern(std::size_t row_count, const SvecPattern& pattern,
                                           const Communicator& communicator) {
  const Graph graph = make_pattern_graph(row_count, pattern.off_diagonal_indices);
  return {graph, order_rows(graph, std::vector<bool>(row_count, true), false), communicator};
}

// for_each_element(callback) must call callback(key, index, value). Returns one row for each of `row_keys`,
// with the elements that have that key, in their order.
SparseRows group_elements(std::size_t key_count, std::span<const std::int32_t> row_keys,
                          const auto& for_each_element) {
  std::vector<std::size_t> offsets(key_count + 2);
  for_each_element([&](std::int32_t key, std::int32_t /*index*/, double /*value*/) { ++offsets[key + 2]; });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  std::vector<std::pair<std::int32_t, double>> elements(offsets.back());
  for_each_element([&](std::int32_t key, std::int32_t index, double value) {
    elements[offsets[key + 1]++] = {index, value};
  });
  SparseRows rows;
  for (const std::int32_t key : row_keys) {
    for (std::size_t e = offsets[key]; e < offsets[key + 1]; ++e)
      rows.add_element(elements[e].first, elements[e].second);
    rows.finish_row();
  }
  return rows;
}

std::span<const std::int32_t> get_local_vertices(const DistributedSparseMatrix& a) {
  return std::span(a.get_row_vertices()).subspan(a.get_first_row(), a.get_local_row_count());
}

double sum_over_tiles(const DistributedSparseMatrix& a, const auto& compute_term) {
  std::vector<double> terms(a.get_tile_count());
  a.for_each_tile([&](RowRange tile) { terms[a.get_tile_index(tile)] = compute_term(tile); });
  return sum_reproducibly(a.get_communicator(), terms);
}

}  // namespace

ConstraintOperator::ConstraintOperator(const SemidefiniteProgram& program, const SvecPattern& pattern,
                                       const Communicator& communicator)
    : pattern_(distribute_pattern(program.row_count, pattern, communicator)) {
  index_entries(program, pattern);
  index_rank_one_terms(program);
}

void ConstraintOperator::index_entries(const SemidefiniteProgram& program, const SvecPattern& pattern) {
  const std::size_t svec_size = program.row_count + pattern.off_diagonal_indices.size();
  const auto& weights = pattern_.get_local_matrix().weights;
  std::vector<std::int32_t> svec_indices(weights.begin(), weights.end());
  svec_indices.append_range(get_local_vertices(pattern_));
  local_products_.resize(2 * svec_indices.size());
  local_terms_ = group_elements(svec_size, svec_indices, [&](const auto& callback) {
    for (std::size_t e = 0; e < program.entries.size(); ++e)
      callback(pattern.svec_indices[e], program.entries[e].matrix_index, program.entries[e].value);
  });
  for (std::size_t element = 0; element < svec_indices.size(); ++element) {
    max_overlap_count_ =
        std::max(max_overlap_count_, local_terms_.offsets[element + 1] - local_terms_.offsets[element]);
  }
  const Communicator& communicator = pattern_.get_communicator();
  max_overlap_count_ =
      static_cast<std::size_t>(communicator.all_reduce_max(static_cast<double>(max_overlap_count_)));

  svec_indices = communicator.all_gather(svec_indices);
  std::vector<std::array<std::uint32_t, 2>> element_pairs(svec_size);
  for (std::uint32_t element = 0; element < svec_indices.size(); ++element)
    element_pairs[svec_indices[element]][0] = element;
  for (auto element = static_cast<std::uint32_t>(svec_indices.size()); element-- > 0;)
    element_pairs[svec_indices[element]][1] = element;
  matrix_offsets_.resize(program.right_hand_sides.size() + 2);
  global_terms_.reserve(program.entries.size());
  for (std::size_t e = 0; e < program.entries.size(); ++e) {
    const auto& [matrix_index, row, column, value] = program.entries[e];
    global_terms_.push_back({element_pairs[pattern.svec_indices[e]], row == column ? value / 2 : value});
    ++matrix_offsets_[matrix_index + 1];
  }
  std::partial_sum(matrix_offsets_.begin(), matrix_offsets_.end(), matrix_offsets_.begin());
}

void ConstraintOperator::index_rank_one_terms(const SemidefiniteProgram& program) {
  const auto& terms = program.rank_one_terms;
  rank_one_weights_.resize(std::ssize(terms));
  for (Eigen::Index f = 0; f < get_rank_one_count(); ++f) {
    rank_one_weights_[f] = terms[f].weight;
    rank_one_matrix_indices_.push_back(terms[f].matrix_index);
  }
  u_ = group_elements(program.row_count, get_local_vertices(pattern_), [&](const auto& callback) {
    for (std::int32_t f = 0; f < std::ssize(terms); ++f) {
      for (std::size_t i = 0; i < terms[f].rows.size(); ++i)
        callback(terms[f].rows[i], f, terms[f].values[i]);
    }
  });
}

std::vector<double> ConstraintOperator::compute_row_sums(const SlackMatrix& matrix) const {
  const auto& row_offsets = pattern_.get_local_matrix().row_offsets;
  std::vector<double> sums(pattern_.get_local_row_count());
  for (std::size_t i = 0; i < sums.size(); ++i) {
    sums[i] =
        std::accumulate(matrix.elements.begin() + row_offsets[i],
                        matrix.elements.begin() + row_offsets[i + 1], matrix.elements[get_diagonal_index(i)]);
  }
  return sums;
}

std::vector<double> ConstraintOperator::compute_rank_one_diagonal(const Eigen::VectorXd& weights) const {
  std::vector<double> diagonal(pattern_.get_local_row_count());
  for (std::size_t i = 0; i < diagonal.size(); ++i) {
    for (std::size_t e = u_.offsets[i]; e < u_.offsets[i + 1]; ++e)
      diagonal[i] += weights[u_.indices[e]] * square(u_.values[e]);
  }
  return diagonal;
}

ReplicatedMatrix ConstraintOperator::project_matrix(const FactorMatrix& x, const double* row_scales) const {
  ReplicatedMatrix projection(get_rank_one_count(), x.get_column_count());
  if (projection.size() == 0) return projection;
  RowMajorMatrix<double> partial_sums(pattern_.get_tile_count(), projection.size());
  pattern_.for_each_tile([&](RowRange tile) {
    kernels::add_projections(u_, tile, x, row_scales, partial_sums[pattern_.get_tile_index(tile)]);
  });
  std::ranges::copy(pattern_.sum_tiles(partial_sums), projection.data());
  return projection;
}

std::array<Eigen::VectorXd, 2> ConstraintOperator::compute_values(
    const FactorMatrix& v, const ReplicatedMatrix& v_projection, FactorMatrix& d,
    const ReplicatedMatrix& d_projection) const {
  constexpr std::size_t kChunkMatrixCount = 16384;
  pattern_.for_each_range(d, [&](RowRange range) {
    kernels::compute_entry_products(pattern_.get_local_matrix(), range, v, d, local_products_.data(),
                                    local_products_.data() + 2 * get_diagonal_index(0));
  });
  const std::vector<double> products = pattern_.get_communicator().all_gather(local_products_);
  const std::size_t matrix_count = matrix_offsets_.size() - 1;
  std::array<Eigen::VectorXd, 2> values{Eigen::VectorXd(matrix_count), Eigen::VectorXd(matrix_count)};
  parallel_for_chunks(matrix_count, kChunkMatrixCount, [&](std::size_t first_matrix, std::size_t count) {
    const auto get_pair = [&](std::size_t element) { return Eigen::Vector2d::Map(&products[2 * element]); };
    for (std::size_t k = first_matrix; k < first_matrix + count; ++k) {
      Eigen::Vector2d sums = Eigen::Vector2d::Zero();
      for (std::size_t t = matrix_offsets_[k]; t < matrix_offsets_[k + 1]; ++t) {
        const auto& [elements, value] = global_terms_[t];
        sums += value * (get_pair(elements[0]) + get_pair(elements[1]));
      }
      values[0].data()[k] = sums[0];
      values[1].data()[k] = sums[1];
    }
  });
  for (Eigen::Index f = 0; f < get_rank_one_count(); ++f) {
    values[0][rank_one_matrix_indices_[f]] +=
        rank_one_weights_[f] * v_projection.row(f).dot(d_projection.row(f));
    values[1][rank_one_matrix_indices_[f]] += rank_one_weights_[f] * d_projection.row(f).squaredNorm();
  }
  return values;
}

std::vector<double> ConstraintOperator::multiply_matrix(const SlackMatrix& matrix, FactorMatrix& x,
                                                        const ReplicatedMatrix& projection,
                                                        const std::vector<double>& row_scales,
                                                        FactorMatrix& output) const {
  const ReplicatedMatrix coefficients = matrix.rank_one_weights.asDiagonal() * projection;
  const kernels::SlackProduct product{
      matrix.elements.data(),    matrix.elements.data() + get_diagonal_index(0),
      {u_, coefficients.data()}, x,
      row_scales.data(),         output};
  return pattern_.reduce_ranges(x, [&](RowRange range) {
    return kernels::multiply_slack_rows(pattern_.get_local_matrix(), range, product);
  });
}

double ConstraintOperator::update_direction(FactorMatrix& d, double beta, const FactorMatrix& g,
                                            const std::vector<double>& row_scales,
                                            const ReplicatedMatrix& correction) const {
  return sum_over_tiles(pattern_, [&](RowRange tile) {
    return kernels::update_search_direction(tile, d, beta, g, row_scales.data(), {u_, correction.data()});
  });
}

double ConstraintOperator::add_scaled_matrix(FactorMatrix& x, double step, const FactorMatrix& d,
                                             const std::vector<double>& row_scales) const {
  return sum_over_tiles(
      pattern_, [&](RowRange tile) { return kernels::add_scaled_rows(tile, x, step, d, row_scales.data()); });
}

}  // namespace jaunt
