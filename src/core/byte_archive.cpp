#include "core/byte_archive.hpp"

#include "core/format.hpp"
#include "jaunt/error.hpp"

namespace jaunt {

void ByteArchive::serialize_array(const std::string& path, ElementType type, void* data,
                                  std::size_t element_count) {
  const std::size_t byte_count = element_count * get_element_size(type);
  if (byte_count == 0) return;
  if (!is_loading()) {
    output_buffer_->append(static_cast<const char*>(data), byte_count);
    return;
  }
  if (byte_count > unread_bytes_.size())
    throw RunError(format_text("serialized state is truncated at entry {}: expected {} bytes, got {}", path,
                               byte_count, unread_bytes_.size()));
  unread_bytes_.remove_prefix(unread_bytes_.copy(static_cast<char*>(data), byte_count));
}

void ByteArchive::serialize_shard(const std::string& path, ElementType type, void* data, const Shard& shard) {
  for (int r = 0; r < shard.row_count && shard.column_count > 0; ++r) {
    serialize_array(path, type, static_cast<char*>(data) + r * shard.stride * get_element_size(type),
                    shard.column_count);
  }
}

}  // namespace jaunt
