#pragma once

#include "jaunt/settings.hpp"
#include "model/model.hpp"

namespace jaunt {

/// Throws InputError unless `settings.move`, `settings.kernel` and the related settings are compatible with
/// each other, with `model` and with `walker_count`.
void validate_move_settings(const Model& model, const Settings& settings, std::size_t walker_count);

}  // namespace jaunt
