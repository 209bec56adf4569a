#pragma once

#include <string>

#include "services/resource_estimate.hpp"

namespace jaunt {

std::string to_text(const ResourceEstimate& estimate);
std::string to_json(const ResourceEstimate& estimate);

}  // namespace jaunt
