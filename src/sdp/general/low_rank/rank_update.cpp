#include "sdp/general/low_rank/rank_update.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <span>

#include "sdp/linalg/dense_kernels.hpp"

namespace jaunt {
namespace {

template <class Matrix>
auto view_factor_rows(Matrix& matrix, RowRange range) {
  const std::size_t column_count = matrix.get_column_count();
  return MatrixView{matrix[range.begin], static_cast<int>(range.end - range.begin), column_count,
                    column_count};
}

Eigen::MatrixXd compute_factor_gram_matrix(const DistributedSparseMatrix& pattern, const FactorMatrix& v) {
  const std::size_t size = v.get_column_count();
  RowMajorMatrix<double> partial_sums(pattern.get_tile_count(), size * size);
  pattern.for_each_tile([&](RowRange tile) {
    add_dense_product(1, view_factor_rows(v, tile), Transposition::transposed, view_factor_rows(v, tile),
                      {partial_sums[pattern.get_tile_index(tile)], static_cast<int>(size), size, size});
  });
  const auto index_size = static_cast<Eigen::Index>(size);
  return Eigen::MatrixXd::Map(pattern.sum_tiles(partial_sums).data(), index_size, index_size);
}

}  // namespace

RankUpdate plan_rank_update(const DistributedSparseMatrix& pattern, const FactorMatrix& v,
                            const FactorMatrix& negative_direction, double significance_threshold,
                            std::size_t max_column_count, const RandomKey& key) {
  constexpr double kRelativeNoise = 1e-2;
  const std::size_t old_count = v.get_column_count();
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> eigensolver(compute_factor_gram_matrix(pattern, v));
  const Eigen::VectorXd& eigenvalues = eigensolver.eigenvalues();
  const auto significant_count =
      static_cast<std::size_t>((eigenvalues.array() > significance_threshold * eigenvalues.mean()).count());
  const std::size_t new_count =
      significant_count + old_count / 16 < old_count
          ? old_count
          : std::clamp(pad_column_count(old_count * 3 / 2), old_count, std::max(old_count, max_column_count));
  // The row-major rotation, with the principal axes in decreasing order.
  const Eigen::MatrixXd rotation = eigensolver.eigenvectors().transpose().colwise().reverse();
  const double noise = kRelativeNoise * std::sqrt(std::max(eigenvalues[0], 0.0) /
                                                  static_cast<double>(pattern.get_global_row_count()));
  const std::size_t direction_count =
      std::clamp<std::size_t>(new_count - significant_count, 1, negative_direction.get_column_count());
  RankUpdate update{pattern.draw_normal_matrix<double>(new_count, key),
                    pattern.make_dense_matrix<double>(new_count)};
  pattern.for_each_tile([&](RowRange tile) {
    for (std::size_t i = tile.begin; i < tile.end; ++i) {
      std::fill_n(update.factor[i], old_count, 0);
      for (double& value : std::span(update.factor[i], new_count).subspan(old_count)) value *= noise;
      std::copy_n(negative_direction[i], direction_count, update.direction[i] + new_count - direction_count);
    }
    add_dense_product(1, view_factor_rows(v, tile), Transposition::none,
                      {rotation.data(), static_cast<int>(old_count), old_count, old_count},
                      view_factor_rows(update.factor, tile).slice_columns(0, old_count));
  });
  return update;
}

}  // namespace jaunt
