#include "report/export_file.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <string>

#include "core/format.hpp"
#include "jaunt/error.hpp"
#include "report/csv.hpp"
#include "report/markup.hpp"
#include "report/scaling_report.hpp"
#include "storage/file_descriptor.hpp"
#include "storage/run_files.hpp"

namespace jaunt {
namespace {

namespace fs = std::filesystem;

bool is_replaceable(const ExportFile& export_file) {
  std::error_code ignored_error;
  if (!fs::is_regular_file(export_file.path, ignored_error) || fs::is_empty(export_file.path, ignored_error))
    return true;
  constexpr std::size_t kPrefixBytes = 1 << 24;  // Exceeds the header of any draws file.
  std::ifstream file(export_file.path);
  std::string prefix(std::min<std::size_t>(kPrefixBytes, fs::file_size(export_file.path)), '\0');
  if (!file.read(prefix.data(), std::ssize(prefix))) return false;
  return has_draws_header(prefix) || has_report_header(prefix) || has_scaling_plot_header(prefix) ||
         (export_file.is_earlier_export && export_file.is_earlier_export(file.seekg(0)));
}

std::string format_write_error(const fs::path& path) {
  return format_text("cannot write {}: {}", path.string(), std::strerror(errno));
}

}  // namespace

void ExportFile::check_path() const {
  const std::string name = path.string();
  std::error_code ignored_error;
  for (const fs::path& protected_path : protected_paths) {
    if (fs::absolute(path).lexically_normal() == (fs::current_path() / protected_path).lexically_normal() ||
        fs::equivalent(path, protected_path, ignored_error)) {
      throw InputError(
          format_text("{}: the export would overwrite {}, which is an input or the output of the run", name,
                      protected_path.string()));
    }
  }
  if (name.ends_with(".h5") || has_auxiliary_suffix(path))
    throw InputError(name +
                     ": this suffix is reserved for result and checkpoint files; use a different file name");
  if (fs::is_directory(path, ignored_error)) throw InputError(name + ": the path is a directory");
  if (!is_replaceable(*this)) {
    throw InputError(name +
                     ": the export would overwrite a file that is not an earlier export; move that file, or "
                     "use a different file name");
  }
  const fs::path checked_path = fs::exists(path, ignored_error) ? path : get_parent_directory(path);
  if (access(checked_path.c_str(), W_OK) != 0) throw InputError(format_write_error(path));
}

void ExportFile::write_chunks(const std::function<void(const ChunkWriter&)>& generate_content) const {
  check_path();
  std::ofstream file(path);
  if (!file) throw InputError(format_write_error(path));
  generate_content([&](std::string_view text) {
    if (!(file << text)) throw RunError(format_write_error(path));
  });
  file.close();
  if (!file) throw RunError(format_write_error(path));
}

void ExportFile::write_text(std::string_view text) const {
  write_chunks([&](const ChunkWriter& write_chunk) { write_chunk(text); });
}

}  // namespace jaunt
