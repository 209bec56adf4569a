#include "report/estimate_selection.hpp"

#include <algorithm>
#include <ranges>
#include <string_view>

namespace jaunt {
namespace {

constexpr std::size_t kMaxListedEstimateCount = 100;
constexpr int kMaxCompleteVectorLength = 10, kAbbreviatedVectorLength = 3;

bool are_in_same_vector(const Estimate& a, const Estimate& b) {
  const auto get_stem = [](std::string_view name) { return name.substr(0, name.find('[')); };
  return get_stem(a.name) == get_stem(b.name);
}

}  // namespace

std::vector<int> select_listed_estimates(std::span<const Estimate> estimates) {
  std::vector<int> indices;
  int first_index = 0;
  for (const auto elements : estimates | std::views::chunk_by(are_in_same_vector)) {
    const auto length = static_cast<int>(elements.size());
    const bool is_complete =
        estimates.size() <= kMaxListedEstimateCount || length <= kMaxCompleteVectorLength;
    for (int i = 0; i < (is_complete ? length : kAbbreviatedVectorLength); ++i)
      indices.push_back(first_index + i);
    first_index += length;
  }
  indices.resize(std::min(indices.size(), kMaxListedEstimateCount));
  if (indices.size() == estimates.size()) return indices;
  const auto slowest_index =
      static_cast<int>(std::ranges::min_element(estimates, {}, &Estimate::ess) - estimates.begin());
  if (!std::ranges::contains(indices, slowest_index))
    indices.insert(std::ranges::lower_bound(indices, slowest_index), slowest_index);
  return indices;
}

}  // namespace jaunt
