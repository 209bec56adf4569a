#pragma once

#include <filesystem>
#include <memory>

#include "model/backends/model_setup_handler.hpp"
#include "model/likelihood.hpp"

namespace jaunt {

struct ModelLibrary {
  std::filesystem::path path;
  /// The fingerprint of the code that jaunt compiled. Empty for a prebuilt library.
  std::vector<std::string> code_hashes{};
};

/// Loads and opens a shared library that implements jaunt/model.h. `name` identifies it in error messages,
/// and `is_fortran` is true if it is known to contain Fortran code. Throws InputError.
std::shared_ptr<const Likelihood> open_model_library(const ModelLibrary& library, const std::string& name,
                                                     bool is_fortran, const ParameterSpace& space,
                                                     ModelInputs inputs);

}  // namespace jaunt
