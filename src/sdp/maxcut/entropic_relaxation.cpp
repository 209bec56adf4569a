// Lindsey's noncommutative matrix scaling (arXiv:2303.12133).
#include <cmath>

#include "core/numbers.hpp"
#include "sdp/linalg/chebyshev.hpp"
#include "sdp/linalg/dense_products.hpp"
#include "sdp/linalg/matrix_kernels.hpp"
#include "sdp/maxcut/relaxation.hpp"

namespace jaunt {
namespace {

constexpr double kBetaGrowthFactor = 1.25;  // Multiplies beta in each iteration.

class EntropicRelaxation final : public Relaxation {
 public:
  EntropicRelaxation(const DistributedSparseMatrix& a, const CutObjective& objective, double beta,
                     const RandomKey& key)
      : a_(a),
        key_(key),
        is_beta_automatic_(beta == 0),
        row_norms_(a.compute_row_norms()),
        diagonal_(a.get_abs_row_sums()) {
    const double total_abs_weight = sum_reproducibly(a.get_communicator(), a.get_abs_row_sums());
    const double mean_abs_weight = total_abs_weight / static_cast<double>(a.get_global_entry_count());
    // Entropic regularization lowers the objective by about 1 / beta per row.
    const double gap_tolerance =
        objective.get_gap_tolerance(std::abs(objective.constant) + total_abs_weight / 8);
    final_beta_ = is_beta_automatic_ ? std::min(static_cast<double>(a.get_global_row_count()) / gap_tolerance,
                                                1e4 / mean_abs_weight)
                                     : beta / mean_abs_weight;
    // With the initial diagonal, A + diag(d) is semidefinite, and at the initial beta no entry of X is small.
    const double max_diagonal = diagonal_.empty() ? 0 : *std::max_element(diagonal_.begin(), diagonal_.end());
    beta_ = std::min(final_beta_, 1 / a.get_communicator().all_reduce_max(max_diagonal));
    clear_window();
  }

  // By the Golden-Thompson inequality, each update preserves Tr X <= n, as compute_gibbs_sketch requires.
  IterationResult run_iteration() override {
    const double previous_beta = std::exchange(beta_, std::min(final_beta_, kBetaGrowthFactor * beta_));
    if (final_beta_iteration_count_ == 0) clear_window();
    sketch_ = compute_gibbs_sketch(a_, diagonal_, beta_, previous_beta, key_[iteration_count_++]);
    std::vector<double> squared_norms(a_.get_local_row_count());
    a_.for_each_range(sketch_, [&](RowRange range) {
      kernels::add_products(a_.get_local_matrix(), range, sketch_, product_sums_.data(),
                            squared_norms.data());
    });
    for (std::size_t i = 0; i < squared_norms.size(); ++i) {
      diagonal_[i] += compute_diagonal_step(i, std::log(std::max(squared_norms[i] / kLanes, 1e-6)) / beta_);
      squared_norm_sums_[i] += squared_norms[i];
      diagonal_sums_[i] += diagonal_[i];
    }
    ++window_length_;
    if (beta_ == final_beta_) ++final_beta_iteration_count_;
    if (final_beta_iteration_count_ == 0) return {.inner_product = compute_feasible_inner_product()};
    return {.has_candidate = window_length_ >= 4 && 3 * window_length_ >= final_beta_iteration_count_};
  }

  // Averages over the window, which covers the last third of the iterations.
  Candidate compute_candidate() override {
    Candidate result{compute_feasible_inner_product(), std::move(diagonal_sums_),
                     std::vector<double>(a_.get_local_row_count(), 1.0)};
    for (double& value : result.diagonal)
      value /= static_cast<double>(std::max<std::int64_t>(window_length_, 1));
    if (is_beta_automatic_ && final_beta_iteration_count_ > 40) final_beta_ *= kBetaGrowthFactor;
    clear_window();
    return result;
  }

  RowMajorMatrix<float> draw_projections(const RandomKey& key) const override {
    return sketch_.get_column_count() > 0 ? scale_matrix(a_, sketch_, 1)
                                          : a_.draw_normal_matrix<float>(kLanes, key);
  }

  void serialize(Archive& archive) override {
    a_.serialize_row_values(archive, "diagonal", diagonal_);
    a_.serialize_row_values(archive, "diagonals", diagonal_sums_);
    a_.serialize_row_values(archive, "squares", squared_norm_sums_);
    a_.serialize_entry_values(archive, "products", product_sums_);
    a_.serialize_matrix(archive, "sketch", sketch_);

    archive("beta", beta_);
    archive("final_beta", final_beta_);
    archive("iterations", iteration_count_);
    archive("settled", final_beta_iteration_count_);
    archive("window", window_length_);
  }

 private:
  // Returns <A, X> for the feasible X that is the sum of Y Y' over the window, scaled to a unit diagonal.
  double compute_feasible_inner_product() const {
    RowMajorMatrix<double> scales = a_.make_dense_matrix<double>(1);
    for (std::size_t i = 0; i < squared_norm_sums_.size(); ++i)
      *scales[i] = squared_norm_sums_[i] > 0 ? 1 / std::sqrt(squared_norm_sums_[i]) : 0;
    const CsrMatrix& local_matrix = a_.get_local_matrix();
    const auto sums = a_.reduce_ranges(scales, [&](RowRange range) {
      double inner_product = 0, total_abs_weight = 0;
      for (std::size_t i = range.begin; i < range.end; ++i) {
        for (auto e = local_matrix.row_offsets[i]; e < local_matrix.row_offsets[i + 1]; ++e) {
          inner_product += local_matrix.weights[e] * product_sums_[e] * *scales[i] *
                           *scales[local_matrix.column_indices[e]];
        }
        total_abs_weight += a_.get_abs_row_sums()[i];
      }
      return std::array{inner_product, total_abs_weight};
    });
    return sums[0] + 0x1p-20 * sums[1];  // Allows for the single-precision rounding error of the products.
  }

  // Component i of any eigenvector with a small eigenvalue has a square of at most |a_i|^2 / d_i^2. So d_i of
  // a high-degree vertex needs a proportionally larger step, and would take thousands of iterations with
  // `scaling_step` alone.
  double compute_diagonal_step(std::size_t i, double scaling_step) const {
    const double gain = 0.75 * square(diagonal_[i] / row_norms_[i]),
                 max_correction = 0.05 * std::abs(diagonal_[i]);
    return scaling_step +
           (gain > 1 ? std::clamp((gain - 1) * scaling_step, -max_correction, max_correction) : 0);
  }

  void clear_window() {
    diagonal_sums_.assign(a_.get_local_row_count(), 0);
    squared_norm_sums_.assign(a_.get_local_row_count(), 0);
    product_sums_.assign(a_.get_local_entry_count(), 0);
    window_length_ = 0;
  }

  const DistributedSparseMatrix& a_;
  RandomKey key_;
  bool is_beta_automatic_;
  std::vector<double> row_norms_;
  std::vector<double> diagonal_;
  std::vector<double> diagonal_sums_, squared_norm_sums_,
      product_sums_;  // Sums over the window: of d, and of Y Y' on the diagonal and on the sparsity pattern
                      // of A.
  RowMajorMatrix<float> sketch_;
  double beta_ = 0, final_beta_ = 0;
  std::int64_t iteration_count_ = 0, final_beta_iteration_count_ = 0,
               window_length_ = 0;  // The window holds the iterations that are averaged.
};

}  // namespace

std::unique_ptr<Relaxation> make_entropic_relaxation(const DistributedSparseMatrix& a,
                                                     const CutObjective& objective, double beta,
                                                     const RandomKey& key) {
  return std::make_unique<EntropicRelaxation>(a, objective, beta, key);
}

}  // namespace jaunt
