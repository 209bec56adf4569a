#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/temporary_directory.hpp"
#include "parallel/communicator.hpp"

namespace jaunt {

/// A temporary directory that all ranks share. The constructor and the destructor are collective.
class SharedTemporaryDirectory {
 public:
  SharedTemporaryDirectory() {
    if (world_.is_root()) {
      path_ = parent_.emplace().get_path() / "jaunt test: 'a'";
      std::filesystem::create_directory(path_);
    }
    world_.broadcast_values(path_);
  }
  ~SharedTemporaryDirectory() { world_.wait_at_barrier(); }
  std::filesystem::path operator/(const std::string& file_name) const {
    return std::filesystem::path(path_) / file_name;
  }

 private:
  Communicator world_ = Communicator::get_world();
  std::optional<TemporaryDirectory> parent_;  ///< Set on the root rank.
  std::string path_;
};

}  // namespace jaunt
