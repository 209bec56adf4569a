#pragma once

#include <string>

#include "cli/console.hpp"

namespace jaunt {

struct ExportOptions {
  std::string result_path;
  std::string output_path;  ///< If empty, the command writes to standard output.
};

ExitStatus run_report_command(const ExportOptions& options, const Console& console);
ExitStatus run_draws_command(const ExportOptions& options, const Console& console);

}  // namespace jaunt
