#include "report/summary_text.hpp"

#include <gmock/gmock.h>

#include "report/number_format.hpp"
#include "report/text_table.hpp"

namespace jaunt {
namespace {

TEST(NumberFormat, RoundsToSecondDigitOfError) {
  EXPECT_EQ(format_to_error(1.23456, 0.021), "1.235");
  EXPECT_EQ(format_to_error(2456789.1234567, 3e-5), "2456789.123457");
  EXPECT_EQ(format_to_error(3.14159e-12, 2e-15), "3.1416e-12");
  EXPECT_EQ(format_to_error(1.98847e30, 2e27), "1.9885e+30");
  EXPECT_EQ(format_to_error(1, 0), "1");
}

TEST(NumberFormat, FormatsCountsDurationsAndBytes) {
  EXPECT_EQ(format_count(1480000), "1,480,000");
  EXPECT_EQ(format_count(-100), "-100");
  EXPECT_EQ(format_seconds(840), "14 min");
  EXPECT_EQ(format_bytes(3.1e8), "310 MB");
}

TEST(Table, AlignsByCodePointAndReplacesControlCharacters) {
  EXPECT_EQ(format_table({{"σ", "1"}, {"a\033b", "22"}}), "σ     1\na?b  22\n");
}

TEST(SummaryText, StartsWithConvergenceStatus) {
  RunRecord record;
  record.summary.problems = {"the walkers drift"};
  record.summary.parameters = {{.name = "x", .mean = 1.23456, .mean_error = 0.021}};
  EXPECT_THAT(to_text(record),
              testing::MatchesRegex("NOT CONVERGED.*the walkers drift.*x +1\\.235 +0\\.021.*"));
}

}  // namespace
}  // namespace jaunt
