#pragma once

#include <expected>
#include <filesystem>
#include <string>

#include "core/archive.hpp"
#include "model/fingerprint_provider.hpp"
#include "model/likelihood.hpp"

namespace jaunt {

/// The fingerprints of a model's components during a run. A component that changes while the model runs, such
/// as a counter, a cache or a log file, is mutable state: its hashes are cleared, and it is never compared
/// again. Not collective.
class FingerprintTracker {
 public:
  FingerprintTracker() = default;
  /// Hashes the components of `likelihood` and the files that it requested, except a directory that contains
  /// `output_path`. Tracks nothing unless `likelihood` is a FingerprintProvider.
  FingerprintTracker(const Likelihood& likelihood, const std::filesystem::path& output_path);

  /// Marks the components that have changed since construction as mutable. Files are excluded.
  void detect_mutable_components();
  /// Marks the files that were written since the model requested them as mutable. Call it early in the run,
  /// because a later write may be the user's edit.
  void detect_mutable_files();

  /// Lists the components that differ from those of `stored` and are mutable in neither.
  std::expected<void, std::string> compare_fingerprints(const FingerprintTracker& stored) const;
  void copy_mutable_flags(const FingerprintTracker& stored);

  void serialize(Archive& archive);

 private:
  const FingerprintProvider* provider_ = nullptr;
  ModelFingerprints fingerprints_;
};

}  // namespace jaunt
