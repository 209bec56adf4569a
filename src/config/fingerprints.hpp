#pragma once

#include <map>
#include <string>

#include "config/run_file.hpp"

namespace jaunt {

using Fingerprints = std::map<std::string, std::string>;

/// Returns the inputs that must be unchanged on resume, with keys such as "seed", "parameter amplitude",
/// "option beta" and "data velocities". Each value is the setting as text, or its hash if the text would be
/// long. Evaluation and time limits, stopping targets, on_error and the model's code are excluded.
Fingerprints compute_fingerprints(const RunFile& run_file);

}  // namespace jaunt
