// The schema of the settings: one row for each key. The run file, --set and Python read their values through
// it, and it defines the range checks and the fingerprints of all interfaces.
#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "jaunt/settings.hpp"

namespace jaunt {

enum class ErrorPolicy;
struct RunFile;

struct NumberRange {
  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();
  bool excludes_min = false;
};

/// The member that stores a setting. Its type determines how the setting is parsed and fingerprinted.
/// `start` sets several members, so it has the whole Settings.
using SettingMember =
    std::variant<bool*, std::uint64_t*, std::optional<std::int64_t>*, double*, std::optional<double>*,
                 std::string*, std::filesystem::path*, ErrorPolicy*, std::vector<double>*,
                 std::vector<std::string>*, Points*, std::optional<Tempering>*, Settings*>;

/// A row of the schema, bound to the member of one object.
struct SettingRow {
  std::string key;  ///< Qualified by its table, as in "tempering.ladder".
  SettingMember member;
  NumberRange range{};                 ///< Applies to a number, and to each element of a list of numbers.
  std::vector<std::string> choices{};  ///< The valid values of a string. If empty, any value is valid.
  bool is_point_list = false;          ///< A Points member holds points in model space, not a matrix.
  /// The key of a later row that must not be set together with this one. An override of either replaces both.
  std::string conflicting_key{};
  /// The value must not change on resume. An empty member has no fingerprint, so give a new setting an
  /// optional or list type: older checkpoints then still resume.
  bool is_fingerprinted = false;

  /// Returns `key` without its table.
  std::string get_local_key() const { return key.substr(key.rfind('.') + 1); }
};

std::vector<SettingRow> bind_schema(Settings& settings);
std::vector<SettingRow> bind_schema(Tempering& tempering);
/// Returns the rows of run_file.settings, followed by those of the other top-level settings.
std::vector<SettingRow> bind_schema(RunFile& run_file);

/// Throws InputError with the key and the value if the member is outside row.range or row.choices.
void validate_setting(const SettingRow& row);
/// Calls validate_setting() for each member of `settings`.
void validate_settings(Settings settings);

/// Returns the policy called `name`. Throws InputError unless `name` is in row.choices.
ErrorPolicy parse_error_policy(const SettingRow& row, const std::string& name);

}  // namespace jaunt
