#include "storage/atomic_file.hpp"

#include <optional>

#include "core/format.hpp"
#include "core/profiler.hpp"
#include "storage/file_descriptor.hpp"
#include "storage/run_files.hpp"

namespace jaunt {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMetadataBytes = 1 << 16;

// HDF5 cannot close a file after a failed write, and MPI-IO may not report one, so allocate `byte_count`
// first.
void preallocate_file(const fs::path& path, std::size_t byte_count) {
  const FileDescriptor file(path, O_WRONLY | O_CREAT);
  const int return_code = fallocate(file, 0, 0, static_cast<off_t>(byte_count));
  if (return_code != 0 && errno != EOPNOTSUPP) check_system_call(return_code);
}

void create_partial_file(const fs::path& partial_path, const AtomicFileSpec& spec, WriteLog& write_log) {
  // Unlink instead of truncating: ranks of a killed job may still be writing to the previous partial file.
  fs::remove(partial_path);
  preallocate_file(partial_path, spec.byte_count + kMetadataBytes);
  fs::remove(partial_path);
  hdf5::Node file = hdf5::Node::create_file(partial_path, write_log);
  file.set_attribute("jaunt_kind", spec.kind);
  file.set_attribute("jaunt_format_version", kFormatVersion);
  file.set_attribute("jaunt_version", JAUNT_VERSION);
  spec.create_layout(file);
  file.close();
  preallocate_file(partial_path, fs::file_size(partial_path));
}

// MPI-IO receives the directory as a descriptor, so that the path is short and has no colon: Open MPI copies
// it to a buffer of 256 bytes, and ROMIO reads the text before a colon as a file system type.
void write_shards(const Communicator& communicator, const fs::path& partial_path, const AtomicFileSpec& spec,
                  WriteLog& write_log) {
  std::optional<FileDescriptor> directory;
  fs::path short_path;
  communicator.run_and_propagate_errors([&] {
    const int descriptor = directory.emplace(get_parent_directory(partial_path), O_PATH | O_DIRECTORY);
    short_path = format_text("/proc/self/fd/{}", descriptor) / partial_path.filename();
  });
  hdf5::Node file = hdf5::Node::open_for_writing(short_path, write_log, communicator);
  spec.write_shards(file);
  file.close();
}

void flush_to_disk(const fs::path& path) {
  const int return_code = fsync(FileDescriptor(path, O_RDONLY));
  if (return_code != 0 && errno != EINVAL)
    check_system_call(return_code);  // Some file systems cannot fsync a directory.
}

}  // namespace

void write_file_atomically(const Communicator& communicator, const fs::path& path,
                           const AtomicFileSpec& spec) {
  const ScopedTimer timer(Activity::storage);
  const fs::path partial_path = get_partial_path(path);
  try {
    WriteLog write_log;
    communicator.run_on_root([&] { create_partial_file(partial_path, spec, write_log); });
    if (spec.write_shards) write_shards(communicator, partial_path, spec, write_log);
    communicator.run_and_propagate_errors([&] { flush_to_disk(partial_path); });
    communicator.run_and_propagate_errors([&] { write_log.verify_file(partial_path); });
    if (spec.finalize_file) spec.finalize_file(partial_path);
    communicator.run_on_root([&] {
      fs::rename(partial_path, path);
      flush_to_disk(get_parent_directory(path));
    });
  } catch (const std::runtime_error& error) {
    if (communicator.is_root()) ::unlink(partial_path.c_str());
    throw RunError(
        format_text("cannot write {}: {}. Previously saved files are intact", path.string(), error.what()));
  }
}

hdf5::Node open_jaunt_file(const fs::path& path) {
  try {
    if (!fs::exists(path) && fs::exists(get_lock_path(path))) {
      throw RunError("the run has not written its first checkpoint");
    }
    const FileDescriptor read_access_probe(path, O_RDONLY | O_NONBLOCK);
    if (!fs::is_regular_file(path)) throw RunError("the path is not a regular file");
    hdf5::Node file = hdf5::Node::open_read_only(path);
    if (!file.has_attribute("jaunt_format_version"))
      throw RunError("not a jaunt file: the attribute jaunt_format_version is missing");
    const std::int64_t version = file.read_integer_attribute("jaunt_format_version");
    if (version > kFormatVersion) {
      throw RunError(format_text("the file has format version {}, but the maximum supported version is {}",
                                 version, kFormatVersion));
    }
    return file;
  } catch (const std::runtime_error& error) {
    throw InputError(format_text("cannot read {}: {}", path.string(), error.what()));
  }
}

std::string read_file_kind(const hdf5::Node& file) { return file.read_string_attribute("jaunt_kind"); }

}  // namespace jaunt
