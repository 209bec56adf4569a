#include "config/settings_schema.hpp"

#include <cmath>

#include "config/run_file.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "jaunt/error.hpp"
#include "sampler/state/setting_choices.hpp"

namespace jaunt {

std::vector<SettingRow> bind_schema(Settings& settings) {
  return {
      {.key = "seed", .member = &settings.seed, .is_fingerprinted = true},
      {.key = "walkers", .member = &settings.walkers, .range = {1, 2e9}, .is_fingerprinted = true},
      {.key = "ess",
       .member = &settings.ess,
       .range = {.min = 0, .max = 1e15, .excludes_min = true},
       .conflicting_key = "sweeps"},
      {.key = "sweeps", .member = &settings.sweeps, .range = {.min = 1}},
      {.key = "stored_draws", .member = &settings.stored_draws, .range = {.min = 2}},
      {.key = "max_evaluations", .member = &settings.max_evaluations, .range = {.min = 1}},
      {.key = "search_evaluations", .member = &settings.search_evaluations, .range = {.min = 0}},
      {.key = "start", .member = &settings, .is_fingerprinted = true},
      {.key = "move", .member = &settings.move, .choices = kMoveNames, .is_fingerprinted = true},
      {.key = "kernel", .member = &settings.kernel, .choices = kProposalNames, .is_fingerprinted = true},
      {.key = "teleported", .member = &settings.teleported, .is_fingerprinted = true},
      {.key = "proposal_covariance", .member = &settings.proposal_covariance, .is_fingerprinted = true},
      {.key = "warm_up", .member = &settings.warm_up, .is_fingerprinted = true},
      {.key = "tempering", .member = &settings.tempering, .is_fingerprinted = true},
  };
}

std::vector<SettingRow> bind_schema(Tempering& tempering) {
  return {
      {.key = "tempering.ladder",
       .member = &tempering.ladder,
       .choices = kLadderNames,
       .is_fingerprinted = true},
      {.key = "tempering.scheme",
       .member = &tempering.scheme,
       .choices = kSchemeNames,
       .is_fingerprinted = true},
      {.key = "tempering.leaps", .member = &tempering.leaps, .is_fingerprinted = true},
      {.key = "tempering.temperatures",
       .member = &tempering.temperatures,
       .range = {.min = 0, .excludes_min = true},
       .is_fingerprinted = true},
      {.key = "tempering.modes", .member = &tempering.modes, .is_point_list = true, .is_fingerprinted = true},
  };
}

std::vector<SettingRow> bind_schema(RunFile& run_file) {
  std::vector<SettingRow> rows = bind_schema(run_file.settings);
  rows.push_back({.key = "on_error", .member = &run_file.on_error, .choices = {"stop", "reject"}});
  rows.push_back({.key = "output", .member = &run_file.output_path});
  rows.push_back({.key = "max_seconds", .member = &run_file.max_seconds, .range = {.min = 0}});
  rows.push_back({.key = "checkpoint_seconds", .member = &run_file.checkpoint_seconds, .range = {.min = 0}});
  return rows;
}

namespace {

/// Visitor of a SettingMember.
struct SettingValidator {
  void validate_number(double value) const {
    const auto& [min, max, excludes_min] = row.range;
    if ((excludes_min ? value > min : value >= min) && value <= max) return;
    throw InputError(format_text("{} must be {} {}{}, got {}", row.key,
                                 excludes_min ? "greater than" : "at least", min,
                                 std::isinf(max) ? "" : format_text(" and at most {:g}", max), value));
  }

  void operator()(const std::uint64_t* value) const { validate_number(static_cast<double>(*value)); }
  void operator()(const double* value) const { validate_number(*value); }
  template <class Number>
  void operator()(std::optional<Number>* value) const {
    if (*value) validate_number(static_cast<double>(**value));
  }
  void operator()(const std::vector<double>* values) const {
    for (const double value : *values) validate_number(value);
  }
  void operator()(const std::string* value) const {
    if (!row.choices.empty()) validate_choice(row.key, *value, row.choices);
  }
  void operator()(const Points* matrix) const {
    if (row.is_point_list) return;  // Points are checked against the priors.
    for (const std::vector<double>& values : *matrix) {
      for (const double value : values) {
        if (!std::isfinite(value)) throw InputError(format_text("{} must be finite, got {}", row.key, value));
      }
    }
  }
  void operator()(std::optional<Tempering>* table) const {
    if (!*table) return;
    for (const SettingRow& table_row : bind_schema(**table)) validate_setting(table_row);
  }
  void operator()(const void* /*member*/) const {}  // The other types have no invalid values.

  const SettingRow& row;
};

}  // namespace

void validate_setting(const SettingRow& row) { std::visit(SettingValidator{row}, row.member); }

void validate_settings(Settings settings) {
  for (const SettingRow& row : bind_schema(settings)) validate_setting(row);
}

ErrorPolicy parse_error_policy(const SettingRow& row, const std::string& name) {
  validate_choice(row.key, name, row.choices);
  return name == "stop" ? ErrorPolicy::stop : ErrorPolicy::reject;
}

}  // namespace jaunt
