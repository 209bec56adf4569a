#pragma once

#include <memory>
#include <string>
#include <vector>

#include "config/config_value.hpp"
#include "config/model_backend.hpp"

namespace jaunt {

/// Returns the keys of all back ends: those of `[model]` other than `data` and `options`.
std::vector<std::string> list_backend_keys();

/// Returns the rules by which an override that selects a back end removes the keys of the others.
std::vector<KeyReplacement> list_backend_key_replacements();

/// Creates the back end that the `[model]` table `table` selects. `model` holds the data and the options.
/// Throws InputError.
std::shared_ptr<const ModelBackend> read_model_backend(const ConfigValue& table,
                                                       const ModelSpecification& model);

}  // namespace jaunt
