#include <gtest/gtest.h>

#include "parallel/launch.hpp"

int main(int argc, char** argv) {
  const jaunt::MpiSession session;
  testing::InitGoogleTest(&argc, argv);
  if (!jaunt::Communicator::get_world().is_root()) GTEST_FLAG_SET(brief, true);
  return RUN_ALL_TESTS();
}
