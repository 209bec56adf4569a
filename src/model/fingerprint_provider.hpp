#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace jaunt {

/// Maps the name of each component of a model, such as its code or an array that it reads, to its hashes. A
/// component is unchanged if any one of its hashes is unchanged.
using ModelFingerprints = std::map<std::string, std::vector<std::string>>;

/// A file or directory whose path the model requested.
struct RequestedPath {
  std::filesystem::path path;
  std::filesystem::file_time_type request_write_time;  ///< get_latest_write_time(path) at the request.
};

/// An optional second base class of a Likelihood whose definition can be inspected.
class FingerprintProvider {
 public:
  virtual ~FingerprintProvider() = default;

  /// Hashes the current state of the components, including any that an evaluation modifies.
  virtual ModelFingerprints compute_fingerprints() const = 0;

  /// Returns the paths by option name.
  virtual std::map<std::string, RequestedPath> get_requested_paths() const { return {}; }
};

}  // namespace jaunt
