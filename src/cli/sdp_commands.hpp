#pragma once

#include <optional>
#include <string>

#include "cli/console.hpp"
#include "formats/qubo_file.hpp"
#include "sdp/embedding/spectral_embedding.hpp"
#include "sdp/general/program_solver.hpp"
#include "sdp/maxcut/maxcut_solver.hpp"

namespace jaunt {

template <class SolverOptions, class Format = GraphFormat>
struct SdpCommandOptions {
  std::string input_path, output_path;
  std::string labels_path;  ///< The value of --cut, --labels, or --solution for a QUBO.
  Format format = Format::automatic;
  std::optional<double> max_seconds, checkpoint_seconds;
  bool fresh = false, should_print_json = false, should_report_timings = false;
  SolverOptions solver;
};

ExitStatus run_maxcut_command(const SdpCommandOptions<MaxCutOptions>& options, const Console& console);
ExitStatus run_qubo_command(const SdpCommandOptions<MaxCutOptions, QuboFormat>& options,
                            const Console& console);
ExitStatus run_sdp_command(const SdpCommandOptions<ProgramOptions>& options, const Console& console);
ExitStatus run_embed_command(const SdpCommandOptions<EmbeddingOptions>& options, const Console& console);

}  // namespace jaunt
