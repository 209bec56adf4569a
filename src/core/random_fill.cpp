// Fills matrix rows with random numbers, vectorized over the column index.
#include <numbers>

#include "core/random.hpp"
#include "core/threefry.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/random_fill.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace jaunt::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kFloat;
constexpr hn::ScalableTag<std::int32_t> kInt;
using Floats = hn::Vec<decltype(kFloat)>;
using RandomWords = std::int32_t[4][kLanes];

// Generates four 31-bit words for each of kLanes consecutive indices. The compiler vectorizes the loop.
HWY_NOINLINE void generate_random_words(const RandomKey& key, std::uint32_t first_index,
                                        std::uint32_t row_group, RandomWords& words) {
  const ThreefryBlock key_words = key.words;  // A copy cannot alias `words`.
  for (std::uint32_t lane = 0; lane < kLanes; ++lane) {
    const ThreefryBlock output = compute_threefry({first_index + lane, 0, row_group, 0}, key_words);
#pragma GCC unroll 4
    for (int w = 0; w < 4; ++w) words[w][lane] = static_cast<std::int32_t>(output[w] >> 1);
  }
}

HWY_INLINE Floats convert_to_uniform(const std::int32_t* words) {
  const auto odd_integers = hn::Or(hn::ShiftRight<7>(hn::LoadU(kInt, words)), hn::Set(kInt, 1));
  return hn::Mul(hn::ConvertTo(kFloat, odd_integers), hn::Set(kFloat, 0x1p-24F));
}

HWY_INLINE Floats convert_to_log_uniform(const std::int32_t* words) {
  const auto odd_integers = hn::Or(hn::LoadU(kInt, words), hn::Set(kInt, 1));
  return hn::Log(kFloat, hn::Mul(hn::ConvertTo(kFloat, odd_integers), hn::Set(kFloat, 0x1p-31F)));
}

// Calls convert(row_words, next_row_words, row, next_row) for each pair of output rows. `next_row` is null
// for an unpaired last row.
template <class Convert>
HWY_INLINE void fill_rows(const RandomKey& key, std::uint64_t first_index, MatrixView<float> output,
                          Convert convert) {
  alignas(64) RandomWords words;
  for (int row_group = 0; 4 * row_group < output.row_count; ++row_group) {
    for (std::size_t i = 0; i < output.column_count; i += kLanes) {
      generate_random_words(key, static_cast<std::uint32_t>(first_index + i), row_group, words);
      for (int w = 0, row = 4 * row_group; w < 4 && row < output.row_count; w += 2, row += 2) {
        for (std::size_t lane = 0; lane < kLanes; lane += hn::Lanes(kFloat)) {
          convert(words[w] + lane, words[w + 1] + lane, output[row] + i + lane,
                  row + 1 < output.row_count ? output[row + 1] + i + lane : nullptr);
        }
      }
    }
  }
}

void FillUniform(const RandomKey& key, std::uint64_t first_index, MatrixView<float> output) {
  fill_rows(key, first_index, output,
            [](const std::int32_t* row_words, const std::int32_t* next_row_words, float* row, float* next_row)
                HWY_ATTR {
                  hn::StoreU(convert_to_uniform(row_words), kFloat, row);
                  if (next_row != nullptr) hn::StoreU(convert_to_uniform(next_row_words), kFloat, next_row);
                });
}

void FillLogUniform(const RandomKey& key, std::uint64_t first_index, MatrixView<float> output) {
  fill_rows(key, first_index, output,
            [](const std::int32_t* row_words, const std::int32_t* next_row_words, float* row, float* next_row)
                HWY_ATTR {
                  hn::StoreU(convert_to_log_uniform(row_words), kFloat, row);
                  if (next_row != nullptr)
                    hn::StoreU(convert_to_log_uniform(next_row_words), kFloat, next_row);
                });
}

// Box-Muller transform.
void FillNormal(const RandomKey& key, std::uint64_t first_index, MatrixView<float> output) {
  fill_rows(key, first_index, output,
            [](const std::int32_t* row_words, const std::int32_t* next_row_words, float* row, float* next_row)
                HWY_ATTR {
                  const auto radius =
                      hn::Sqrt(hn::Abs(hn::Mul(convert_to_log_uniform(row_words), hn::Set(kFloat, 2))));
                  const auto angle = hn::Mul(convert_to_uniform(next_row_words),
                                             hn::Set(kFloat, 2 * std::numbers::pi_v<float>));
                  hn::StoreU(hn::Mul(radius, hn::Cos(kFloat, angle)), kFloat, row);
                  if (next_row != nullptr)
                    hn::StoreU(hn::Mul(radius, hn::Sin(kFloat, angle)), kFloat, next_row);
                });
}

}  // namespace jaunt::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace jaunt {

HWY_EXPORT(FillUniform);
HWY_EXPORT(FillLogUniform);
HWY_EXPORT(FillNormal);

void fill_uniform(const RandomKey& key, std::uint64_t first_index, MatrixView<float> output) {
  HWY_DYNAMIC_DISPATCH(FillUniform)(key, first_index, output);
}

void fill_log_uniform(const RandomKey& key, std::uint64_t first_index, MatrixView<float> output) {
  HWY_DYNAMIC_DISPATCH(FillLogUniform)(key, first_index, output);
}

void fill_normal(const RandomKey& key, std::uint64_t first_index, MatrixView<float> output) {
  HWY_DYNAMIC_DISPATCH(FillNormal)(key, first_index, output);
}

}  // namespace jaunt
#endif
