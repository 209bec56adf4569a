#include "report/sdp_text.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/format.hpp"
#include "report/number_format.hpp"

namespace jaunt {
namespace {

using nlohmann::json;

// The default of 12 digits keeps the printing error of a bound below the rounding margin that the bound
// includes.
std::string format_result_row(std::string_view name, const json& value, std::string_view description,
                              int digit_count = 12) {
  if (value.is_null()) return format_text("{:<14}{:>19}  {}\n", name, "unknown", description);
  return format_text("{:<14}{:>19.{}g}  {}\n", name, value.get<double>(), digit_count, description);
}

std::string format_graph_size(const json& summary) {
  return format_text("{} vertices and {} edges", format_count(summary.at("vertices")),
                     format_count(summary.at("edges")));
}

// Results of formats 1 and 2 have no search_sweeps.
std::string format_search_row(const json& summary) {
  return summary.value("search_sweeps", 0.0) > 0
             ? format_result_row("search sweeps", summary.at("search_sweeps"),
                                 "the --search-sweeps that reproduces this result")
             : "";
}

std::string format_max_cut_summary(const json& summary) {
  return format_graph_size(summary) + "\n\n" +
         format_result_row("cut", summary.at("cut"), "the weight of the cut found") +
         format_result_row("relaxation", summary.at("relaxation"),
                           "the value of a feasible point of the SDP") +
         format_result_row("upper bound", summary.at("upper_bound"), "on the SDP, and so on every cut") +
         format_result_row("gap", summary.at("gap"), "relative, between the relaxation and the upper bound",
                           3) +
         format_search_row(summary);
}

std::string format_qubo_summary(const json& summary) {
  return format_count(summary.at("variables")) + " variables\n\n" +
         format_result_row("objective", summary.at("objective"), "x'Qx at the best x found") +
         format_result_row("relaxation", summary.at("relaxation"),
                           "the value of a feasible point of the SDP") +
         format_result_row("lower bound", summary.at("lower_bound"),
                           "on the SDP, and so on x'Qx for every x") +
         format_result_row("gap", summary.at("gap"), "relative, between the relaxation and the lower bound",
                           3) +
         format_search_row(summary);
}

std::string format_program_summary(const json& summary) {
  const bool is_feasible = summary.at("feasible");
  const json& trace_limit = summary.at("trace_limit");
  std::string text =
      format_text("{} rows and {} constraints, by the {} method\n\n", format_count(summary.at("rows")),
                  format_count(summary.at("constraints")), summary.at("method").get<std::string>());
  const std::string status = summary.value("status", "");
  if (status == "infeasible" || status == "unbounded") return text + "The problem is " + status + ".\n";
  text +=
      format_result_row("objective", summary.at("objective"),
                        is_feasible ? "at a feasible point" : "at an infeasible point; it is not a bound");
  text += format_result_row("upper bound", summary.at("upper_bound"),
                            trace_limit.is_null() ? "on the optimum"
                                                  : format_text("on the optimum among Y with Tr Y <= {}",
                                                                trace_limit.get<double>()));
  text += format_result_row("infeasibility", summary.at("infeasibility"), "relative", 3);
  if (summary.contains("dual_residual"))
    text += format_result_row("dual residual", summary.at("dual_residual"), "relative", 3);
  text += format_result_row("gap", summary.at("gap"), is_feasible ? "relative" : "relative, estimated", 3);
  if (summary.at("trace_limit_reached"))
    text += "\nTr Y is at its limit, so a higher limit may give a higher optimum.\n";
  return text;
}

std::string format_embedding_summary(const json& summary) {
  std::string text =
      format_text("{}, in {} dimensions\n\n", format_graph_size(summary), summary.at("dimension").get<int>());
  text += format_result_row("clusters", summary.at("clusters"), "requested");
  if (const json& cluster_sizes = summary.at("sizes"); !cluster_sizes.empty()) {
    text += format_result_row("smallest", *std::min_element(cluster_sizes.begin(), cluster_sizes.end()),
                              "vertices");
    text += format_result_row("largest", *std::max_element(cluster_sizes.begin(), cluster_sizes.end()),
                              "vertices");
  }
  if (summary.at("isolated") > 0)
    text += format_result_row("isolated", summary.at("isolated"), "vertices, whose labels are arbitrary");
  if (summary.at("components") > 1) {
    text += format_result_row(
        "components", summary.at("components"),
        summary.at("components") > summary.at("clusters")
            ? "exceeds the cluster count, so the labels are uninformative; embed each component separately"
            : "connected components");
  }
  return text + format_result_row("beta", summary.at("beta"), "the inverse temperature", 4) +
         format_result_row("mu", summary.at("mu"), "eigenvalues of the Laplacian below about this are kept",
                           4) +
         format_result_row("blur", summary.at("blur"), "idempotency error; 0 for an exact spectral projector",
                           2);
}

}  // namespace

std::string to_text(const SdpRecord& record) {
  const json summary = json::parse(record.json);
  const char* status = !summary.at("finished")   ? "NOT FINISHED"
                       : summary.at("converged") ? "Converged"
                                                 : "NOT CONVERGED";
  const auto format_body = record.kind == "maxcut" ? format_max_cut_summary
                           : record.kind == "qubo" ? format_qubo_summary
                           : record.kind == "sdp"  ? format_program_summary
                                                   : format_embedding_summary;
  return format_text("{} after {}: {}", status, format_seconds(summary.at("seconds")), format_body(summary));
}

}  // namespace jaunt
