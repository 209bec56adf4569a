#pragma once

#include <string>
#include <vector>

#include "config/config_value.hpp"
#include "config/settings_schema.hpp"
#include "model/priors/parameter_layout.hpp"

namespace jaunt {

/// Returns the keys that are valid at the top of a run file.
std::vector<std::string> list_top_level_keys();

/// Rejects keys that are not in `allowed_keys`. A top-level key gets a specific message: in TOML a key below
/// a [table] header belongs to that table, which is the most common error in a run file.
void validate_table_keys(const ConfigValue& table, const std::vector<std::string>& allowed_keys);

/// Reads and validates each of `rows` whose key is in `table`. Points are checked against `layout`.
void read_settings(const ConfigValue& table, const std::vector<SettingRow>& rows,
                   const ParameterLayout& layout);

}  // namespace jaunt
