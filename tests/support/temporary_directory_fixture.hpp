#pragma once

#include <fstream>

#include "core/temporary_directory.hpp"
#include "support/expect_input_error.hpp"

namespace jaunt {

/// Fixture that gives each test its own temporary directory.
class TemporaryDirectoryTest : public testing::Test {
 protected:
  std::filesystem::path write_file(const std::string& relative_path, std::string_view contents) const {
    std::filesystem::path path = directory.get_path() / relative_path;
    std::filesystem::create_directories(path.parent_path());
    std::filesystem::remove(path);  // Some file systems flush a truncated file to disk, which is slow.
    std::ofstream(path, std::ios::binary) << contents;
    return path;
  }

  TemporaryDirectory directory;
};

}  // namespace jaunt
