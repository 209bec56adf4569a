#include "sdp/maxcut/cut_crossover.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/numbers.hpp"

namespace jaunt {
namespace {

// Bit 0 of a vertex state is its side.
constexpr std::uint8_t kDiffers = 2, kUnvisitedFlag = 4;

// Flips each component of the vertices with kDiffers, unless that decreases the cut weight. Flips that leave
// it unchanged let the cut drift across a plateau.
void flip_components(const CsrMatrix& a, std::span<std::uint8_t> state_span, std::int32_t* queue) {
  // The sign of an edge's weight in the gain, by the neighbor's state xor the side of the vertex.
  static constexpr std::array<double, 8> kGainSigns{1, -1};
  const std::uint32_t* const row_offsets = a.row_offsets.data();
  const std::int32_t* const column_indices = a.column_indices.data();
  const double* const weights = a.weights.data();
  std::uint8_t* const states = state_span.data();
  const std::size_t row_count = state_span.size();
  for (std::size_t root = 0; root < row_count; ++root) {
    if ((states[root] & kUnvisitedFlag) == 0) continue;
    states[root] ^= kUnvisitedFlag;
    queue[0] = static_cast<std::int32_t>(root);
    std::size_t queue_tail = 1;
    double gain = 0;
    for (std::size_t queue_head = 0; queue_head < queue_tail; ++queue_head) {
      const std::int32_t row = queue[queue_head];
      const std::uint8_t side = states[row] & 1;
      for (std::size_t e = row_offsets[row], end = row_offsets[row + 1]; e < end; ++e) {
        const std::int32_t neighbor = column_indices[e];
        const std::uint8_t state = states[neighbor];
        gain += kGainSigns[state ^ side] * weights[e];
        states[neighbor] = state & ~kUnvisitedFlag;
        queue[queue_tail] = neighbor;
        queue_tail += state / kUnvisitedFlag;
      }
    }
    if (gain < 0) continue;
    for (std::size_t i = 0; i < queue_tail; ++i) states[queue[i]] ^= 1;
  }
}

struct RowCut {
  double cut_weight;  // Of the row's edges.
  double gain;        // Of flipping the row; 0 if it is within rounding error.
};

RowCut evaluate_row(const CsrMatrix& a, std::span<const std::uint8_t> sides, std::size_t row) {
  double cut_sum = 0, total_sum = 0, abs_sum = 0;
  for (auto e = a.row_offsets[row]; e < a.row_offsets[row + 1]; ++e) {
    cut_sum += a.weights[e] * (sides[row] ^ sides[a.column_indices[e]]);
    total_sum += a.weights[e];
    abs_sum += std::abs(a.weights[e]);
  }
  const double gain = total_sum - 2 * cut_sum;
  return {cut_sum, std::abs(gain) > 1e-13 * abs_sum ? gain : 0};
}

}  // namespace

void merge_cuts(const CsrMatrix& a, std::span<const kernels::LaneMask> masks, std::size_t lane_count,
                std::span<std::uint8_t> sides) {
  const std::size_t row_count = sides.size();
  HugePageVector<std::int32_t> queue(row_count + 1);
  const auto mark_differences = [&](std::size_t lane, std::uint32_t complement) {
    std::uint32_t difference_count = 0;
    for (std::size_t i = 0; i < row_count; ++i) {
      const std::uint32_t differs = ((masks[i] >> lane) ^ sides[i] ^ complement) & 1;
      sides[i] = static_cast<std::uint8_t>((sides[i] & 1) | (-differs & (kDiffers | kUnvisitedFlag)));
      difference_count += differs;
    }
    return std::size_t{difference_count};
  };
  for (std::size_t lane = 0; lane < lane_count; ++lane) {
    // A cut equals its complement. The nearer of the two gives more components, and both are tried if neither
    // is near.
    const std::size_t difference_count = mark_differences(lane, 0);
    if (4 * difference_count < 3 * row_count) flip_components(a, sides, queue.data());
    if (4 * difference_count <= row_count) continue;
    mark_differences(lane, 1);
    flip_components(a, sides, queue.data());
  }
  for (std::uint8_t& side : sides) side &= 1;
}

double improve_cut_greedily(const CsrMatrix& a, std::span<std::uint8_t> sides, int max_pass_count) {
  for (int pass = 1;; ++pass) {
    long double cut_weight = 0;
    bool has_flipped = false;
    for (std::size_t i = 0; i < sides.size(); ++i) {
      const RowCut row = evaluate_row(a, sides, i);
      cut_weight += row.cut_weight;
      if (pass < max_pass_count && row.gain > 0) {
        sides[i] ^= 1;
        has_flipped = true;
      }
    }
    if (!has_flipped) return static_cast<double>(cut_weight / 2);
  }
}

double estimate_excitation_cost(const CsrMatrix& a, std::vector<std::uint8_t> sides) {
  constexpr std::size_t kSampleSize = 4096;
  improve_cut_greedily(a, sides, 3);
  std::vector<double> costs;
  for (std::size_t i = 0; i < sides.size(); i += sides.size() / kSampleSize + 1) {
    if (const double gain = evaluate_row(a, sides, i).gain; gain < 0) costs.push_back(-gain);
  }
  if (costs.empty()) return kInfinity;
  const auto decile = costs.begin() + std::ssize(costs) / 10;
  std::ranges::nth_element(costs, decile);
  return *decile;
}

}  // namespace jaunt
