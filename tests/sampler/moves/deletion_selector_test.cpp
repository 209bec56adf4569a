// Enumerates the serial teleport's transition matrix for three walkers on a small grid of states (a, b).
#include "sampler/moves/deletion_selector.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "core/random.hpp"

namespace jaunt {
namespace {

constexpr int kFiniteWalkerCount = 3, kFiniteValueCount = 3;

enum class InjectedFault { none, always_accept, copy_parent_coordinates };

class FiniteSpace {
 public:
  /// b takes `b_value_count` values; if that is 1, all coordinates teleport. The kernel q is asymmetric.
  explicit FiniteSpace(int b_value_count) : state_count_(kFiniteValueCount * b_value_count) {
    RandomStream random{RandomKey(1)};
    for (int x = 0; x < state_count_; ++x) log_densities_.push_back(2 * random.draw_normal());
    for (auto& row : kernel_matrix_) {
      double total = 0;
      for (double& probability : row) total += probability = std::pow(random.draw_uniform(), 3);
      for (double& probability : row) probability /= total;
    }
  }

  /// Returns the maximum relative change that one step causes in the product density of any ensemble state.
  double compute_invariance_error(InjectedFault fault) const {
    std::vector<double> updated_masses(static_cast<std::size_t>(std::pow(state_count_, kFiniteWalkerCount)));
    for (std::size_t ensemble_index = 0; ensemble_index < updated_masses.size(); ++ensemble_index) {
      for (int parent_index = 0; parent_index < kFiniteWalkerCount; ++parent_index) {
        for (int a = 0; a < kFiniteValueCount; ++a)
          accumulate_transitions(decode_ensemble(ensemble_index), parent_index, a, fault, updated_masses);
      }
    }
    double max_error = 0;
    for (std::size_t ensemble_index = 0; ensemble_index < updated_masses.size(); ++ensemble_index)
      max_error = std::max(
          max_error,
          std::abs(updated_masses[ensemble_index] / compute_mass(decode_ensemble(ensemble_index)) - 1));
    return max_error;
  }

 private:
  // Each walker's state is encoded as a + kFiniteValueCount * b.
  using EnsembleState = std::array<int, kFiniteWalkerCount>;

  EnsembleState decode_ensemble(std::size_t ensemble_index) const {
    const auto c = static_cast<int>(ensemble_index);
    return {c % state_count_, c / state_count_ % state_count_, c / state_count_ / state_count_};
  }
  std::size_t encode_ensemble(const EnsembleState& x) const {
    return x[0] + state_count_ * (x[1] + state_count_ * x[2]);
  }
  double compute_mass(const EnsembleState& x) const {
    return std::exp(log_densities_[x[0]] + log_densities_[x[1]] + log_densities_[x[2]]);
  }
  double get_kernel_probability(int destination, int source) const {
    return kernel_matrix_[source % kFiniteValueCount][destination % kFiniteValueCount];
  }

  void accumulate_transitions(const EnsembleState& x, int parent_index, int a, InjectedFault fault,
                              std::vector<double>& updated_masses) const {
    std::array<double, kFiniteWalkerCount> clone_kernel_values{}, leave_one_out_sums{}, log_densities{};
    double clone_kernel_sum = 0;
    for (int l = 0; l < kFiniteWalkerCount; ++l) {
      clone_kernel_values[l] = get_kernel_probability(x[l], a);
      for (int k = 0; k < kFiniteWalkerCount; ++k)
        leave_one_out_sums[l] += k == l ? 0 : get_kernel_probability(x[l], x[k]);
      log_densities[l] = log_densities_[x[l]];
      clone_kernel_sum += get_kernel_probability(a, x[l]);
    }
    DeletionSelector selector;
    selector.compute_weights(clone_kernel_values, leave_one_out_sums, log_densities.data());
    double cumulative_probability = 0;
    for (int deleted_index = 0; deleted_index < kFiniteWalkerCount; ++deleted_index) {
      EXPECT_EQ(selector.select_index(cumulative_probability + selector.get_probability(deleted_index) / 2),
                deleted_index);
      cumulative_probability += selector.get_probability(deleted_index);
      EnsembleState y = x;
      y[deleted_index] =
          a + kFiniteValueCount *
                  (x[fault == InjectedFault::copy_parent_coordinates ? parent_index : deleted_index] /
                   kFiniteValueCount);
      const double ratio = std::exp(selector.compute_log_acceptance_ratio(deleted_index, clone_kernel_sum,
                                                                          log_densities_[y[deleted_index]]));
      const double acceptance_probability = fault == InjectedFault::always_accept ? 1 : std::min(ratio, 1.0);
      const double proposal_mass = compute_mass(x) / kFiniteWalkerCount *
                                   get_kernel_probability(a, x[parent_index]) *
                                   selector.get_probability(deleted_index);
      updated_masses[encode_ensemble(y)] += proposal_mass * acceptance_probability;
      updated_masses[encode_ensemble(x)] += proposal_mass * (1 - acceptance_probability);
    }
  }

  int state_count_;
  std::vector<double> log_densities_;
  std::array<std::array<double, kFiniteValueCount>, kFiniteValueCount> kernel_matrix_{};
};

TEST(DeletionSelector, PreservesProductDensityExactly) {
  EXPECT_LT(FiniteSpace(1).compute_invariance_error(InjectedFault::none), 1e-11);
  EXPECT_GT(FiniteSpace(1).compute_invariance_error(InjectedFault::always_accept), 0.01) << "injected fault";
}

TEST(DeletionSelector, PreservesProductDensityExactlyInCoordinateSubset) {
  EXPECT_LT(FiniteSpace(2).compute_invariance_error(InjectedFault::none), 1e-11);
  EXPECT_GT(FiniteSpace(2).compute_invariance_error(InjectedFault::copy_parent_coordinates), 0.01)
      << "injected fault";
}

TEST(DeletionSelector, ReducesToMetropolisHastingsForOneWalker) {
  DeletionSelector selector;
  selector.compute_weights(std::array{0.2}, std::array{0.0}, std::array{-2000.0}.data());
  EXPECT_NEAR(selector.compute_log_acceptance_ratio(0, 0.5, -2003), -3 + std::log(0.2 / 0.5), 1e-11);
}

}  // namespace
}  // namespace jaunt
