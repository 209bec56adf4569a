#include "results/result_writer.hpp"

#include <algorithm>
#include <cstdint>
#include <expected>
#include <nlohmann/json.hpp>
#include <tuple>
#include <vector>

#include "core/format.hpp"
#include "storage/hdf5_merge.hpp"
#include "storage/run_files.hpp"

namespace jaunt {
namespace {

/// Returns a tuple that increases as a run advances. Each kind of summary has only some of these keys.
auto parse_run_length(const std::string& summary_json) {
  const auto json = nlohmann::json::parse(summary_json);
  return std::tuple(json.value("evaluations", std::int64_t{0}), json.value("sweeps", std::int64_t{0}),
                    json.value("iterations", std::int64_t{0}),
                    json.value("measurements", nlohmann::json()).size(), json.value("finished", false));
}

/// Copies the user's additions from the file at `path` to `new_file`. Returns the reason if replacing the
/// file would lose data nonetheless.
std::expected<void, std::string> merge_previous_result(const std::filesystem::path& path,
                                                       const hdf5::Node& new_file,
                                                       const std::string& summary_json,
                                                       const std::set<std::string>& generated_paths) {
  try {
    const hdf5::Node previous_file = open_jaunt_file(path);
    if (read_file_kind(previous_file) != read_file_kind(new_file))
      return std::unexpected("it is the result of another command");
    const auto previous_length = parse_run_length(previous_file.read_string_attribute("summary")),
               new_length = parse_run_length(summary_json);
    const std::vector<std::string> failed_paths = hdf5::merge_missing_objects(
        previous_file, new_file,
        {.excluded_paths = generated_paths, .may_share_scales = previous_length == new_length});
    if (previous_length > new_length) return std::unexpected("it is the result of a longer run");
    if (!failed_paths.empty()) {
      return std::unexpected("these additions are valid only in that file: " + join_text(failed_paths, ", "));
    }
    return {};
  } catch (const std::exception& error) {
    return std::unexpected(error.what());
  }
}

}  // namespace

void replace_result_file(const ResultDestination& destination, const std::string& summary_json,
                         const AtomicFileSpec& spec, const std::set<std::string>& generated_paths) {
  const auto& [communicator, path, log_message] = destination;
  std::error_code size_error;
  const std::size_t previous_size = communicator.is_root() ? std::filesystem::file_size(path, size_error) : 0;
  const std::size_t previous_byte_count = size_error ? 0 : previous_size;
  std::expected<void, std::string> merge_status;
  const auto create_layout = [&](const hdf5::Node& file) {
    file.set_attribute("summary", summary_json);
    if (spec.create_layout) spec.create_layout(file);
    if (previous_byte_count > 0)
      merge_status = merge_previous_result(path, file, summary_json, generated_paths);
  };
  const auto back_up_previous_file = [&](const std::filesystem::path& /*partial_path*/) {
    communicator.run_on_root([&] {
      if (merge_status) return;
      const std::filesystem::path backup_path = find_backup_path(path);
      std::filesystem::rename(path, backup_path);
      if (log_message)
        log_message(
            format_text("renamed the previous result to {}: {}", backup_path.string(), merge_status.error()));
    });
  };
  write_file_atomically(communicator, path,
                        {spec.kind, std::max(spec.byte_count + summary_json.size(), previous_byte_count),
                         create_layout, spec.write_shards, back_up_previous_file});
}

}  // namespace jaunt
