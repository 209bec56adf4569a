#pragma once

#include <string>
#include <string_view>

namespace jaunt {

/// Returns the 128-bit XXH3 hash of `bytes` in hexadecimal.
std::string compute_hash(std::string_view bytes);

}  // namespace jaunt
