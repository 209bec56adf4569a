#pragma once

#include "config/run_file.hpp"
#include "driver/step_machine.hpp"
#include "results/gathered_result.hpp"
#include "results/run_record.hpp"
#include "sampler/sampler.hpp"
#include "services/open_model.hpp"

namespace jaunt {

struct SamplingRun {
  StopStatus stop_status;
  RunRecord record;
  Draws draws;  ///< This rank's partition of the draws.
  ModeHistory history;
};

/// Starts, resumes or extends a run with run_step_machine(), and writes its results if storage.output_path is
/// set. `model` is the result of open_model(run_file). Throws InputError on resume if a fingerprint or a
/// reference evaluation has changed. Collective.
SamplingRun run_sampler(const Model& model, const RunFile& run_file, const StorageOptions& storage,
                        const ProgressObserver& observer, const Communicator& communicator);

/// Gathers on every rank the draws that the result file would contain. Collective.
GatheredResult gather_result(SamplingRun run, const Communicator& communicator);

}  // namespace jaunt
