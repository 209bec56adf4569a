#include "storage/run_files.hpp"

#include <algorithm>
#include <string>

#include "core/format.hpp"
#include "core/hash.hpp"

namespace jaunt {
namespace {

namespace fs = std::filesystem;

constexpr const char *kCheckpointSuffix = ".checkpoint", *kPreviousCheckpointSuffix = ".checkpoint.previous",
                     *kLockSuffix = ".lock", *kPartialSuffix = ".partial";

fs::path append_suffix(fs::path path, const char* suffix) { return path += suffix; }

}  // namespace

fs::path get_checkpoint_path(const fs::path& output_path) {
  return append_suffix(output_path, kCheckpointSuffix);
}

fs::path get_previous_checkpoint_path(const fs::path& output_path) {
  return append_suffix(output_path, kPreviousCheckpointSuffix);
}

fs::path get_lock_path(const fs::path& output_path) { return append_suffix(output_path, kLockSuffix); }

// MPI-IO opens the partial file, and fails on a name that is very long or contains a colon.
fs::path get_partial_path(const fs::path& path) {
  constexpr std::size_t kMaxNameLength = 160;
  const std::string name = path.filename();
  const bool is_safe = name.size() <= kMaxNameLength && !name.contains(':');
  return append_suffix(is_safe ? path : path.parent_path() / compute_hash(name), kPartialSuffix);
}

std::array<fs::path, 3> list_run_files(const fs::path& output_path) {
  return {output_path, get_previous_checkpoint_path(output_path), get_checkpoint_path(output_path)};
}

bool has_run_files(const fs::path& output_path) {
  return std::ranges::any_of(list_run_files(output_path),
                             [](const fs::path& path) { return fs::exists(fs::symlink_status(path)); });
}

fs::path find_backup_path(const fs::path& output_path) {
  for (int backup_index = 1;; ++backup_index) {
    fs::path backup_path = output_path;
    backup_path.replace_extension(format_text(".old{}{}", backup_index, output_path.extension().string()));
    if (!has_run_files(backup_path)) return backup_path;
  }
}

bool has_auxiliary_suffix(const fs::path& path) {
  return std::ranges::any_of(
      std::array{kCheckpointSuffix, kPreviousCheckpointSuffix, kLockSuffix, kPartialSuffix},
      [&](const char* suffix) { return path.native().ends_with(suffix); });
}

}  // namespace jaunt
