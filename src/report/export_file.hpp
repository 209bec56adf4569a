#pragma once

#include <filesystem>
#include <functional>
#include <istream>
#include <string_view>
#include <vector>

namespace jaunt {

using ChunkWriter = std::function<void(std::string_view)>;

/// A text file that a command exports: draws, a report, a plot or labels. It replaces only an earlier export,
/// so no spelling of its path and no link can make it overwrite an input, a result or a checkpoint.
struct ExportFile {
  std::filesystem::path path;
  /// Files that are not replaced even if they are earlier exports: the inputs and the output of the run.
  std::vector<std::filesystem::path> protected_paths{};
  /// Optional. Recognizes an earlier export other than draws, a report or a plot by its content.
  std::function<bool(std::istream&)> is_earlier_export{};

  /// Throws InputError if `path` is not writable or must not be replaced.
  void check_path() const;

  /// Calls check_path(), then writes the chunks that `generate_content` passes to its argument.
  void write_chunks(const std::function<void(const ChunkWriter&)>& generate_content) const;
  void write_text(std::string_view text) const;
};

}  // namespace jaunt
