#include "storage/output_path.hpp"

#include <algorithm>
#include <fstream>
#include <string>

#include "core/format.hpp"
#include "jaunt/error.hpp"
#include "storage/atomic_file.hpp"
#include "storage/run_files.hpp"

namespace jaunt {
namespace {

namespace fs = std::filesystem;

bool has_content(const fs::path& path) { return fs::is_regular_file(path) && !fs::is_empty(path); }

void reject_foreign_file(const fs::path& path) {
  if (has_content(path)) {
    throw RunError(format_text(
        "{} exists and is not a file of a jaunt run; move it, or use another output path", path.string()));
  }
}

/// Returns an empty string if `path` is not a readable jaunt file.
std::string detect_file_kind(const fs::path& path) {
  try {
    return read_file_kind(hdf5::Node::open_read_only(path));
  } catch (const RunError&) {
    return "";
  }
}

// A partial file that a killed job left starts with the HDF5 signature, or with preallocated zeros.
void check_partial_file(const fs::path& path) {
  if (has_content(path) && !hdf5::Node::has_signature(path) && std::ifstream(path).get() != 0)
    reject_foreign_file(path);
}

void check_run_files(const fs::path& output_path) {
  if (has_auxiliary_suffix(output_path))
    throw RunError("the suffix is reserved for checkpoint, lock and partial files");
  if (fs::exists(output_path) && !fs::is_regular_file(output_path))
    throw RunError("the path is a directory or a device");
  const std::string kind = detect_file_kind(output_path);
  if (kind == "checkpoint") throw RunError("the file is a checkpoint");
  // One recognizable file identifies a run, whose other files may be corrupt.
  const fs::path checkpoint_path = get_checkpoint_path(output_path);
  if (kind.empty() && !hdf5::Node::has_signature(checkpoint_path) &&
      !hdf5::Node::has_signature(get_previous_checkpoint_path(output_path)))
    std::ranges::for_each(list_run_files(output_path), reject_foreign_file);
  reject_foreign_file(get_lock_path(output_path));
  check_partial_file(get_partial_path(output_path));
  check_partial_file(get_partial_path(checkpoint_path));
}

}  // namespace

void check_output_path(const fs::path& output_path) {
  try {
    check_run_files(output_path);
  } catch (const std::runtime_error& error) {
    throw InputError(format_text("cannot write {}: {}", output_path.string(), error.what()));
  }
}

}  // namespace jaunt
