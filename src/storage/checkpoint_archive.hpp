// Checkpoint layout: /index has one text line per entry, in serialization order; /values has the concatenated
// bytes of the replicated entries; /spread/0, /spread/1, ... are the distributed arrays.
#pragma once

#include <string>
#include <vector>

#include "core/archive.hpp"
#include "storage/hdf5.hpp"

namespace jaunt {

/// First pass of saving: records the replicated values and the shapes of the distributed arrays.
class CheckpointLayout final : public Archive {
 public:
  bool is_loading() const override { return false; }
  std::size_t get_byte_count() const;
  void write_layout(const hdf5::Node& file) const;

 private:
  void serialize_array(const std::string& path, ElementType type, void* data,
                       std::size_t element_count) override;
  void serialize_shard(const std::string& path, ElementType type, void* data, const Shard& shard) override;

  std::string index_, values_;
  std::vector<std::pair<ElementType, hdf5::Shape>> distributed_arrays_;
};

/// Second pass of saving: writes the distributed arrays. Collective.
class DistributedArrayWriter final : public Archive {
 public:
  DistributedArrayWriter(const hdf5::Node& file, const Communicator& communicator)
      : group_(file.open_child("spread")), communicator_(communicator) {}
  bool is_loading() const override { return false; }

 private:
  void serialize_array(const std::string&, ElementType, void*, std::size_t) override {}
  void serialize_shard(const std::string& path, ElementType type, void* data, const Shard& shard) override;

  hdf5::Node group_;
  Communicator communicator_;
  int next_dataset_index_ = 0;
};

/// Loads a checkpoint. Throws InputError if an entry's name, type or shape differs from the expected one.
class CheckpointReader final : public Archive {
 public:
  CheckpointReader(const hdf5::Node& file, std::string file_name);
  bool is_loading() const override { return true; }

 private:
  void serialize_array(const std::string& path, ElementType type, void* data,
                       std::size_t element_count) override;
  void serialize_shard(const std::string& path, ElementType type, void* data, const Shard& shard) override;
  bool is_next_entry(const std::string& path) override;
  void skip_obsolete_entries();
  void consume_index_entry(std::string_view expected_entry);

  hdf5::Node group_;
  std::string file_name_, index_, values_;
  std::size_t index_offset_ = 0, values_offset_ = 0;
  int next_dataset_index_ = 0;
};

}  // namespace jaunt
