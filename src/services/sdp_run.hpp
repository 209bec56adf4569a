// Runs the SDP solvers with progress reports, checkpoints and a result file. All functions are collective.
#pragma once

#include <vector>

#include "driver/step_machine.hpp"
#include "formats/graph_file.hpp"
#include "results/sdp_result_file.hpp"

namespace jaunt {

/// Execution context of a run: storage options, progress callbacks and communicator.
struct SdpJob {
  StorageOptions storage;
  ProgressObserver observer;
  Communicator communicator;
  /// Adds to the JSON the peak memory and this rank's CPU seconds for reading, solving and rounding.
  bool should_include_timings = false;
};

template <class Result>
struct SdpRun {
  Result result;
  SdpRecord record;
  StopStatus stop_status;
};

/// This, run_qubo() and run_embedding() read only the root's graph and names.
SdpRun<MaxCutResult> run_max_cut(Graph graph, const VertexNames& vertex_names, const MaxCutOptions& options,
                                 const SdpJob& job);

SdpRun<QuboResult> run_qubo(QuboGraph problem, const VertexNames& variable_names,
                            const MaxCutOptions& options, const SdpJob& job);

SdpRun<ProgramResult> run_program(SemidefiniteProgram program, const ProgramOptions& options,
                                  const SdpJob& job);

/// If `coordinates` is not null and the run finishes, stores the embedding coordinates in it.
SdpRun<EmbeddingResult> run_embedding(Graph graph, const VertexNames& vertex_names,
                                      const EmbeddingOptions& options, const SdpJob& job,
                                      std::vector<float>* coordinates = nullptr);

}  // namespace jaunt
