#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "core/archive.hpp"
#include "parallel/communicator.hpp"

namespace jaunt {

using SerializeCallback = std::function<void(Archive&)>;

/// The two most recent checkpoints of the run whose result file is `output_path`. All member functions are
/// collective and require the OutputLock on `output_path`.
class CheckpointStore {
 public:
  CheckpointStore(const Communicator& communicator, const std::filesystem::path& output_path);

  /// Loads the most recent valid checkpoint and reports an invalid one through `log_warning`. Returns false
  /// if no run exists. Throws InputError if a run exists but cannot be resumed. Modifies no file.
  bool load_latest(const SerializeCallback& serialize,
                   const std::function<void(const std::string&)>& log_warning);

  /// Calls `serialize` twice: first to collect the shapes, then to write the distributed arrays without
  /// copying.
  void save_checkpoint(const SerializeCallback& serialize);

  /// Renames the existing run's files to backup names. Returns the new output path, or nullopt if no run
  /// exists.
  std::optional<std::filesystem::path> rename_to_backup() const;

 private:
  Communicator communicator_;
  std::filesystem::path output_path_, latest_path_, previous_path_;
  bool is_latest_valid_ = false;
};

/// Assumed disk write throughput, used until a write has been timed.
inline constexpr double kDiskBytesPerSecond = 5e8;

/// Returns the size of the checkpoint that `serialize` would produce. Collective.
std::size_t compute_checkpoint_bytes(const SerializeCallback& serialize);

}  // namespace jaunt
