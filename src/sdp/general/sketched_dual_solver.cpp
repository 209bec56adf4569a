#include <numbers>

#include "core/numbers.hpp"
#include "sdp/common/bound_search.hpp"
#include "sdp/general/dual_solver.hpp"
#include "sdp/general/svec_pattern.hpp"
#include "sdp/linalg/chebyshev.hpp"
#include "sdp/linalg/matrix_kernels.hpp"

namespace jaunt {
namespace {

constexpr double kMaxBetaRatio = 1.025;  // Maximum factor by which beta changes in one iteration.
constexpr double kAdamStepSize = 1.5;    // Approximate maximum change of beta H in one iteration.
constexpr double kAdamMomentum = 0.8;

using Eigen::VectorXd;

// Returns a matrix with the sparsity pattern of `form`, in which the weight of each entry is its svec index.
DistributedSparseMatrix make_sparsity_pattern(const UnitTraceForm& form, const Communicator& communicator) {
  const Graph graph = make_pattern_graph(form.row_count, form.off_diagonal_indices);
  return {graph, order_rows(graph, std::vector<bool>(form.row_count, true), true), communicator};
}

// The multipliers and svec vectors are replicated on every rank. The matrix exponential, which dominates the
// cost, is distributed.
class SketchedDualSolver final : public DualSolver {
 public:
  SketchedDualSolver(const UnitTraceForm& form, const DualOptions& options, const RandomKey& key,
                     const Communicator& communicator)
      : form_(form),
        options_(options),
        key_(key),
        a_(make_sparsity_pattern(form, communicator)),
        bound_search_(a_, key["certificate"]),
        local_svec_indices_(a_.get_local_matrix().weights.begin(), a_.get_local_matrix().weights.end()),
        global_svec_indices_(communicator.all_gather(local_svec_indices_)),
        y_(VectorXd::Zero(form.right_hand_sides.size())),
        momentum_(y_),
        variance_(y_) {
    // hamiltonian_sensitivity_ approximates the first-order change of H when every multiplier changes by +1
    // or -1.
    const VectorXd squared_norms = form.constraints.cwiseAbs2() * VectorXd::Ones(y_.size());
    VectorXd row_squared_norms = squared_norms.head(form.row_count);
    Eigen::Index svec_index = form.row_count;
    for (const auto& [row, column] : form.off_diagonal_indices) {
      row_squared_norms[row] += squared_norms[svec_index] / 2;
      row_squared_norms[column] += squared_norms[svec_index++] / 2;
    }
    hamiltonian_sensitivity_ = std::sqrt(row_squared_norms.maxCoeff());
    clear_window();
  }

  std::optional<Estimate> step() override {
    if (!bound_search_.is_running()) {
      run_iteration();
      if ((window_length_ >= 50 && 3 * window_length_ >= iteration_count_) ||
          iteration_count_ >= options_.max_iterations)
        start_bound_search();
      return std::nullopt;
    }
    bound_search_.step();
    if (bound_search_.is_running()) return std::nullopt;
    const VectorXd y = y_sum_ / window_length_, x = x_sum_ / x_sum_.head(form_.row_count).sum();
    const Estimate estimate{form_.compute_metrics(x, y),
                            bound_search_.get_upper_bound() + form_.compute_roundoff_bound(y),
                            x[form_.row_count - 1]};
    const double regularization_gap =
        estimate.upper_bound - estimate.metrics.objective + estimate.metrics.infeasibility_correction;
    if (beta_ >= compute_target_beta() &&
        regularization_gap > 0.7 * options_.target_gap * form_.compute_gap_scale(mean_objective_))
      beta_multiplier_ *= 1.5;
    clear_window();
    return estimate;
  }

  std::int64_t get_iteration_count() const override { return iteration_count_; }

  void serialize(Archive& archive) override {
    archive("multipliers", y_);
    archive("momentum", momentum_);
    archive("variance", variance_);
    archive("multiplier_sum", y_sum_);
    archive("matrix_sum", x_sum_);
    archive("beta", beta_);
    archive("sharpness", beta_multiplier_);
    archive("shift", shift_);
    archive("objective", mean_objective_);
    archive("iterations", iteration_count_);
    archive("window", window_length_);
    archive("search", bound_search_);
    if (archive.is_loading() && bound_search_.is_running()) load_matrix(y_sum_ / window_length_, 0);
  }

 private:
  // Sets the weights of a_ and returns the diagonal d such that A + diag(d) = shift - H(y).
  std::vector<double> load_matrix(const VectorXd& y, double shift) {
    const VectorXd h = form_.compute_hamiltonian(y);
    HugePageVector<double> weights(a_.get_local_entry_count());
    std::vector<double> diagonal(a_.get_local_row_count());
    for (std::size_t e = 0; e < weights.size(); ++e)
      weights[e] = -h[local_svec_indices_[e]] / std::numbers::sqrt2;
    for (std::size_t i = 0; i < diagonal.size(); ++i)
      diagonal[i] = shift - h[a_.get_row_vertices()[a_.get_first_row() + i]];
    a_.set_weights(std::move(weights));
    return diagonal;
  }

  // Returns a stochastic estimate of exp(beta (H - shift)) / n, in svec form.
  VectorXd sample_matrix(double previous_beta) {
    RowMajorMatrix<float> sketch =
        compute_gibbs_sketch(a_, load_matrix(y_, shift_), beta_, previous_beta, key_[iteration_count_]);
    std::vector<double> products(a_.get_local_entry_count()), squared_norms(a_.get_local_row_count());
    a_.for_each_range(sketch, [&](RowRange range) {
      kernels::add_products(a_.get_local_matrix(), range, sketch, products.data(), squared_norms.data());
    });
    products = a_.get_communicator().all_gather(products);
    squared_norms = a_.gather_by_vertex(squared_norms);
    VectorXd x(form_.cost.size());
    std::copy(squared_norms.begin(), squared_norms.end(), x.data());
    for (std::size_t e = 0; e < products.size(); ++e)
      x[global_svec_indices_[e]] = std::numbers::sqrt2 * products[e];
    return x / static_cast<double>(kLanes * form_.row_count);
  }

  double compute_target_beta() const {
    return options_.final_beta > 0
               ? options_.final_beta
               : beta_multiplier_ / (options_.target_gap * form_.compute_gap_scale(mean_objective_));
  }

  void run_iteration() {
    const double previous_beta =
        std::exchange(beta_, std::clamp(compute_target_beta(), beta_ / kMaxBetaRatio, beta_ * kMaxBetaRatio));
    VectorXd x = sample_matrix(std::min(beta_, previous_beta));
    const double trace = x.head(form_.row_count).sum();
    shift_ += std::log(trace) / beta_;
    x /= trace;
    mean_objective_ += 0.1 * (form_.cost.dot(x) - mean_objective_);
    y_sum_ += y_;
    x_sum_ += x;
    ++window_length_;

    const VectorXd residual = form_.compute_residual(x);
    const auto t = static_cast<double>(++iteration_count_);
    momentum_ += (1 - kAdamMomentum) * (residual - momentum_);
    variance_ += std::max(0.02, 1 / t) * (residual.cwiseAbs2() - variance_);
    const VectorXd y_step = kAdamStepSize / (beta_ * hamiltonian_sensitivity_) * momentum_.array() /
                            (variance_.array() + 1e-200).sqrt();
    y_ += y_step;
    shift_ -= y_step.dot(residual +
                         form_.right_hand_sides);  // The first-order change of log Tr exp(beta H) / beta.
  }

  // The maximum eigenvalue of H lies between <H, X> and the Gershgorin bound, which needs no certificate.
  void start_bound_search() {
    const VectorXd y = y_sum_ / window_length_;
    std::vector<double> diagonal = load_matrix(y, 0);
    double max_eigenvalue_bound = -kInfinity;
    for (std::size_t i = 0; i < diagonal.size(); ++i)
      max_eigenvalue_bound = std::max(max_eigenvalue_bound, a_.get_abs_row_sums()[i] - diagonal[i]);
    const double base_value = form_.right_hand_sides.dot(y),
                 upper = base_value + a_.get_communicator().all_reduce_max(max_eigenvalue_bound);
    const double lower =
        base_value + form_.compute_hamiltonian(y).dot(x_sum_) / x_sum_.head(form_.row_count).sum();
    const double gap_tolerance = options_.target_gap * form_.compute_gap_scale(mean_objective_);
    bound_search_.start_search({.base_value = base_value,
                                .lower = lower,
                                .upper = upper,
                                .initial_trial = std::min(lower + gap_tolerance, upper),
                                .stop_threshold = lower + 0.1 * gap_tolerance,
                                .relative_tolerance = 0.05,
                                .max_step_count = 2000},
                               std::move(diagonal), std::vector<double>(a_.get_local_row_count(), 1.0));
  }

  void clear_window() {
    y_sum_.setZero(y_.size());
    x_sum_.setZero(form_.cost.size());
    window_length_ = 0;
  }

  const UnitTraceForm& form_;
  DualOptions options_;
  RandomKey key_;
  DistributedSparseMatrix a_;
  BoundSearch bound_search_;
  std::vector<std::int32_t> local_svec_indices_,
      global_svec_indices_;  // One per local entry of a_, and one per global entry.
  VectorXd y_, momentum_, variance_, y_sum_, x_sum_;
  double hamiltonian_sensitivity_ = 0;
  double beta_ = 1;
  double beta_multiplier_ = 2.5;  // The target beta times the absolute gap tolerance.
  double shift_ = 0;              // Keeps Tr exp(beta (H - shift)) near n.
  double mean_objective_ = 0;     // Exponential moving average.
  std::int64_t iteration_count_ = 0, window_length_ = 0;
};

}  // namespace

std::unique_ptr<DualSolver> make_sketched_dual_solver(const UnitTraceForm& form, const DualOptions& options,
                                                      const RandomKey& key,
                                                      const Communicator& communicator) {
  return std::make_unique<SketchedDualSolver>(form, options, key, communicator);
}

}  // namespace jaunt
