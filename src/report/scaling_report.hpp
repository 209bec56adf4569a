#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/archive.hpp"

namespace jaunt {

/// Timings of one workload at one rank count and thread count.
struct ScalingMeasurement {
  std::string workload;
  std::string scaling;  ///< "strong" or "weak".
  int rank_count = 1, thread_count = 1;
  std::int64_t problem_size = 0;  ///< The walker count or vertex count.

  // Per step. step_seconds is the maximum over ranks. The other four are means over ranks, and sum to about
  // step_seconds.
  double step_seconds = 0, density_seconds = 0, kernel_sum_seconds = 0, communication_seconds = 0,
         other_seconds = 0;
  double checkpoint_seconds = 0;                                   ///< Time to write one checkpoint.
  double collective_count = 0, message_count = 0, byte_count = 0;  ///< Per step, maximum over ranks.
  double efficiency = 1;  ///< Throughput per core, relative to the single-core run.
  // A sampler's whole run: warm-up, burn-in and all steps. Zero for an SDP solver, and in older files.
  double run_seconds = 0, call_count = 0, batch_count = 0;
  double critical_path = 0;  ///< The duration of all batches if calls are equally long, in call durations.
  double busy_fraction = 0;  ///< The measured fraction of core time that is spent in the model.

  int get_core_count() const { return rank_count * thread_count; }

  void visit_numeric_fields(auto&& visit_field) {
    visit_field("ranks", rank_count);
    visit_field("threads", thread_count);
    visit_field("size", problem_size);
    visit_field("step_seconds", step_seconds);
    visit_field("densities_seconds", density_seconds);
    visit_field("kernel_sums_seconds", kernel_sum_seconds);
    visit_field("messages_seconds", communication_seconds);
    visit_field("other_seconds", other_seconds);
    visit_field("storage_seconds", checkpoint_seconds);
    visit_field("collectives", collective_count);
    visit_field("messages", message_count);
    visit_field("bytes", byte_count);
    visit_field("efficiency", efficiency);
  }

  void visit_run_fields(auto&& visit_field) {
    visit_field("run_seconds", run_seconds);
    visit_field("run_evaluations", call_count);
    visit_field("run_batches", batch_count);
    visit_field("run_critical_path", critical_path);
    visit_field("run_busy_share", busy_fraction);
  }

  void serialize(Archive& archive) {
    archive("workload", workload);
    archive("scaling", scaling);
    visit_numeric_fields(archive);
    visit_run_fields([&](const char* name, double& value) { archive.serialize_if_stored(name, value); });
  }
};

// Measurements with the same workload and scaling must be consecutive, starting with the single-core one.
std::string format_scaling_table(const std::vector<ScalingMeasurement>& measurements);
std::string format_scaling_json(const std::vector<ScalingMeasurement>& measurements);
std::string render_scaling_svg(const std::vector<ScalingMeasurement>& measurements);

/// Inverse of format_scaling_json().
std::vector<ScalingMeasurement> parse_scaling_json(std::string_view json_text);

/// Returns whether `text` starts like a plot from render_scaling_svg().
bool has_scaling_plot_header(std::string_view text);

}  // namespace jaunt
