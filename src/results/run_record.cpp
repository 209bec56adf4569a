#include "results/run_record.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "jaunt/error.hpp"

namespace jaunt {
namespace {

using Json = nlohmann::ordered_json;

// One overload per type lists its JSON keys, for both encoding and decoding.
void for_each_field(Estimate& estimate, auto&& visit_field) {
  visit_field("name", estimate.name);
  visit_field("mean", estimate.mean);
  visit_field("sd", estimate.sd);
  visit_field("mean_error", estimate.mean_error);
  visit_field("ess", estimate.ess);
  visit_field("q05", estimate.q05);
  visit_field("q50", estimate.q50);
  visit_field("q95", estimate.q95);
  visit_field("q05_error", estimate.q05_error);
  visit_field("q50_error", estimate.q50_error);
  visit_field("q95_error", estimate.q95_error);
  visit_field("period", estimate.period);
}

void for_each_field(Mode& mode, auto&& visit_field) {
  visit_field("weight", mode.weight);
  visit_field("weight_error", mode.weight_error);
  visit_field("mean", mode.mean);
}

void for_each_field(LadderSummary& ladder, auto&& visit_field) {
  std::size_t level_count = ladder.betas.size();
  visit_field("name", ladder.name);
  visit_field("rungs", level_count);
  visit_field("round_trips", ladder.round_trips);
  visit_field("scheme", ladder.scheme);
  visit_field("betas", ladder.betas);
  visit_field("swap_rates", ladder.swap_rates);
  visit_field("heaviest_shares", ladder.heaviest_shares);
  visit_field("round_trip_steps", ladder.round_trip_steps);
  visit_field("leap_rate", ladder.leap_rate);
  visit_field("log_evidence", ladder.log_evidence);
  visit_field("log_evidence_error", ladder.log_evidence_error);
}

void for_each_field(SearchSummary& search, auto&& visit_field) {
  visit_field("restart_count", search.restart_count);
  visit_field("evaluation_count", search.evaluation_count);
  visit_field("resolution", search.resolution);
}

void for_each_field(RunRecord& record, auto&& visit_field) {
  Summary& summary = record.summary;
  visit_field("converged", summary.converged);
  visit_field("problems", summary.problems);
  visit_field("walkers", summary.walkers);
  visit_field("sweeps", summary.sweeps);
  visit_field("evaluations", summary.evaluations);
  visit_field("move", summary.move);
  visit_field("kernel", summary.kernel);
  visit_field("ladder", summary.ladder);
  visit_field("min_ess", summary.min_ess);
  visit_field("draws_ess", summary.draws_ess);
  visit_field("log_evidence", summary.log_evidence);
  visit_field("log_evidence_error", summary.log_evidence_error);
  visit_field("parameters", summary.parameters);
  visit_field("derived", summary.derived);
  visit_field("modes", summary.modes);
  visit_field("seconds", record.elapsed_seconds);
  visit_field("finished", record.is_finished);
  visit_field("notes", summary.notes);
  visit_field("warm_up_evaluations", summary.warm_up_evaluations);
  visit_field("rejected_errors", summary.rejected_errors);
  visit_field("hunts", summary.hunts);
  visit_field("estimator", summary.estimator);
  visit_field("acceptance", summary.acceptance);
  visit_field("log_normalizer", summary.log_normalizer);
  visit_field("log_normalizer_error", summary.log_normalizer_error);
  visit_field("impossible_prior_share", summary.impossible_prior_share);
  visit_field("first_index", summary.first_index);
  visit_field("best_point", summary.best_point);
  visit_field("best_log_posterior", summary.best_log_posterior);
  visit_field("search", summary.search);
  visit_field("nested_r_hat", summary.nested_r_hat);
  visit_field("divergence_count", summary.divergence_count);
}

template <class T>
concept JsonScalar = std::is_arithmetic_v<T> || std::is_same_v<T, std::string>;

template <class T>
Json encode_json(T& value) {
  if constexpr (JsonScalar<T>) {
    return value;
  } else if constexpr (requires { value.has_value(); }) {
    return value ? encode_json(*value) : Json();
  } else if constexpr (requires { value.size(); }) {
    Json array = Json::array();
    for (auto& element : value) array.push_back(encode_json(element));
    return array;
  } else {
    Json object;
    for_each_field(value, [&](const char* name, auto& member) {
      if (const Json json = encode_json(member); !json.is_null() || !std::is_same_v<T, Estimate>)
        object[name] = json;
    });
    return object;
  }
}

template <class T>
void decode_json(const Json& json, T& value) {
  if constexpr (std::is_floating_point_v<T>) {
    value = json.is_null() ? std::nan("") : json.get<T>();
  } else if constexpr (JsonScalar<T>) {
    json.get_to(value);
  } else if constexpr (requires { value.has_value(); }) {
    if (!json.is_null()) decode_json(json, value.emplace());
  } else if constexpr (requires { value.size(); }) {
    for (const Json& element : json) decode_json(element, value.emplace_back());
  } else {
    // A key that is missing, as in a file from an older version, leaves the member at its default value.
    for_each_field(value, [&](const char* name, auto& member) {
      if (json.contains(name)) decode_json(json[name], member);
    });
  }
}

}  // namespace

std::string to_json(const RunRecord& record) {
  RunRecord copy = record;
  Json json = encode_json(copy);
  if (record.summary.best_point.empty()) json["best_point"] = nullptr;
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

RunRecord parse_run_record(std::string_view json_text) {
  try {
    RunRecord record;
    decode_json(Json::parse(json_text), record);
    return record;
  } catch (const Json::exception& error) {
    throw RunError(std::string("the summary attribute is corrupt: ") + error.what());
  }
}

bool is_finished_without_convergence(std::string_view json_text) {
  const Json json = Json::parse(json_text);
  return json.value("finished", true) && !json.value("converged", true);
}

}  // namespace jaunt
