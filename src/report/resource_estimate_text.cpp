#include "report/resource_estimate_text.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/format.hpp"
#include "report/number_format.hpp"
#include "report/text_table.hpp"

namespace jaunt {

std::string to_text(const ResourceEstimate& estimate) {
  const char* bound_prefix = estimate.caveats.empty() ? "" : "at least ";
  std::string text = format_text(
      "The run file and the model are valid. Estimates for a whole run of {} walkers on {} core{}:\n\n",
      format_count(estimate.walker_count), format_count(estimate.core_count),
      estimate.core_count == 1 ? "" : "s");
  const auto format_percentage = [](double fraction) { return format_text("{:.0f}%", 100 * fraction); };
  text += format_table(
      {{"time per evaluation", format_seconds(estimate.evaluation_seconds)},
       {"evaluations", bound_prefix + format_count(estimate.evaluation_count)},
       {"batches", bound_prefix + format_count(estimate.batch_count)},
       {"critical path, in evaluations", bound_prefix + format_count(estimate.critical_path)},
       {"time", bound_prefix + format_seconds(estimate.run_seconds)},
       {"warm-up time", bound_prefix + format_seconds(estimate.warm_up_seconds)},
       {"idle cores", format_percentage(estimate.idle_fraction)},
       {"parallel efficiency", format_percentage(estimate.efficiency)},
       {format_text("memory per rank, of {}", estimate.rank_count), format_bytes(estimate.memory_bytes)},
       {"disk", format_bytes(estimate.disk_bytes)}});
  text += "\nA run that writes intermediate checkpoints needs up to three times that disk space.\n";
  for (const std::string& caveat : estimate.caveats) text += caveat + '\n';
  return text;
}

std::string to_json(const ResourceEstimate& estimate) {
  const nlohmann::ordered_json json{{"ranks", estimate.rank_count},
                                    {"threads", estimate.thread_count},
                                    {"cores", estimate.core_count},
                                    {"walkers", estimate.walker_count},
                                    {"call_seconds", estimate.evaluation_seconds},
                                    {"call_spread", estimate.evaluation_time_cv},
                                    {"evaluations", std::llround(estimate.evaluation_count)},
                                    {"seconds", estimate.run_seconds},
                                    {"warm_up_evaluations", std::llround(estimate.warm_up_evaluation_count)},
                                    {"warm_up_seconds", estimate.warm_up_seconds},
                                    {"batches", std::llround(estimate.batch_count)},
                                    {"critical_path", estimate.critical_path},
                                    {"efficiency", estimate.efficiency},
                                    {"idle_share", estimate.idle_fraction},
                                    {"memory_bytes", std::llround(estimate.memory_bytes)},
                                    {"disk_bytes", std::llround(estimate.disk_bytes)},
                                    {"unknowns", estimate.caveats}};
  return json.dump(1) + '\n';
}

}  // namespace jaunt
