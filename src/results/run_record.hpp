#pragma once

#include <string>
#include <string_view>

#include "jaunt/summary.hpp"

namespace jaunt {

/// A Summary with the run metadata that the sampler does not track.
struct RunRecord {
  Summary summary;
  bool is_finished = true;     ///< False if the run was stopped early or is still running.
  double elapsed_seconds = 0;  ///< Total over the initial run and all resumes.
};

/// Returns the JSON that `--json` prints and a result file stores. Non-finite numbers become null.
std::string to_json(const RunRecord& record);

/// Inverse of to_json. Throws RunError if `json_text` is malformed.
RunRecord parse_run_record(std::string_view json_text);

/// Returns whether `json_text`, the JSON output of any command, describes a finished run that did not
/// converge.
bool is_finished_without_convergence(std::string_view json_text);

}  // namespace jaunt
