#include "core/hash.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/format.hpp"

namespace jaunt {

std::string compute_hash(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return format_text("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace jaunt
