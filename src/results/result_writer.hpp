#pragma once

#include <filesystem>
#include <functional>
#include <set>
#include <string>

#include "parallel/communicator.hpp"
#include "storage/atomic_file.hpp"

namespace jaunt {

/// The path of a result file, and the ranks that write it.
struct ResultDestination {
  Communicator communicator;
  std::filesystem::path path;
  /// Optional, called on the root rank if the previous file is backed up.
  std::function<void(const std::string&)> log_message{};
};

/// Atomically writes a result file of any kind, with `summary_json` as its summary attribute. Copies what the
/// user added to the previous file. Renames that file to a backup if it is from a longer run, or if an
/// addition cannot be copied. `generated_paths` lists the objects that `spec` creates at only some stages of
/// a run. Collective.
void replace_result_file(const ResultDestination& destination, const std::string& summary_json,
                         const AtomicFileSpec& spec, const std::set<std::string>& generated_paths = {});

}  // namespace jaunt
