#include "storage/checkpoint_archive.hpp"

#include <sstream>

#include "core/format.hpp"
#include "jaunt/error.hpp"

namespace jaunt {
namespace {

using ElementType = Archive::ElementType;

constexpr const char* kTypeNames[] = {"uint8", "int32", "int64", "float32", "float64"};

std::string format_index_entry(const std::string& path, ElementType type, std::size_t element_count) {
  return format_text("{} {} {}\n", path, kTypeNames[static_cast<int>(type)], element_count);
}

std::string format_index_entry(const std::string& path, ElementType type, const Archive::Shard& shard) {
  return format_text("{} {} {}x{}\n", path, kTypeNames[static_cast<int>(type)], shard.row_count,
                     shard.total_column_count);
}

std::string read_dataset_bytes(const hdf5::Node& dataset) {
  std::string bytes(dataset.get_element_count(), '\0');
  dataset.read_values(ElementType::uint8, bytes.data());
  return bytes;
}

std::string_view get_first_line(std::string_view text) { return text.substr(0, text.find('\n')); }

}  // namespace

void CheckpointLayout::serialize_array(const std::string& path, ElementType type, void* data,
                                       std::size_t element_count) {
  index_ += format_index_entry(path, type, element_count);
  if (element_count > 0)
    values_.append(static_cast<const char*>(data), element_count * get_element_size(type));
}

void CheckpointLayout::serialize_shard(const std::string& path, ElementType type, void* /*data*/,
                                       const Shard& shard) {
  index_ += format_index_entry(path, type, shard);
  distributed_arrays_.emplace_back(
      type, hdf5::Shape{static_cast<std::size_t>(shard.row_count), shard.total_column_count});
}

std::size_t CheckpointLayout::get_byte_count() const {
  std::size_t byte_count = index_.size() + values_.size();
  for (const auto& [type, shape] : distributed_arrays_)
    byte_count += get_element_size(type) * shape[0] * shape[1];
  return byte_count;
}

void CheckpointLayout::write_layout(const hdf5::Node& file) const {
  file.write_dataset("index", ElementType::uint8, index_.data(), {index_.size()});
  file.write_dataset("values", ElementType::uint8, values_.data(), {values_.size()});
  const hdf5::Node group = file.create_group("spread");
  for (std::size_t i = 0; i < distributed_arrays_.size(); ++i) {
    group.create_dataset(std::to_string(i), distributed_arrays_[i].first, distributed_arrays_[i].second);
  }
}

void DistributedArrayWriter::serialize_shard(const std::string& /*path*/, ElementType type, void* data,
                                             const Shard& shard) {
  const hdf5::Node dataset = group_.open_child(std::to_string(next_dataset_index_++));
  communicator_.run_and_propagate_errors([&] { dataset.write_values(type, data, shard); });
}

CheckpointReader::CheckpointReader(const hdf5::Node& file, std::string file_name)
    : group_(file.open_child("spread")),
      file_name_(std::move(file_name)),
      index_(read_dataset_bytes(file.open_child("index"))),
      values_(read_dataset_bytes(file.open_child("values"))) {}

// Upgrades format 1, which also stored the end points of mode search restarts. Those are no longer used.
void CheckpointReader::skip_obsolete_entries() {
  for (;;) {
    const std::string line(get_first_line(std::string_view(index_).substr(index_offset_)));
    if (line.find("/warm_up/hunting/ends/") == std::string::npos) return;
    std::string path, type;
    std::size_t element_count = 0;
    std::istringstream(line) >> path >> type >> element_count;
    values_offset_ +=
        element_count *
        get_element_size(static_cast<ElementType>(std::ranges::find(kTypeNames, type) - kTypeNames));
    index_offset_ += line.size() + 1;
  }
}

bool CheckpointReader::is_next_entry(const std::string& path) {
  skip_obsolete_entries();
  const std::string_view remaining_index = std::string_view(index_).substr(index_offset_);
  return remaining_index.starts_with(path + " ") || remaining_index.starts_with(path + "/");
}

void CheckpointReader::consume_index_entry(std::string_view expected_entry) {
  skip_obsolete_entries();
  const std::string_view remaining_index = std::string_view(index_).substr(index_offset_);
  if (!remaining_index.starts_with(expected_entry)) {
    throw InputError(
        format_text("{} has the entry \"{}\", expected \"{}\": it was written for a different problem or by "
                    "a different version of jaunt. "
                    "--fresh backs up its files and starts a new run",
                    file_name_, get_first_line(remaining_index), get_first_line(expected_entry)));
  }
  index_offset_ += expected_entry.size();
}

void CheckpointReader::serialize_array(const std::string& path, ElementType type, void* data,
                                       std::size_t element_count) {
  consume_index_entry(format_index_entry(path, type, element_count));
  const std::size_t byte_count = element_count * get_element_size(type);
  if (values_offset_ + byte_count > values_.size()) {
    throw InputError(format_text("{} is corrupt: /values has {} bytes, but the entry {} ends at byte {}",
                                 file_name_, values_.size(), path, values_offset_ + byte_count));
  }
  values_offset_ += values_.copy(static_cast<char*>(data), byte_count, values_offset_);
}

void CheckpointReader::serialize_shard(const std::string& path, ElementType type, void* data,
                                       const Shard& shard) {
  consume_index_entry(format_index_entry(path, type, shard));
  group_.open_child(std::to_string(next_dataset_index_++)).read_values(type, data, shard);
}

}  // namespace jaunt
