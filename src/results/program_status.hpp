#pragma once

#include <string_view>

namespace jaunt {

/// Returns whether the summary `json_text` has the status "infeasible" or "unbounded".
bool has_program_defect(std::string_view json_text);

}  // namespace jaunt
