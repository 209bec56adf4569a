#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "jaunt/error.hpp"

namespace jaunt {

/// An override of `key` removes the run file's `replaced_key` from the same table.
struct KeyReplacement {
  std::string key, replaced_key;
};

/// The members of a table that a program passes in place of a run file's.
using ConfigMembers =
    std::map<std::string, std::variant<bool, std::int64_t, double, std::string, std::vector<std::string>>>;

/// A TOML value in a run file, with its source location. An accessor throws InputError with the file, line
/// and key if the value has the wrong type or is out of range.
class ConfigValue {
 public:
  /// Parses the run file at `path`, applies each KEY=VALUE in `overrides`, and returns the root table.
  static ConfigValue read_file(const std::filesystem::path& path, const std::vector<std::string>& overrides,
                               const std::vector<KeyReplacement>& replacements);

  /// Returns the table `name` with `members`. Its errors have no source location.
  static ConfigValue make_table(const std::string& name, const ConfigMembers& members);

  const std::string& get_key() const { return key_; }
  bool is_string() const;
  bool is_array() const;
  bool is_table() const;
  bool is_boolean() const;

  std::string get_string() const;
  bool get_boolean() const;
  double get_number() const;  ///< Rejects NaN.
  double get_finite_number() const;
  std::int64_t get_integer() const;  ///< Accepts 12, 12.0 and 1e6.
  std::int64_t get_integer(std::int64_t min_value, std::int64_t max_value) const;

  /// Returns the base of relative paths: the run file's directory, or the working directory for a --set
  /// value.
  std::filesystem::path get_base_directory() const;
  std::filesystem::path get_path() const;
  std::filesystem::path get_existing_path() const;

  /// Returns an array's elements, or this value alone if it is not an array.
  std::vector<ConfigValue> get_elements() const;
  std::vector<ConfigValue> get_members() const;  ///< Requires a table.
  std::optional<ConfigValue> find_member(std::string_view key) const;
  ConfigValue get_member(std::string_view key) const;  ///< Throws InputError if `key` is missing.
  /// Throws InputError if this table has a key that is not in `allowed_keys`.
  void validate_keys(const std::vector<std::string>& allowed_keys) const;
  /// Throws InputError if this table has both keys.
  void reject_conflicting_keys(std::string_view first_key, std::string_view second_key) const;

  [[noreturn]] void throw_input_error(std::string_view message) const;

  /// Calls `callback`. If it throws InputError, rethrows that with this value's source location as a prefix.
  template <class Callback>
  auto add_error_location(const Callback& callback) const {
    try {
      return callback();
    } catch (const InputError& error) {
      throw_input_error(error.what());
    }
  }

 private:
  struct Node;
  ConfigValue(std::shared_ptr<const Node> node, std::string key)
      : node_(std::move(node)), key_(std::move(key)) {}
  [[noreturn]] void throw_type_error(std::string_view expected) const;

  std::shared_ptr<const Node> node_;
  std::string key_;
};

}  // namespace jaunt
