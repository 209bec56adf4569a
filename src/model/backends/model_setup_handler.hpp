#pragma once

#include <deque>
#include <filesystem>
#include <set>

#include "core/temporary_directory.hpp"
#include "jaunt/model.h"
#include "model/data_table.hpp"
#include "model/fingerprint_provider.hpp"
#include "model/transforms/parameter_space.hpp"

namespace jaunt {

/// The data that a compiled model can request in jaunt_open.
struct ModelInputs {
  std::vector<DataTable> tables{};
  ModelOptions options{};
  std::filesystem::path base_directory{};  ///< Relative paths in `options` are resolved against it.
  int rank = 0;
};

/// Implements the jaunt_setup callbacks. Their exceptions unwind through the model's stack frames.
class ModelSetupHandler {
 public:
  ModelSetupHandler(ParameterSpace space, ModelInputs inputs);
  ModelSetupHandler(const ModelSetupHandler&) = delete;
  ModelSetupHandler& operator=(const ModelSetupHandler&) = delete;

  const jaunt_setup* get_setup() const { return &setup_; }
  const std::vector<std::string>& get_derived_names() const { return derived_names_; }
  const std::map<std::string, RequestedPath>& get_requested_paths() const { return requested_paths_; }

  /// Validates the parameters that the model declared and the options that it read against the run file.
  /// Throws InputError.
  void validate_requests() const;

 private:
  const DataTable& find_table(const char* name, int* row_count) const;
  const char* const* store_strings(std::vector<std::string> strings);
  const char* resolve_path_option(const char* name);
  void add_derived_name(const std::string& name);

  /// Returns null if the run file does not set option `name` and `required` is false.
  template <class Value>
  const Value* find_option(const char* name, bool is_required);

  ParameterSpace space_;
  ModelInputs inputs_;
  TemporaryDirectory scratch_directory_;
  std::deque<std::vector<std::string>> strings_;
  std::deque<std::vector<const char*>> pointers_;
  std::map<std::string, RequestedPath> requested_paths_;
  std::set<std::string> requested_options_;
  std::vector<std::string> defaulted_options_, expected_parameters_, derived_names_;
  jaunt_setup setup_{};
};

}  // namespace jaunt
