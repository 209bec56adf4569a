#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace jaunt {

using ThreefryBlock = std::array<std::uint32_t, 4>;

/// The counter-based generator Threefry-4x32-20 (Salmon, Moraes, Dror and Shaw 2011). It is inlined and
/// unrolled, so that a loop over counters vectorizes.
[[gnu::always_inline]] constexpr ThreefryBlock compute_threefry(const ThreefryBlock& counter,
                                                                const ThreefryBlock& key) {
  constexpr std::uint32_t kRoundCount = 20, kKeyParity = 0x1BD11BDA;
  constexpr int kRotations[8][2] = {{10, 26}, {11, 21}, {13, 27}, {23, 5},
                                    {6, 20},  {17, 11}, {25, 10}, {18, 20}};
  const std::uint32_t schedule[5] = {key[0], key[1], key[2], key[3],
                                     kKeyParity ^ key[0] ^ key[1] ^ key[2] ^ key[3]};
  std::uint32_t a = counter[0] + key[0], b = counter[1] + key[1], c = counter[2] + key[2],
                d = counter[3] + key[3];
#pragma GCC unroll 20
  for (std::uint32_t round = 0; round < kRoundCount; ++round) {
    // Mix (a, b) and (c, d), then exchange b and d.
    a += b;
    c += d;
    const std::uint32_t mixed_b = std::rotl(b, kRotations[round % 8][0]) ^ a;
    b = std::rotl(d, kRotations[round % 8][1]) ^ c;
    d = mixed_b;
    if (round % 4 != 3) continue;
    const std::uint32_t subkey_index = round / 4 + 1;
    a += schedule[subkey_index % 5];
    b += schedule[(subkey_index + 1) % 5];
    c += schedule[(subkey_index + 2) % 5];
    d += schedule[(subkey_index + 3) % 5] + subkey_index;
  }
  return {a, b, c, d};
}

}  // namespace jaunt
