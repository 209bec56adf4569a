#pragma once

#include <filesystem>

#include "driver/step_machine.hpp"
#include "model/model.hpp"
#include "sampler/resolved_settings.hpp"

namespace jaunt {

/// Estimated size, summed over all ranks, of the data that scales with the walker count and the stored draws.
struct StorageEstimate {
  StorageEstimate(const Model& model, const ResolvedSettings& resolved_settings, double sweep_count);

  double checkpoint_bytes, result_bytes;
  double get_memory_bytes() const { return checkpoint_bytes + result_bytes; }
};

/// Throws InputError if a node has too little memory for its ranks' fraction of `required_bytes`. Collective.
void require_memory(double required_bytes, const Communicator& communicator);

/// Warns through `observer` if the file system of `output_path` has less than `required_bytes` available.
void check_disk_space(double required_bytes, const std::filesystem::path& output_path,
                      const ProgressObserver& observer, const Communicator& communicator);

/// Returns the peak resident set size of this process.
double read_peak_memory_bytes();

}  // namespace jaunt
