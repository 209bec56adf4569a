#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "sdp/maxcut/spin_kernels.hpp"

namespace jaunt {

using kernels::LaneMask;

/// The properties of a matrix that determine the number format and the temperatures of its spins.
struct SpinScale {
  double mean_row_norm = 0;  ///< The typical field at a vertex, and the unit of temperature.
  /// Row lengths of the hubs: above twice the mean, but below those of a QUBO's reference vertex, which must
  /// stay cold.
  std::uint32_t min_hub_length = 0, max_hub_length = 0;
  /// All weights are multiples of this, at most max_multiple times as large. 0 if byte spins do not apply.
  double weight_unit = 0;
  int max_multiple = 0;
  bool has_equal_weights = false;  ///< All weights equal weight_unit.

  bool has_byte_spins() const { return weight_unit > 0; }
  std::size_t get_lane_count() const { return has_byte_spins() ? kernels::kByteLaneCount : kLanes; }
};

SpinScale measure_spin_scale(const DistributedSparseMatrix& a);  ///< Collective.

/// The rows whose spins this rank updates.
struct SpinSystem {
  SpinSystem(const SpinScale& spin_scale, const CsrMatrix& local_rows,
             const DistributedSparseMatrix* distributed);

  SpinScale scale;
  const CsrMatrix& rows;
  /// The matrix of `rows`, or null if `rows` is a whole matrix that one thread sweeps without communication.
  const DistributedSparseMatrix* distributed_matrix;
  kernels::IntegerWeights integer_weights;
};

/// One cut per SIMD lane. With a distributed SpinSystem, run_sweeps() and compute_cut_weights() are
/// collective.
class SpinReplicas {
 public:
  virtual ~SpinReplicas() = default;

  virtual void set_masks(std::span<const LaneMask> masks) = 0;
  virtual std::vector<LaneMask> get_masks() const = 0;
  /// Runs Metropolis sweeps. `temperatures` has one value per lane, in units of the mean row norm.
  /// `hub_heating` is the strength of kernels::HubHeating.
  virtual void run_sweeps(int sweep_count, std::span<const double> temperatures, double hub_heating,
                          const RandomPool& log_uniforms, RandomStream& random) = 0;
  /// Returns each lane's cut weight plus a common constant, in units of the mean row norm.
  virtual std::vector<double> compute_cut_weights() = 0;
};

std::unique_ptr<SpinReplicas> make_spin_replicas(const SpinSystem& system);

}  // namespace jaunt
