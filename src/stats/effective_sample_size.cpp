#include "stats/effective_sample_size.hpp"

#include <numeric>

#include "core/numbers.hpp"

namespace jaunt {

double compute_kish_ess(std::span<const double> weights) {
  const double sum_of_squares = std::transform_reduce(weights.begin(), weights.end(), weights.begin(), 0.0);
  return sum_of_squares > 0 ? square(std::reduce(weights.begin(), weights.end())) / sum_of_squares : 0;
}

}  // namespace jaunt
