// The Mixing method of Wang, Chang and Kolter (arXiv:1706.00476), with over-relaxation and multicolor
// ordering.
#include <bit>
#include <cmath>

#include "core/numbers.hpp"
#include "sdp/maxcut/low_rank_factor.hpp"
#include "sdp/maxcut/relaxation.hpp"

namespace jaunt {
namespace {

// A factor of insufficient rank cannot reach the target gap. This formula is fitted to the ranks required by
// random graphs of 10^3 to 10^6 vertices, whose optima have a rank of about sqrt(row count) / 2. A mesh
// behaves like a random graph with the same mean breadth-first queue length.
std::size_t choose_initial_rank(const DistributedSparseMatrix& a, double gap) {
  const double effective_row_count =
      std::min(static_cast<double>(a.get_global_row_count()), 3 * a.get_mean_bfs_queue_length());
  const double required_rank = std::min(0.53 * std::sqrt(effective_row_count),
                                        2.9 * std::pow(effective_row_count, 0.125) * std::pow(gap, -0.14));
  return std::max(kLanes, std::bit_ceil(static_cast<std::size_t>(required_rank)));
}

class LowRankRelaxation final : public Relaxation {
 public:
  LowRankRelaxation(const DistributedSparseMatrix& a, const CutObjective& objective, const RandomKey& key)
      : a_(a), objective_(objective), key_(key), factor_(a) {
    increase_rank(choose_initial_rank(a, objective.target_gap));
  }

  IterationResult run_iteration() override {
    if (is_stalled_) increase_rank(2 * factor_.get_column_count());
    return remaining_damping_sweep_count_ > 0 ? run_damping_sweep() : run_overrelaxed_sweep();
  }

  Candidate compute_candidate() override {
    auto [inner_product, diagonal] = factor_.evaluate_objective();
    const double value = objective_.compute_value(inner_product);
    is_stalled_ = value - previous_value_ < 0.1 * objective_.get_gap_tolerance(value) &&
                  2 * factor_.get_column_count() <= kMaxColumnCount &&
                  square(static_cast<double>(factor_.get_column_count())) <
                      2.0 * static_cast<double>(a_.get_global_row_count());
    previous_value_ = value;
    min_candidate_sweep_ = static_cast<std::int64_t>(1.5 * static_cast<double>(sweep_count_)) + 1;
    // Rows with large absolute sums have larger errors, so they get a larger fraction of the diagonal shift.
    const double mean_abs_row_sum = sum_reproducibly(a_.get_communicator(), a_.get_abs_row_sums()) /
                                    static_cast<double>(a_.get_global_row_count());
    std::vector<double> shift_direction = a_.get_abs_row_sums();
    for (double& component : shift_direction) component += 2 * mean_abs_row_sum;
    return {inner_product, std::move(diagonal), std::move(shift_direction)};
  }

  // If the row count or the graph diameter is large for the target gap, the factor spans only a few of the
  // eigenvectors with small eigenvalues.
  RowMajorMatrix<float>* get_deflation_basis() override {
    const auto row_count = static_cast<double>(a_.get_global_row_count());
    const bool spans_null_space =
        row_count * objective_.target_gap < 15 &&
        a_.get_mean_bfs_queue_length() > 1.5 * row_count * std::sqrt(objective_.target_gap);
    return spans_null_space ? &factor_.get_float_rows() : nullptr;
  }

  RowMajorMatrix<float> draw_projections(const RandomKey& key) const override {
    return factor_.draw_projections(key);
  }

  void serialize(Archive& archive) override {
    factor_.serialize(archive, "factor");
    archive("sweeps", sweep_count_);
    archive("calming", remaining_damping_sweep_count_);
    archive("earliest", min_candidate_sweep_);
    archive("previous", previous_value_);
    archive("stalled", is_stalled_);
  }

 private:
  // Follows Nesterov's momentum schedule, up to the optimal factor for the slowest eigenmode that affects the
  // target gap. Closer to 2, errors in the row norms would decay too slowly.
  double compute_relaxation_factor() const {
    return 2 / (1 + std::max({2 / static_cast<double>(sweep_count_ + 6), std::sqrt(objective_.target_gap),
                              0.0025}));
  }
  std::int64_t get_damping_sweep_count() const { return sweep_count_ / 5 + 2; }

  LowRankFactor::SweepResult run_sweep(double w) {
    return min_candidate_sweep_ == 0 ? factor_.run_fixed_point_sweep(w) : factor_.run_sweep(w);
  }

  IterationResult run_overrelaxed_sweep() {
    ++sweep_count_;
    const auto [inner_product, potential_decrease, quantization_noise] =
        run_sweep(compute_relaxation_factor());
    if (min_candidate_sweep_ == 0 && potential_decrease < quantization_noise)
      min_candidate_sweep_ = sweep_count_;  // Quantization noise dominates, so switch to single precision.
    const bool is_converged =
        potential_decrease < 0.1 * objective_.get_gap_tolerance(objective_.compute_value(inner_product));
    const bool has_reached_sweep_limit =
        static_cast<double>(sweep_count_) * std::sqrt(objective_.target_gap) > 3;
    if (sweep_count_ >= min_candidate_sweep_ && (is_converged || has_reached_sweep_limit))
      remaining_damping_sweep_count_ = get_damping_sweep_count();
    return {.inner_product = inner_product};
  }

  // Over-relaxation makes the rows oscillate, which perturbs d much more than X. So the relaxation factor is
  // decreased gradually, and the last sweep uses w = 1.
  IterationResult run_damping_sweep() {
    const double remaining_fraction = static_cast<double>(--remaining_damping_sweep_count_) /
                                      static_cast<double>(get_damping_sweep_count());
    if (remaining_damping_sweep_count_ > 0)
      run_sweep(std::lerp(1.3, compute_relaxation_factor(), std::sqrt(remaining_fraction)));
    if (remaining_damping_sweep_count_ == 0) factor_.run_sweep(1);
    return {.has_candidate = remaining_damping_sweep_count_ == 0};
  }

  void increase_rank(std::size_t column_count) {
    factor_.increase_rank(column_count, key_[column_count]);
    previous_value_ = -kInfinity;
    is_stalled_ = false;
  }

  const DistributedSparseMatrix& a_;
  const CutObjective& objective_;
  RandomKey key_;
  LowRankFactor factor_;
  std::int64_t sweep_count_ = 0;                    // Counts only the over-relaxed sweeps.
  std::int64_t remaining_damping_sweep_count_ = 0;  // Sweeps before the next candidate.
  // The earliest sweep for the next candidate. While it is 0, sweeps use fixed point.
  std::int64_t min_candidate_sweep_ = 0;
  double previous_value_ = 0;  // Objective value of the previous candidate.
  bool is_stalled_ = false;    // The last candidate barely improved the objective, so the rank is doubled if
                               // its certificate fails.
};

}  // namespace

std::unique_ptr<Relaxation> make_low_rank_relaxation(const DistributedSparseMatrix& a,
                                                     const CutObjective& objective, const RandomKey& key) {
  return std::make_unique<LowRankRelaxation>(a, objective, key);
}

}  // namespace jaunt
