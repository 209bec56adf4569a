#pragma once

#include <mpi.h>

#include <filesystem>
#include <optional>

namespace jaunt {

/// Communicator, output file and time limits of a run. None of these fields affects the result.
struct Execution {
  /// Every rank of the communicator makes the same call. If MPI is not initialized, jaunt initializes it and
  /// finalizes it at exit.
  MPI_Comm communicator = MPI_COMM_WORLD;
  std::filesystem::path
      output{};        ///< Result and checkpoint file; repeating the call resumes. Empty: no files.
  bool fresh = false;  ///< Rename an existing output file to a backup instead of resuming.
  std::optional<double> max_seconds{};
  std::optional<double> checkpoint_seconds{};
  bool progress = false;  ///< Print progress to standard error.
};

}  // namespace jaunt
