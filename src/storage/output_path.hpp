#pragma once

#include <filesystem>

namespace jaunt {

/// Throws InputError if a run with the result file `output_path` would overwrite, rename or delete a file
/// that is not its own: an input, or a checkpoint of another run.
void check_output_path(const std::filesystem::path& output_path);

}  // namespace jaunt
