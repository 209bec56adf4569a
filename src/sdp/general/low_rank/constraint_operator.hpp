#pragma once

#include <Eigen/Core>
#include <array>
#include <vector>

#include "sdp/general/low_rank/factor_kernels.hpp"
#include "sdp/general/svec_pattern.hpp"

namespace jaunt {

/// A small matrix that is identical on every rank, such as U' V.
using ReplicatedMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// A symmetric matrix: a sparse part, of which a rank stores its own rows, plus U diag(rank_one_weights) U'.
struct SlackMatrix {
  std::vector<double> elements;  ///< The local entries of the pattern, followed by the local diagonal.
  Eigen::VectorXd rank_one_weights;
};

/// The linear maps between Y = V V' and the matrices F_k of a program. The columns of U are the vectors of
/// its rank-one terms. The rows of V are distributed; values and coefficients (see ScaledProgram) are
/// replicated. No result depends on the rank or thread count. Functions that take a FactorMatrix are
/// collective.
class ConstraintOperator {
 public:
  ConstraintOperator(const SemidefiniteProgram& program, const SvecPattern& pattern,
                     const Communicator& communicator);

  const DistributedSparseMatrix& get_pattern() const { return pattern_; }
  Eigen::Index get_rank_one_count() const { return rank_one_weights_.size(); }
  /// Returns the maximum number of matrices F_k that share an entry.
  std::size_t get_max_overlap_count() const { return max_overlap_count_; }

  /// Returns sum_k coefficients[k] transform(F_k), where `transform` acts on each entry and rank-one weight.
  template <class Transform>
  SlackMatrix combine_matrices(const Eigen::VectorXd& coefficients, const Transform& transform) const {
    SlackMatrix sum{std::vector<double>(local_terms_.offsets.size() - 1), rank_one_weights_};
    const auto combine_elements = [&](std::size_t first_element, std::size_t end_element) {
      for (std::size_t element = first_element; element < end_element; ++element) {
        double value = 0;
        for (std::size_t t = local_terms_.offsets[element]; t < local_terms_.offsets[element + 1]; ++t)
          value += coefficients[local_terms_.indices[t]] * transform(local_terms_.values[t]);
        sum.elements[element] = value;
      }
    };
    pattern_.for_each_tile([&](RowRange tile) {
      const auto& row_offsets = pattern_.get_local_matrix().row_offsets;
      combine_elements(row_offsets[tile.begin], row_offsets[tile.end]);
      combine_elements(get_diagonal_index(tile.begin), get_diagonal_index(tile.end));
    });
    for (Eigen::Index f = 0; f < get_rank_one_count(); ++f)
      sum.rank_one_weights[f] = coefficients[rank_one_matrix_indices_[f]] * transform(rank_one_weights_[f]);
    return sum;
  }
  /// Returns the index in SlackMatrix::elements of a local diagonal entry.
  std::size_t get_diagonal_index(std::size_t row) const { return pattern_.get_local_entry_count() + row; }
  /// Returns the sum of each local row of the sparse part of `matrix`.
  std::vector<double> compute_row_sums(const SlackMatrix& matrix) const;
  /// Returns the local diagonal of U diag(weights) U'.
  std::vector<double> compute_rank_one_diagonal(const Eigen::VectorXd& weights) const;

  /// Returns U' diag(row_scales) x, or U' x if `row_scales` is null.
  ReplicatedMatrix project_matrix(const FactorMatrix& x, const double* row_scales = nullptr) const;

  /// Returns Tr(F_k v d') and Tr(F_k d d') for each k. The projections are U' v and U' d.
  std::array<Eigen::VectorXd, 2> compute_values(const FactorMatrix& v, const ReplicatedMatrix& v_projection,
                                                FactorMatrix& d, const ReplicatedMatrix& d_projection) const;

  /// output = matrix * x, where `projection` is U' x. Returns the sums of kernels::multiply_slack_rows.
  std::vector<double> multiply_matrix(const SlackMatrix& matrix, FactorMatrix& x,
                                      const ReplicatedMatrix& projection,
                                      const std::vector<double>& row_scales, FactorMatrix& output) const;

  /// d = beta d - diag(row_scales) (g + U correction). Returns d . d with the weights 1 / row_scales.
  double update_direction(FactorMatrix& d, double beta, const FactorMatrix& g,
                          const std::vector<double>& row_scales, const ReplicatedMatrix& correction) const;

  /// x += step * d. Returns x . x with the weights `row_scales`.
  double add_scaled_matrix(FactorMatrix& x, double step, const FactorMatrix& d,
                           const std::vector<double>& row_scales) const;

 private:
  // An entry of F_k, and the indices of (row, column) and (column, row) among the elements of all ranks.
  struct GlobalTerm {
    std::array<std::uint32_t, 2> elements;
    double value;  // Halved on the diagonal.
  };

  void index_entries(const SemidefiniteProgram& program, const SvecPattern& pattern);
  void index_rank_one_terms(const SemidefiniteProgram& program);

  DistributedSparseMatrix pattern_;
  SparseRows local_terms_;  // For each local element, the matrices that have an entry there.
  std::vector<GlobalTerm> global_terms_;
  std::vector<std::size_t> matrix_offsets_;  // The range of each F_k in global_terms_.
  std::size_t max_overlap_count_ = 0;
  SparseRows u_;
  Eigen::VectorXd rank_one_weights_;
  std::vector<std::int32_t> rank_one_matrix_indices_;
  mutable std::vector<double> local_products_;
};

}  // namespace jaunt
