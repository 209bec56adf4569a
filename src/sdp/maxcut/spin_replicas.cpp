#include "sdp/maxcut/spin_replicas.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "core/numbers.hpp"

namespace jaunt {
namespace {

// Within these limits, in units of the smallest weight, a byte holds a sum of 8 weights or more, and the
// threshold of any probable flip.
constexpr double kMaxWeightMultiple = 15, kMaxByteRowNorm = 50;

template <class Spin>
class TypedSpinReplicas final : public SpinReplicas {
 public:
  explicit TypedSpinReplicas(const SpinSystem& system)
      : system_(system),
        spins_(system.distributed_matrix != nullptr
                   ? system.distributed_matrix->make_dense_matrix<Spin>(system.scale.get_lane_count())
                   : RowMajorMatrix<Spin>(system.rows.get_row_count(), system.scale.get_lane_count())),
        thresholds_(kernels::kThresholdRowCount, system.scale.get_lane_count()),
        gain_scale_(system.scale.mean_row_norm / (kIsByte ? system.scale.weight_unit : 1)) {}

  void set_masks(std::span<const LaneMask> masks) override { kernels::unpack_spins(masks, spins_); }

  std::vector<LaneMask> get_masks() const override {
    std::vector<LaneMask> masks(system_.rows.get_row_count());
    kernels::pack_spins(spins_, masks);
    return masks;
  }

  void run_sweeps(int sweep_count, std::span<const double> temperatures, double hub_heating,
                  const RandomPool& log_uniforms, RandomStream& random) override {
    std::array<float, kernels::kByteLaneCount> scaled_temperatures{};
    std::ranges::transform(temperatures, scaled_temperatures.begin(),
                           [&](double temperature) { return static_cast<float>(temperature * gain_scale_); });
    kernels::fill_thresholds(log_uniforms, random.draw_bits(), scaled_temperatures.data(), thresholds_);
    const DistributedSparseMatrix* a = system_.distributed_matrix;
    kernels::HubHeating heating;
    if (hub_heating > 0)
      heating = {system_.scale.min_hub_length, system_.scale.max_hub_length, static_cast<float>(hub_heating)};
    for (int sweep = 0; sweep < sweep_count; ++sweep) {
      const std::uint64_t bits = random.draw_bits();
      kernels::SweepParameters parameters{static_cast<std::uint32_t>(bits),
                                          static_cast<std::uint32_t>(bits >> 32), heating};
      if (a == nullptr) {
        flip_range({0, system_.rows.get_row_count()}, parameters);
      } else {
        parameters.hash_offset += parameters.hash_multiplier * static_cast<std::uint32_t>(a->get_first_row());
        a->for_each_range(spins_, [&](RowRange range) { flip_range(range, parameters); });
      }
    }
  }

  std::vector<double> compute_cut_weights() override {
    std::vector<double> sums =
        system_.distributed_matrix != nullptr
            ? system_.distributed_matrix->reduce_ranges(spins_,
                                                        [&](RowRange range) { return sum_range(range); })
            : std::vector<double>(std::from_range, sum_range({0, system_.rows.get_row_count()}));
    sums.resize(system_.scale.get_lane_count());
    for (double& sum : sums) sum /= -4 * gain_scale_;
    return sums;
  }

 private:
  static constexpr bool kIsByte = std::is_integral_v<Spin>;

  void flip_range(RowRange range, kernels::SweepParameters parameters) {
    if constexpr (kIsByte) {
      kernels::flip_spins(system_.rows, system_.integer_weights, range, spins_, thresholds_, parameters);
    } else {
      kernels::flip_spins(system_.rows, range, spins_, thresholds_, parameters);
    }
  }

  kernels::LaneSums sum_range(RowRange range) const {
    if constexpr (kIsByte) {
      return kernels::sum_gains(system_.rows, system_.integer_weights, range, spins_);
    } else {
      return kernels::sum_gains(system_.rows, range, spins_);
    }
  }

  const SpinSystem& system_;
  RowMajorMatrix<Spin> spins_, thresholds_;
  double gain_scale_;  // The mean row norm, in the unit of the kernels' gains.
};

}  // namespace

SpinScale measure_spin_scale(const DistributedSparseMatrix& a) {
  const Communicator& communicator = a.get_communicator();
  const auto& weights = a.get_local_matrix().weights;
  double min_abs_weight = kInfinity;
  for (const double weight : weights) min_abs_weight = std::min(min_abs_weight, std::abs(weight));
  const double unit = -communicator.all_reduce_max(-min_abs_weight);
  double max_multiple = 0, max_remainder = 0, max_difference = 0;
  for (const double weight : weights) {
    const double multiple = std::min(std::abs(weight) / unit, 2 * kMaxWeightMultiple);
    const auto nearest_integer = static_cast<double>(std::lrint(multiple));
    max_multiple = std::max(max_multiple, nearest_integer);
    max_remainder = std::max(max_remainder, std::abs(multiple - nearest_integer));
    max_difference = std::max(max_difference, std::abs(weight - unit));
  }
  const std::size_t row_count = a.get_global_row_count();
  SpinScale scale{
      .mean_row_norm = sum_reproducibly(communicator, a.compute_row_norms()) / static_cast<double>(row_count),
      .min_hub_length = static_cast<std::uint32_t>(2 * a.get_global_entry_count() / row_count),
      .max_hub_length = static_cast<std::uint32_t>(row_count / 4)};
  if (communicator.all_reduce_or(max_multiple > kMaxWeightMultiple || max_remainder > 1e-9) ||
      scale.mean_row_norm > kMaxByteRowNorm * unit)
    return scale;
  scale.weight_unit = unit;
  scale.max_multiple = static_cast<int>(communicator.all_reduce_max(max_multiple));
  scale.has_equal_weights = communicator.all_reduce_max(max_difference) == 0;
  return scale;
}

SpinSystem::SpinSystem(const SpinScale& spin_scale, const CsrMatrix& local_rows,
                       const DistributedSparseMatrix* distributed)
    : scale(spin_scale), rows(local_rows), distributed_matrix(distributed) {
  if (!scale.has_byte_spins()) return;
  integer_weights.max_chunk_length = INT8_MAX / scale.max_multiple;
  if (scale.has_equal_weights) return;
  integer_weights.weights.resize(rows.weights.size());
  integer_weights.row_sums.assign(rows.get_row_count(), 0);
  for (std::size_t i = 0; i < rows.get_row_count(); ++i) {
    for (auto e = rows.row_offsets[i]; e < rows.row_offsets[i + 1]; ++e) {
      integer_weights.weights[e] = static_cast<std::int8_t>(std::lrint(rows.weights[e] / scale.weight_unit));
      integer_weights.row_sums[i] += integer_weights.weights[e];
    }
  }
}

std::unique_ptr<SpinReplicas> make_spin_replicas(const SpinSystem& system) {
  if (system.scale.has_byte_spins()) return std::make_unique<TypedSpinReplicas<kernels::ByteSpin>>(system);
  return std::make_unique<TypedSpinReplicas<float>>(system);
}

}  // namespace jaunt
