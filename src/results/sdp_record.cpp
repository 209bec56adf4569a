#include "results/sdp_record.hpp"

#include <nlohmann/json.hpp>

#include "results/program_status.hpp"

namespace jaunt {
namespace {

using Json = nlohmann::ordered_json;

Json encode_sdp_result(const MaxCutResult& result) {
  return {{"converged", result.is_converged},
          {"vertices", result.vertex_count},
          {"edges", result.edge_count},
          {"cut", result.cut_weight},
          {"relaxation", result.relaxation_value},
          {"upper_bound", result.upper_bound},
          {"gap", result.gap},
          {"hyperplane_cut", result.hyperplane_cut_weight},
          {"iterations", result.iteration_count},
          {"search_sweeps", result.search_sweep_count}};
}

Json encode_sdp_result(const QuboResult& result) {
  return {{"converged", result.is_converged},     {"variables", result.x.size()},
          {"objective", result.objective},        {"relaxation", result.relaxation_value},
          {"lower_bound", result.lower_bound},    {"gap", result.gap},
          {"iterations", result.iteration_count}, {"search_sweeps", result.search_sweep_count}};
}

// An infinite bound or error is written as null.
Json encode_sdp_result(const ProgramResult& result) {
  return {{"converged", result.is_converged},
          {"status", get_status_name(result)},
          {"rows", result.row_count},
          {"constraints", result.constraint_count},
          {"method", result.method},
          {"objective", result.objective},
          {"feasible", result.is_feasible},
          {"upper_bound", result.upper_bound},
          {"infeasibility", result.infeasibility},
          {"dual_residual", result.dual_residual},
          {"gap", result.gap},
          {"trace_limit", result.trace_limit ? Json(*result.trace_limit) : Json()},
          {"trace_limit_reached", result.is_trace_limit_reached},
          {"iterations", result.iteration_count}};
}

Json encode_sdp_result(const EmbeddingResult& result) {
  return {{"converged", result.is_converged},
          {"vertices", result.vertex_count},
          {"edges", result.edge_count},
          {"clusters", result.cluster_count},
          {"isolated", result.isolated_vertex_count},
          {"components", result.component_count},
          {"dimension", result.dimension},
          {"beta", result.beta},
          {"mu", result.mu},
          {"blur", result.idempotency_error},
          {"sizes", result.cluster_sizes}};
}

std::string format_sdp_summary(Json json, const SdpRunMetadata& metadata) {
  json["finished"] = metadata.is_finished;
  json["seconds"] = metadata.elapsed_seconds;
  if (const auto& timings = metadata.timings) {
    json["reading_seconds"] = timings->reading_seconds;
    json["solving_seconds"] = timings->solving_seconds;
    json["rounding_seconds"] = timings->rounding_seconds;
    json["peak_bytes"] = timings->peak_bytes;
  }
  return json.dump() + '\n';
}

}  // namespace

SdpRecord make_sdp_record(const MaxCutResult& result, const SdpRunMetadata& metadata) {
  return {"maxcut", format_sdp_summary(encode_sdp_result(result), metadata), result.history};
}

SdpRecord make_sdp_record(const QuboResult& result, const SdpRunMetadata& metadata) {
  return {"qubo", format_sdp_summary(encode_sdp_result(result), metadata)};
}

SdpRecord make_sdp_record(const ProgramResult& result, const SdpRunMetadata& metadata) {
  return {"sdp", format_sdp_summary(encode_sdp_result(result), metadata), result.history};
}

SdpRecord make_sdp_record(const EmbeddingResult& result, const SdpRunMetadata& metadata) {
  return {"embed", format_sdp_summary(encode_sdp_result(result), metadata)};
}

bool has_program_defect(std::string_view json_text) {
  const std::string status = Json::parse(json_text).value("status", "");
  return status == "infeasible" || status == "unbounded";
}

}  // namespace jaunt
