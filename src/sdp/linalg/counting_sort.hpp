#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

namespace jaunt {

/// Stable counting sort of `items` by get_key(item), which must be less than `bucket_count`. `scratch` is
/// overwritten.
template <class Items, class KeyFunction>
void sort_into_buckets(Items& items, Items& scratch, std::size_t bucket_count, const KeyFunction& get_key) {
  if (bucket_count <= 1 || items.empty()) return;
  std::vector<std::uint32_t> bucket_offsets(bucket_count + 1);
  for (const auto& item : items) ++bucket_offsets[get_key(item) + 1];
  std::partial_sum(bucket_offsets.begin(), bucket_offsets.end(), bucket_offsets.begin());
  scratch.resize(items.size());
  for (const auto& item : items) scratch[bucket_offsets[get_key(item)]++] = item;
  items.swap(scratch);
}

}  // namespace jaunt
