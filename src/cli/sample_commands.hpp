#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/console.hpp"

namespace jaunt {

struct SampleOptions {
  std::string run_file, output_path;
  std::vector<std::string> overrides;
  bool fresh = false, should_print_json = false;
};
ExitStatus run_sample_command(const SampleOptions& options, const Console& console);

struct CheckOptions {
  std::string run_file;
  std::vector<std::string> overrides;
  double max_pilot_seconds = 10;
  std::optional<std::int64_t> core_count;
  bool should_print_json = false;
};
ExitStatus run_check_command(const CheckOptions& options, const Console& console);

struct SummaryOptions {
  std::string result_path;
  bool should_print_json = false;
};
ExitStatus run_summary_command(const SummaryOptions& options, const Console& console);

}  // namespace jaunt
