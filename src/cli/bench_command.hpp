#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/console.hpp"

namespace jaunt {

struct BenchOptions {
  std::vector<std::string> workloads{"islands", "ladder", "sdp"};
  std::vector<std::string> scalings{"strong", "weak"};
  std::int64_t problem_size = 50'000;  ///< Total for strong scaling, per core for weak scaling.
  double evaluation_microseconds = 3;
  int step_count = 5;
  bool has_variable_cost = false, should_use_cpu_time = false, fresh = false, should_print_json = false;
  std::string output_path, plot_path;
  std::optional<double> max_seconds;
};
ExitStatus run_bench_command(const BenchOptions& options, const Console& console);

}  // namespace jaunt
