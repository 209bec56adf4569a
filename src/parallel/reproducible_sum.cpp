#include "parallel/reproducible_sum.hpp"

#include <cmath>

#include "core/numbers.hpp"

namespace jaunt {
namespace {

double find_max_magnitude(std::span<const double> terms) {
  double max_magnitude = 0;
  for (const double term : terms)
    max_magnitude = std::isnan(term) ? kInfinity : std::max(max_magnitude, std::abs(term));
  return max_magnitude;
}

// Returns the binary exponent that scales `max_magnitude` to just below 2^62.
int compute_fixed_point_shift(double max_magnitude) {
  return max_magnitude > 0 ? std::min(61 - std::ilogb(max_magnitude), 1000) : 0;
}

}  // namespace

std::vector<double> reduce_reproducibly(const Communicator& communicator, MatrixView<const double> terms) {
  std::vector<double> max_magnitudes(terms.row_count);
  for (int r = 0; r < terms.row_count; ++r)
    max_magnitudes[r] = find_max_magnitude({terms[r], terms.column_count});
  communicator.all_reduce_max(max_magnitudes);

  std::vector<std::int64_t> limbs(2 * max_magnitudes.size());  // The high and low 31 bits of each sum.
  for (int r = 0; r < terms.row_count; ++r) {
    if (max_magnitudes[r] == kInfinity) continue;
    const double scale = std::ldexp(1.0, compute_fixed_point_shift(max_magnitudes[r]));
    std::int64_t high_limb = 0, low_limb = 0;
    for (const double term : std::span(terms[r], terms.column_count)) {
      const auto fixed_point_value = static_cast<std::int64_t>(term * scale);
      high_limb += fixed_point_value >> 31;
      low_limb += fixed_point_value & 0x7fffffff;
    }
    limbs[2 * r] = high_limb;
    limbs[2 * r + 1] = low_limb;
  }
  communicator.all_reduce_sum(limbs);

  std::vector<double> sums(terms.row_count, std::nan(""));
  for (int r = 0; r < terms.row_count; ++r) {
    if (max_magnitudes[r] == kInfinity) continue;
    const __int128_t fixed_point_value =
        static_cast<__int128_t>(limbs[2 * r]) * (1LL << 31) + limbs[2 * r + 1];
    sums[r] =
        std::ldexp(static_cast<double>(fixed_point_value), -compute_fixed_point_shift(max_magnitudes[r]));
  }
  return sums;
}

double sum_reproducibly(const Communicator& communicator, std::span<const double> terms) {
  return reduce_reproducibly(communicator, {terms.data(), 1, terms.size(), terms.size()}).front();
}

}  // namespace jaunt
