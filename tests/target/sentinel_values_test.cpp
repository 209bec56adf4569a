#include "target/sentinel_values.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "core/numbers.hpp"

namespace jaunt {
namespace {

using testing::Eq;
using testing::Optional;

template <class Function>
std::vector<double> tabulate_values(Function function) {
  std::vector<double> values(1000);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = function(static_cast<double>(i) / 1000);
  return values;
}

TEST(SentinelValues, FindsRepeatedValueAmongOthers) {
  for (const double sentinel : {-1e9, -1e30, std::numeric_limits<double>::lowest()}) {
    const auto compute_value = [&](double u) {
      return u < 0.1 ? sentinel : u < 0.5 ? -kInfinity : -1e12 * u;
    };
    EXPECT_THAT(find_sentinel_value(tabulate_values(compute_value)), Optional(sentinel));
  }
}

TEST(SentinelValues, IgnoresValuesThatVary) {
  const auto find_in_function = [](auto function) { return find_sentinel_value(tabulate_values(function)); };
  EXPECT_THAT(find_in_function([](double) { return -0.99e9; }), Eq(std::nullopt));
  EXPECT_THAT(find_in_function([](double u) { return -1e10 - std::floor(2 * u); }), Eq(std::nullopt));
  EXPECT_THAT(find_in_function([](double u) { return -1e10 * std::ceil(8 * u); }), Eq(std::nullopt));
  EXPECT_THAT(find_in_function([](double u) { return u < 0.5 ? -4e9 : -6e9; }), Eq(std::nullopt));
  // Rounding leaves three values, in double and in single precision.
  EXPECT_THAT(find_in_function([](double u) { return -1e19 - 4000 * u; }), Eq(std::nullopt));
  EXPECT_THAT(find_in_function([](double u) { return static_cast<float>(-1e10 - 2000 * u); }),
              Eq(std::nullopt));
}

}  // namespace
}  // namespace jaunt
