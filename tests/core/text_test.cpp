#include "core/text.hpp"

#include <gtest/gtest.h>

namespace jaunt {
namespace {

TEST(Text, NearestChoiceIgnoresCaseAndWordSeparators) {
  const std::vector<std::string> choices{"normal", "log_normal", "half_normal", "gamma", "inverse_gamma"};
  EXPECT_EQ(find_nearest_choice("LogNormal", choices), "log_normal");
  EXPECT_EQ(find_nearest_choice("half-normal", choices), "half_normal");
  EXPECT_EQ(find_nearest_choice("Inverse Gamma", choices), "inverse_gamma");
  EXPECT_EQ(find_nearest_choice("NORMAL_", choices), "normal");
}

}  // namespace
}  // namespace jaunt
