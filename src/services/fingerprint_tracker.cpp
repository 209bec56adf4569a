#include "services/fingerprint_tracker.hpp"

#include <algorithm>
#include <ranges>
#include <vector>

#include "core/file_contents.hpp"
#include "core/format.hpp"
#include "core/hash.hpp"

namespace jaunt {
namespace {

constexpr std::string_view kFileComponentPrefix = "the file of option ";
constexpr std::size_t kMaxListedComponentCount = 5;

std::string make_file_component_name(const std::string& option) {
  return format_text("{}{}", kFileComponentPrefix, option);
}

}  // namespace

FingerprintTracker::FingerprintTracker(const Likelihood& likelihood, const std::filesystem::path& output_path)
    : provider_(dynamic_cast<const FingerprintProvider*>(&likelihood)) {
  if (provider_ == nullptr) return;
  fingerprints_ = provider_->compute_fingerprints();
  for (const auto& [option, request] : provider_->get_requested_paths()) {
    std::vector<std::string>& hashes = fingerprints_[make_file_component_name(option)];
    // A file that does not exist at the request is one that the model may create.
    if (request.request_write_time == std::filesystem::file_time_type::min() ||
        contains_path(request.path, output_path))
      continue;
    std::string file_hashes;
    for (const std::filesystem::path& file : list_regular_files(request.path))
      file_hashes += file.lexically_relative(request.path).string() + compute_file_hash(file);
    hashes = {compute_hash(file_hashes)};
  }
  detect_mutable_files();
}

void FingerprintTracker::detect_mutable_components() {
  if (provider_ == nullptr) return;
  ModelFingerprints current = provider_->compute_fingerprints();
  for (const std::string& name : current | std::views::keys) fingerprints_.try_emplace(name);
  for (auto& [name, hashes] : fingerprints_) {
    if (!name.starts_with(kFileComponentPrefix) && current[name] != hashes) hashes.clear();
  }
}

void FingerprintTracker::detect_mutable_files() {
  if (provider_ == nullptr) return;
  for (const auto& [option, request] : provider_->get_requested_paths()) {
    if (get_latest_write_time(request.path) != request.request_write_time)
      fingerprints_[make_file_component_name(option)].clear();
  }
}

std::expected<void, std::string> FingerprintTracker::compare_fingerprints(
    const FingerprintTracker& stored) const {
  std::vector<std::string> changed_names;
  for (const auto& [name, hashes] : fingerprints_) {
    const auto entry = stored.fingerprints_.find(name);
    if (entry == stored.fingerprints_.end() || entry->second.empty() || hashes.empty()) continue;
    if (std::ranges::find_first_of(hashes, entry->second) == hashes.end()) changed_names.push_back(name);
  }
  if (changed_names.empty()) return {};
  return std::unexpected(join_text(changed_names | std::views::take(kMaxListedComponentCount), ", ") +
                         (changed_names.size() > kMaxListedComponentCount ? ", ..." : ""));
}

void FingerprintTracker::copy_mutable_flags(const FingerprintTracker& stored) {
  for (const auto& [name, hashes] : stored.fingerprints_) {
    if (hashes.empty()) fingerprints_[name].clear();
  }
}

void FingerprintTracker::serialize(Archive& archive) {
  auto names = fingerprints_ | std::views::keys | std::ranges::to<std::vector<std::string>>();
  auto hashes = fingerprints_ | std::views::values | std::ranges::to<std::vector>();
  archive("names", names);
  archive("hashes", hashes);
  if (archive.is_loading())
    fingerprints_ = std::views::zip(names, hashes) | std::ranges::to<ModelFingerprints>();
}

}  // namespace jaunt
