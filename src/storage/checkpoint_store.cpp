#include "storage/checkpoint_store.hpp"

#include <system_error>

#include "core/format.hpp"
#include "core/profiler.hpp"
#include "jaunt/error.hpp"
#include "storage/atomic_file.hpp"
#include "storage/checkpoint_archive.hpp"
#include "storage/checksum.hpp"
#include "storage/run_files.hpp"

namespace jaunt {
namespace {

namespace fs = std::filesystem;

bool exists_on_root(const Communicator& communicator, const fs::path& path) {
  std::error_code ignored_error;
  return communicator.all_reduce_or(communicator.is_root() && fs::exists(path, ignored_error));
}

}  // namespace

CheckpointStore::CheckpointStore(const Communicator& communicator, const fs::path& output_path)
    : communicator_(communicator),
      output_path_(output_path),
      latest_path_(get_checkpoint_path(output_path)),
      previous_path_(get_previous_checkpoint_path(output_path)) {}

bool CheckpointStore::load_latest(const SerializeCallback& serialize,
                                  const std::function<void(const std::string&)>& log_warning) {
  const ScopedTimer timer(Activity::storage);
  std::string error_messages;
  for (const fs::path& path : {latest_path_, previous_path_}) {
    if (!exists_on_root(communicator_, path)) continue;
    if (const auto status = verify_checksum(communicator_, path); !status) {
      error_messages += format_text("{} {}. ", path.string(), status.error());
      continue;
    }
    if (path == previous_path_) {
      if (error_messages.empty()) error_messages = latest_path_.string() + " does not exist. ";
      log_warning(error_messages + "Falling back to " + path.filename().string());
    }
    const hdf5::Node file = open_jaunt_file(path);
    CheckpointReader reader(file, path.string());
    serialize(reader);
    is_latest_valid_ = path == latest_path_;
    return true;
  }
  if (error_messages.empty()) {
    if (!exists_on_root(communicator_, output_path_)) return false;
    error_messages = format_text("{} exists, but its checkpoint {} does not. ", output_path_.string(),
                                 latest_path_.string());
  }
  throw InputError(error_messages +
                   "The run cannot be resumed; --fresh backs up its files and starts a new run");
}

void CheckpointStore::save_checkpoint(const SerializeCallback& serialize) {
  const ScopedTimer timer(Activity::storage);
  CheckpointLayout layout;
  serialize(layout);
  const auto write_shards = [&](const hdf5::Node& file) {
    DistributedArrayWriter writer(file, communicator_);
    serialize(writer);
  };
  const auto finalize_file = [&](const fs::path& partial_path) {
    append_checksum(communicator_, partial_path);
    // Rotate only a valid checkpoint, so that a corrupt one never replaces the valid previous one.
    if (!is_latest_valid_) return;
    communicator_.run_on_root([&] {
      std::error_code error;
      fs::rename(latest_path_, previous_path_, error);
      if (error && error != std::errc::no_such_file_or_directory)
        throw RunError(format_text("cannot rename it to {}: {}", previous_path_.string(), error.message()));
    });
  };
  write_file_atomically(
      communicator_, latest_path_,
      {"checkpoint", layout.get_byte_count(), [&](const hdf5::Node& file) { layout.write_layout(file); },
       write_shards, finalize_file});
  is_latest_valid_ = true;
}

std::optional<fs::path> CheckpointStore::rename_to_backup() const {
  std::string backup_path;
  communicator_.run_on_root([&] {
    if (!has_run_files(output_path_)) return;
    backup_path = find_backup_path(output_path_);
    // The result file comes first: if renaming is interrupted, the remaining checkpoints can still be
    // resumed.
    const auto source_paths = list_run_files(output_path_), destination_paths = list_run_files(backup_path);
    for (std::size_t i = 0; i < source_paths.size(); ++i) {
      if (fs::exists(source_paths[i])) fs::rename(source_paths[i], destination_paths[i]);
    }
  });
  communicator_.broadcast_values(backup_path);
  return backup_path.empty() ? std::nullopt : std::optional<fs::path>(backup_path);
}

std::size_t compute_checkpoint_bytes(const SerializeCallback& serialize) {
  CheckpointLayout layout;
  serialize(layout);
  return layout.get_byte_count();
}

}  // namespace jaunt
