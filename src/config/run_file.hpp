#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "config/model_backend.hpp"
#include "jaunt/parameter.hpp"
#include "jaunt/settings.hpp"
#include "model/model.hpp"

namespace jaunt {

/// A validated run file, with its data tables and start points loaded. Relative paths are relative to the
/// working directory.
struct RunFile {
  Settings settings;
  std::vector<Parameter> parameters;  ///< From the run file, or as the model's back end defines them.
  ModelSpecification model;
  std::filesystem::path output_path;
  std::vector<std::filesystem::path> table_paths;  ///< Absolute paths of the data tables and point files.
  std::optional<double> max_seconds;
  std::optional<double> checkpoint_seconds;
  ErrorPolicy on_error = ErrorPolicy::stop;
};

/// Each element of `overrides` is a --set argument, KEY=VALUE, whose paths are relative to the working
/// directory. Throws InputError. Writes no file and is not collective: call it inside
/// Communicator::run_and_propagate_errors.
RunFile read_run_file(const std::filesystem::path& path, const std::vector<std::string>& overrides = {});

}  // namespace jaunt
