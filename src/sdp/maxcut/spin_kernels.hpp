// SIMD kernels of the cut search. Row i of `spins` holds the side of vertex i in each replica, one per lane.
// The gain of a spin is the increase in the cut weight if it flips.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "sdp/linalg/distributed_sparse_matrix.hpp"
#include "sdp/linalg/random_pool.hpp"

namespace jaunt::kernels {

/// A byte spin is 0 or -1, and a row has kByteLaneCount of them. A float spin is 1 or -1, and a row has
/// kLanes.
using ByteSpin = std::int8_t;
inline constexpr std::size_t kByteLaneCount = 32;

/// Bit k is the side of a vertex in lane k: 1 if its spin is negative.
using LaneMask = std::uint32_t;

/// Weights that are small integer multiples of a common unit.
struct IntegerWeights {
  HugePageVector<std::int8_t> weights;    ///< One per entry; empty if all are 1.
  HugePageVector<std::int32_t> row_sums;  ///< One per row; empty if all are 1.
  std::size_t max_chunk_length = 0;       ///< A sum of this many weights fits in a byte.
};

/// A hub polarizes its neighbors, which then hold it in place at temperatures far above those at which they
/// order. So the temperature of a row with a length in (min_length, max_length] is multiplied by 1 + strength
/// (length / min_length - 1).
struct HubHeating {
  std::uint32_t min_length = UINT32_MAX, max_length = 0;
  float strength = 0;
};

/// The parameters of one sweep. Row i uses the row of the threshold table that the top bits of hash_offset +
/// hash_multiplier * i select.
struct SweepParameters {
  std::uint32_t hash_offset, hash_multiplier;
  HubHeating hub_heating;
};
inline constexpr std::size_t kThresholdRowCount = 256;

/// Fills `thresholds` with Metropolis thresholds for one temperature per lane, from a pool of log-uniform
/// variates. Byte thresholds are for integer gains.
void fill_thresholds(const RandomPool& pool, std::uint64_t salt, const float* temperatures,
                     RowMajorMatrix<ByteSpin>& thresholds);
void fill_thresholds(const RandomPool& pool, std::uint64_t salt, const float* temperatures,
                     RowMajorMatrix<float>& thresholds);

/// Flips, in row order, each spin whose gain exceeds its threshold.
void flip_spins(const CsrMatrix& a, const IntegerWeights& weights, RowRange range,
                RowMajorMatrix<ByteSpin>& spins, const RowMajorMatrix<ByteSpin>& thresholds,
                SweepParameters parameters);
void flip_spins(const CsrMatrix& a, RowRange range, RowMajorMatrix<float>& spins,
                const RowMajorMatrix<float>& thresholds, SweepParameters parameters);

/// Returns the sum of the gains in each lane. Over all rows, it is a constant minus 4 times the cut weight.
using LaneSums = std::array<double, kByteLaneCount>;
LaneSums sum_gains(const CsrMatrix& a, const IntegerWeights& weights, RowRange range,
                   const RowMajorMatrix<ByteSpin>& spins);
LaneSums sum_gains(const CsrMatrix& a, RowRange range, const RowMajorMatrix<float>& spins);

/// Convert between the first masks.size() rows of `spins` and one mask per row.
void pack_spins(const RowMajorMatrix<ByteSpin>& spins, std::span<LaneMask> masks);
void pack_spins(const RowMajorMatrix<float>& spins, std::span<LaneMask> masks);
void unpack_spins(std::span<const LaneMask> masks, RowMajorMatrix<ByteSpin>& spins);
void unpack_spins(std::span<const LaneMask> masks, RowMajorMatrix<float>& spins);

}  // namespace jaunt::kernels
