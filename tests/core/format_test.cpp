#include "core/format.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <string>
#include <utility>
#include <vector>

namespace jaunt {
namespace {

// Checkpoints hold fingerprints in this notation, so a run does not resume if the notation changes.
TEST(FormatValue, UsesFixedNotationForExponentsFromMinus4To15) {
  const std::vector<std::pair<double, std::string>> cases = {
      {1e5, "100000"},
      {1e-4, "0.0001"},
      {std::nextafter(1e-4, 0.0), "9.999999999999999e-05"},
      {1e-5, "1e-05"},
      {1e15, "1000000000000000"},
      {std::nextafter(1e16, 0.0), "9999999999999998"},
      {1e16, "1e+16"},
      {12345678901234568.0, "1.2345678901234568e+16"},
      {0.1 + 0.2, "0.30000000000000004"},
      {0.00012345678901234567, "0.00012345678901234567"},
      {2, "2"},
      {0, "0"},
      {std::numeric_limits<double>::denorm_min(), "5e-324"},
      {std::numeric_limits<double>::max(), "1.7976931348623157e+308"},
      {std::numeric_limits<double>::infinity(), "inf"},
      {std::numeric_limits<double>::quiet_NaN(), "nan"}};
  for (const auto& [value, expected] : cases) {
    EXPECT_EQ(format_value(value), expected);
    EXPECT_EQ(format_value(-value), "-" + expected);
  }
}

TEST(FormatValue, UsesShortestDigitsOfFloat) {
  EXPECT_EQ(format_value(0.1F), "0.1");
  EXPECT_EQ(format_value(1e-4F), "0.0001");
  EXPECT_EQ(format_value(1e5F), "100000");
}

TEST(FormatText, FollowsExplicitSpecification) {
  EXPECT_EQ(format_text("{:.3g} {:.1f} {}", 1e5, 1e16, 1e5), "1e+05 10000000000000000.0 100000");
}

TEST(JoinText, FormatsElementsLikeFormatValue) {
  EXPECT_EQ(join_text(std::vector{1e-4, 1e5}, ", "), "0.0001, 100000");
  EXPECT_EQ(join_text(std::vector<std::string>{"a", "b"}, ", "), "a, b");
}

}  // namespace
}  // namespace jaunt
