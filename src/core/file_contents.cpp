#include "core/file_contents.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

#include "core/hash.hpp"

namespace jaunt {

std::string read_file_contents(const std::filesystem::path& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return std::move(contents).str();
}

std::string compute_file_hash(const std::filesystem::path& path) {
  std::string hash;
  std::array<char, 1 << 16> block;
  for (std::ifstream file(path, std::ios::binary); file;) {
    file.read(block.data(), block.size());
    hash += compute_hash({block.data(), static_cast<std::size_t>(file.gcount())});
    hash = compute_hash(hash);
  }
  return hash;
}

std::vector<std::filesystem::path> list_regular_files(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  std::error_code ignored_error;
  if (fs::is_regular_file(path, ignored_error)) return {path};
  std::vector<fs::path> files;
  for (fs::recursive_directory_iterator entry(path, fs::directory_options::skip_permission_denied,
                                              ignored_error);
       entry != std::default_sentinel; entry.increment(ignored_error)) {
    if (entry->is_regular_file(ignored_error)) files.push_back(entry->path());
  }
  std::ranges::sort(files);
  return files;
}

std::filesystem::file_time_type get_latest_write_time(const std::filesystem::path& path) {
  auto latest_time = std::filesystem::file_time_type::min();
  std::error_code ignored_error;
  for (const std::filesystem::path& file : list_regular_files(path))
    latest_time = std::max(latest_time, std::filesystem::last_write_time(file, ignored_error));
  return latest_time;
}

bool contains_path(const std::filesystem::path& directory, const std::filesystem::path& path) {
  std::error_code ignored_error;
  const std::filesystem::path relative_path =
      std::filesystem::relative(std::filesystem::absolute(path, ignored_error), directory, ignored_error);
  return !relative_path.empty() && *relative_path.begin() != "..";
}

}  // namespace jaunt
