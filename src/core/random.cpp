#include "core/random.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

#include "core/threefry.hpp"

namespace jaunt {
namespace {

// The last counter word separates streams, integer subkeys and string subkeys. The SIMD fills use 0.
enum CounterDomain : std::uint32_t { kStreamDomain = 1, kStepDomain, kLabelDomain };

std::array<std::uint32_t, 4> apply_threefry(const RandomKey& key, std::uint64_t index,
                                            std::uint32_t counter_word, CounterDomain domain) {
  return compute_threefry(
      {static_cast<std::uint32_t>(index), static_cast<std::uint32_t>(index >> 32), counter_word, domain},
      key.words);
}

}  // namespace

RandomKey::RandomKey(std::uint64_t seed)
    : words{static_cast<std::uint32_t>(seed), static_cast<std::uint32_t>(seed >> 32), 0, 0} {}

RandomKey RandomKey::operator[](std::uint64_t step) const {
  RandomKey child_key = *this;
  child_key.words = apply_threefry(*this, step, 0, kStepDomain);
  return child_key;
}

RandomKey RandomKey::operator[](std::string_view stream_label) const {
  RandomKey child_key = *this;
  for (std::size_t offset = 0; offset < stream_label.size(); offset += 8) {
    std::uint64_t packed_characters = 0;
    for (const char character : stream_label.substr(offset, 8))
      packed_characters = packed_characters << 8 | static_cast<unsigned char>(character);
    child_key.words = apply_threefry(child_key, packed_characters, 0, kLabelDomain);
  }
  return child_key;
}

std::uint64_t RandomStream::draw_bits() {
  const std::uint32_t half_index = draw_count_ % 2;
  if (half_index == 0) buffer_ = apply_threefry(key_, index_, draw_count_ / 2, kStreamDomain);
  ++draw_count_;
  return static_cast<std::uint64_t>(buffer_[2 * half_index]) << 32 | buffer_[2 * half_index + 1];
}

double RandomStream::draw_uniform() { return (static_cast<double>(draw_bits() >> 12) + 0.5) * 0x1p-52; }

double RandomStream::draw_normal() {
  const double radius = std::sqrt(-2 * std::log(draw_uniform()));
  return radius * std::cos(2 * std::numbers::pi * draw_uniform());
}

std::uint64_t RandomStream::draw_index(std::uint64_t upper_bound) {
  return static_cast<std::uint64_t>(static_cast<__uint128_t>(draw_bits()) * upper_bound >> 64);
}

std::vector<std::size_t> RandomStream::draw_permutation(std::size_t element_count) {
  std::vector<std::size_t> indices(element_count);
  std::iota(indices.begin(), indices.end(), 0);
  for (std::size_t remaining_count = element_count; remaining_count > 1; --remaining_count)
    std::swap(indices[remaining_count - 1], indices[draw_index(remaining_count)]);
  return indices;
}

}  // namespace jaunt
