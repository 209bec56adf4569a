#pragma once

#include <string>
#include <string_view>

#include "core/archive.hpp"

namespace jaunt {

/// An in-memory archive for MPI messages. Stores values in order, without their names. Of a distributed
/// array, it stores only this rank's shard.
class ByteArchive final : public Archive {
 public:
  /// Saves by appending to `bytes`.
  explicit ByteArchive(std::string* bytes) : output_buffer_(bytes) {}
  /// Loads from `bytes`, which must outlive the archive.
  explicit ByteArchive(std::string_view bytes) : unread_bytes_(bytes) {}

  bool is_loading() const override { return output_buffer_ == nullptr; }

 private:
  void serialize_array(const std::string& path, ElementType type, void* data,
                       std::size_t element_count) override;
  void serialize_shard(const std::string& path, ElementType type, void* data, const Shard& shard) override;

  std::string* output_buffer_ = nullptr;
  std::string_view unread_bytes_;
};

}  // namespace jaunt
