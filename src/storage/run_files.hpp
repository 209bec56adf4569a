// The names of the files that belong to the run whose result file is `output_path`.
#pragma once

#include <array>
#include <filesystem>

namespace jaunt {

std::filesystem::path get_checkpoint_path(const std::filesystem::path& output_path);
std::filesystem::path get_previous_checkpoint_path(const std::filesystem::path& output_path);
std::filesystem::path get_lock_path(const std::filesystem::path& output_path);

/// Returns the temporary name under which the file `path` is written.
std::filesystem::path get_partial_path(const std::filesystem::path& path);

/// Returns the paths of the result file, the previous checkpoint and the latest checkpoint, in that order.
std::array<std::filesystem::path, 3> list_run_files(const std::filesystem::path& output_path);
bool has_run_files(const std::filesystem::path& output_path);

/// Returns the first of STEM.old1.EXTENSION, STEM.old2.EXTENSION, ... that has no run files.
std::filesystem::path find_backup_path(const std::filesystem::path& output_path);

/// Returns whether `path` is named like a checkpoint, lock or partial file.
bool has_auxiliary_suffix(const std::filesystem::path& path);

}  // namespace jaunt
