#pragma once

#include <optional>
#include <string>

#include "sdp/embedding/spectral_embedding.hpp"
#include "sdp/general/program_solver.hpp"
#include "sdp/maxcut/qubo.hpp"

namespace jaunt {

/// The JSON summary and the duality gap history of a run, as printed and as stored in its result file.
struct SdpRecord {
  std::string kind;  ///< "maxcut", "qubo", "sdp" or "embed".
  std::string json;
  GapHistory history{};
};

/// One rank's CPU seconds by phase, and the peak memory over all ranks.
struct SdpTimings {
  double reading_seconds, solving_seconds, rounding_seconds, peak_bytes;
};

/// The run metadata that a solver does not track.
struct SdpRunMetadata {
  bool is_finished;
  double elapsed_seconds;  ///< Total over the initial run and all resumes.
  std::optional<SdpTimings> timings{};
};

SdpRecord make_sdp_record(const MaxCutResult& result, const SdpRunMetadata& metadata);
SdpRecord make_sdp_record(const QuboResult& result, const SdpRunMetadata& metadata);
SdpRecord make_sdp_record(const ProgramResult& result, const SdpRunMetadata& metadata);
SdpRecord make_sdp_record(const EmbeddingResult& result, const SdpRunMetadata& metadata);

}  // namespace jaunt
