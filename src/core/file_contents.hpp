#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace jaunt {

/// Returns the bytes of the file at `path`, or an empty string if it cannot be read.
std::string read_file_contents(const std::filesystem::path& path);

/// Hashes the file at `path` in constant memory. Returns an empty string if it cannot be opened.
std::string compute_file_hash(const std::filesystem::path& path);

/// Returns `path` if it is a regular file, or the regular files below it, sorted, if it is a directory.
std::vector<std::filesystem::path> list_regular_files(const std::filesystem::path& path);

/// Returns the latest modification time of list_regular_files(path), or the minimum time if there are none.
std::filesystem::file_time_type get_latest_write_time(const std::filesystem::path& path);

/// Returns true if `path` is `directory` or lies below it, after symbolic links are resolved.
bool contains_path(const std::filesystem::path& directory, const std::filesystem::path& path);

}  // namespace jaunt
