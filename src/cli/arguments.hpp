#pragma once

#include <functional>

#include "cli/console.hpp"

namespace jaunt {

using Command = std::function<ExitStatus(const Console&)>;

/// Returns the command that `arguments` select, with its options bound. Throws InputError.
Command parse_arguments(int argument_count, char** arguments);

}  // namespace jaunt
