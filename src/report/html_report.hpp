#pragma once

#include <filesystem>
#include <string>

#include "results/gathered_result.hpp"
#include "services/sdp_run.hpp"

namespace jaunt {

/// Renders a self-contained page: convergence status, estimates, corner plot, mode weights, traces and
/// temperature ladder.
std::string to_html(const GatheredResult& run, const std::string& title);

/// Renders the convergence status, the results and the duality gap history.
std::string to_html(const SdpRecord& record, const std::string& title);

/// Renders the page for the sampling or SDP result file at `path`. Throws InputError.
std::string render_report(const std::filesystem::path& path);

}  // namespace jaunt
