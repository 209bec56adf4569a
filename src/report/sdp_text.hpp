#pragma once

#include <string>

#include "services/sdp_run.hpp"

namespace jaunt {

/// Formats the convergence status and the results of `maxcut`, `sdp` or `embed` for a terminal.
std::string to_text(const SdpRecord& record);

}  // namespace jaunt
