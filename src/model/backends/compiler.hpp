#pragma once

#include <expected>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "model/backends/compile_spec.hpp"

namespace jaunt {

struct BuildResult {
  std::filesystem::path library_path;
  /// The hash of the machine code and data that are reachable from the model's entry points.
  std::string machine_code_hash;
  /// The files that the compiler and the linker read. Relative paths are relative to spec.working_directory.
  std::set<std::filesystem::path> dependencies;
};

using Command = std::vector<std::string>;

Command& operator+=(Command& command, const Command& arguments);

/// Returns $CC, $CXX or $FC with the flags that every model has.
Command make_compiler_command(Language language);

/// Runs `command` without a shell and redirects its output to `log_path`. Returns that output as the error if
/// the exit status is not 0.
std::expected<void, std::string> run_compiler(Command command, const std::filesystem::path& working_directory,
                                              const std::filesystem::path& log_path);
/// Like run_compiler(), but throws the output as an InputError.
void run_build_step(const Command& command, const std::filesystem::path& working_directory,
                    const std::filesystem::path& log_path);

/// Returns the value of the environment variable `name`, or `default_value` if it is unset or blank.
std::string get_environment_variable(const char* name, const std::string& default_value = "");

/// Returns the inputs of build_library() other than `spec` and files: the compiler commands and the model
/// interface. Runs no compiler.
std::string format_build_configuration(const CompileSpec& spec);

/// Compiles and links `spec` with $CC, $CXX and $FC in the empty directory `build_directory`. Throws
/// InputError with the compiler's output, or RunError if a signal terminates the compiler.
BuildResult build_library(const CompileSpec& spec, const std::filesystem::path& build_directory);

}  // namespace jaunt
