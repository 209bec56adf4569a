#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/archive.hpp"
#include "parallel/communicator.hpp"
#include "storage/checksum.hpp"

namespace jaunt::hdf5 {

using ElementType = Archive::ElementType;
using Shape = std::vector<std::size_t>;

/// Returns `return_code`, or throws RunError with the innermost HDF5 error if it is negative.
std::int64_t check_hdf5_call(std::int64_t return_code);

/// Owns one HDF5 identifier. Every function in this namespace throws RunError on failure.
class Handle {
 public:
  explicit Handle(std::int64_t id);
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  ~Handle();
  operator std::int64_t() const { return id_; }

  /// Closes the identifier. Unlike the destructor, throws if flushing buffered data fails.
  void close();

 private:
  std::int64_t id_;
};

/// A rectangular selection of a dataset: the `start` index and the element `count` along each axis.
struct Hyperslab {
  Shape start, count;
};

/// A file, group or dataset. If several ranks have the file open, every call is collective and no object may
/// be created.
class Node {
 public:
  static Node open_read_only(const std::filesystem::path& path);
  /// In these two, `write_log` records every dataset write and must outlive the file.
  static Node create_file(const std::filesystem::path& path, WriteLog& write_log);
  static Node open_for_writing(const std::filesystem::path& path, WriteLog& write_log,
                               const Communicator& communicator);
  /// Returns whether `path` is a readable file with an HDF5 signature. The file may be truncated.
  static bool has_signature(const std::filesystem::path& path);
  const Handle& get_handle() const { return handle_; }
  void close() { handle_.close(); }

  bool has_child(const std::string& name) const;
  Node open_child(const std::string& name) const;
  Node create_group(const std::string& name) const;
  /// Creates a contiguous dataset whose storage is allocated immediately and left uninitialized.
  Node create_dataset(const std::string& name, ElementType type, const Shape& shape) const;
  /// Creates a dataset of the given `shape` and writes all `values` to it.
  Node write_dataset(const std::string& name, ElementType type, const void* values, const Shape& shape) const;

  void set_attribute(const std::string& name, const std::string& text) const;
  void set_attribute(const std::string& name, std::int64_t value) const;
  bool has_attribute(const std::string& name) const;
  std::string read_string_attribute(const std::string& name) const;
  std::int64_t read_integer_attribute(const std::string& name) const;

  Shape get_shape() const;
  std::size_t get_element_count() const;
  /// Reads the entire dataset into `values`, converted to `type`.
  void read_values(ElementType type, void* values) const;
  /// Transfer between `hyperslabs`, in file order, and the contiguous buffer `values`. For a write, `type` is
  /// that of the dataset, and each hyperslab is contiguous in the file.
  void write_values(ElementType type, const void* values, std::span<const Hyperslab> hyperslabs) const;
  void read_values(ElementType type, void* values, std::span<const Hyperslab> hyperslabs) const;
  /// Transfer this rank's columns of a dataset whose row count and total column count are those of `shard`.
  void write_values(ElementType type, const void* values, const Archive::Shard& shard) const;
  void read_values(ElementType type, void* values, const Archive::Shard& shard) const;

  /// Makes this dataset a dimension scale (coordinate variable) called `name`, as netCDF and ArviZ require.
  void make_dimension_scale(const std::string& name) const;
  /// Attaches this dimension scale to `axis` of each of `datasets`. Call it once per scale.
  void attach_to_datasets(std::span<const Node> datasets, unsigned axis) const;

 private:
  Node(std::int64_t id, bool is_collective, WriteLog* write_log)
      : handle_(id), is_collective_(is_collective), write_log_(write_log) {}
  void record_write(ElementType type, const void* values, std::size_t first_index,
                    std::size_t element_count) const;

  Handle handle_;
  bool is_collective_;
  WriteLog* write_log_;
};

}  // namespace jaunt::hdf5
