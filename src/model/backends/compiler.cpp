#include "model/backends/compiler.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <expected>
#include <fstream>

#include "core/file_contents.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "jaunt/error.hpp"
#include "model/backends/code_hash.hpp"
#include "model/backends/dependency_file.hpp"

namespace jaunt {
namespace {

namespace fs = std::filesystem;

// The program contains the model interface, so that it can compile models wherever it is installed.
constexpr char kCInterface[] = {
#embed "../../../include/jaunt/model.h"
    , 0};
constexpr char kFortranInterface[] = {
#embed "../../../include/jaunt/model.f90"
    , 0};

constexpr std::size_t kMaxCompilerOutputLength = 6000;

class LibraryBuilder {
 public:
  LibraryBuilder(const CompileSpec& spec, const fs::path& build_directory)
      : spec_(spec), build_directory_(build_directory) {}

  BuildResult build() {
    fs::create_directory(build_directory_ / "jaunt");
    std::ofstream(build_directory_ / "jaunt/model.h") << kCInterface;
    if (spec_.uses_language(Language::fortran)) {
      std::ofstream(build_directory_ / "jaunt/model.f90") << kFortranInterface;
      compile_object(Language::fortran, {"-cpp", "jaunt/model.f90"});
    }
    for (const fs::path& source : spec_.sources) {
      const Language language = detect_language(source);
      Command arguments = {"-I", build_directory_, spec_.make_relative_path(source)};
      compile_object(language, language == Language::fortran ? make_fortran_arguments(source)
                                                             : arguments += spec_.flags);
    }

    const fs::path library_path = build_directory_ / "model.so";
    Command command = make_link_command(library_path);
    for (const fs::path& directory : spec_.get_flag_directories("-L"))
      command += {"-Xlinker", "-rpath", "-Xlinker", spec_.working_directory / directory};
    command += {"-Xlinker", "--dependency-file=" + dependency_file_.string()};
    run_build_step(command, spec_.working_directory, log_path_);
    for (const fs::path& path : parse_linker_dependencies(read_file_contents(dependency_file_)))
      add_dependency(path);
    for (const std::string& flag : spec_.flags) {
      if (flag.starts_with('@')) add_dependency(flag.substr(1));
    }
    return {library_path, hash_reachable_code(library_path), dependencies_};
  }

 private:
  /// Ignores the files of the build itself, including the linker's deleted temporary files.
  void add_dependency(const fs::path& path) {
    if (!path.native().starts_with(build_directory_.native()) && fs::exists(spec_.working_directory / path))
      dependencies_.insert(path.native().starts_with("./") ? path.native().substr(2) : path.native());
  }

  /// gfortran searches its working directory for modules first, so it runs in the build directory. A module
  /// of the listed sources then takes precedence over any other .mod file.
  void compile_object(Language language, const Command& arguments) {
    objects_.push_back(build_directory_ / format_text("{}.o", objects_.size()));
    Command command = make_compiler_command(language);
    command += arguments;
    command += {"-c", "-o", objects_.back(), "-MD", "-MF", dependency_file_, "-MT", "object"};
    run_build_step(command, language == Language::fortran ? build_directory_ : spec_.working_directory,
                   log_path_);
    for (const fs::path& path : parse_compiler_dependencies(read_file_contents(dependency_file_))) {
      if (language == Language::fortran && path.native().starts_with(relative_prefix_)) {
        add_dependency(path.native().substr(relative_prefix_.size()));
      } else if (language != Language::fortran || path.is_absolute()) {
        add_dependency(path);
      }
    }
  }

  Command make_fortran_arguments(const fs::path& source) const {
    const fs::path source_path = relative_prefix_ + spec_.make_relative_path(source).string();
    Command arguments = {"-J", ".", "-I", source_path.parent_path()};
    for (std::string flag : spec_.flags) {
      const std::size_t path_offset = flag.starts_with("-I") ? 2 : flag.starts_with('@') ? 1 : 0;
      const fs::path path = flag.substr(path_offset);
      std::error_code ignored_error;
      if (!path.empty() && path.is_relative() && fs::exists(spec_.working_directory / path, ignored_error))
        flag.insert(path_offset, relative_prefix_);
      arguments.push_back(flag);
    }
    arguments += {"-I", relative_prefix_, "-cpp"};
    const std::string extension = source.extension();
    const bool is_preprocessed =
        !std::ranges::contains(spec_.flags, "-nocpp") &&
        (extension != to_lower_case(extension) || std::ranges::contains(spec_.flags, "-cpp") ||
         std::ranges::any_of(spec_.flags,
                             [](const std::string& flag) { return flag.ends_with("-cpp-input"); }));
    if (is_preprocessed) return arguments += {source_path};
    // -MD requires -cpp, which would misread "/*" or a trailing backslash in a Fortran comment. A file that
    // an INCLUDE line names is not preprocessed.
    const std::string wrapper_name = "jaunt-include" + extension;
    std::ofstream(build_directory_ / wrapper_name)
        << "      include \"" << source.filename().string() << "\"\n";
    return arguments += {wrapper_name};
  }

  Command make_link_command(const fs::path& output_path) const {
    const bool has_fortran = spec_.uses_language(Language::fortran),
               has_cpp = spec_.uses_language(Language::cpp);
    Command command = make_compiler_command(has_cpp       ? Language::cpp
                                            : has_fortran ? Language::fortran
                                                          : Language::c);
    // -Bsymbolic binds a model's global named gamma or time to its own definition, not to the C library's.
    command += {"-shared", "-Wl,-Bsymbolic", "-o", output_path};
    command += objects_;
    command += spec_.flags;
    if (has_fortran && has_cpp) command += {"-lgfortran"};
    return command += {"-lm"};
  }

  /// Links a second library without unused definitions and hashes that. If the flags prevent it, as a version
  /// script does, hashes `library_path` instead.
  std::string hash_reachable_code(const fs::path& library_path) const {
    const fs::path reduced_path = build_directory_ / "reduced.so", script_path = build_directory_ / "exports";
    std::ofstream(script_path) << "{ global: jaunt_*; local: *; };\n";
    Command command = make_link_command(reduced_path);
    command += {"-Wl,--gc-sections", "-Xlinker", "--version-script=" + script_path.string()};
    const bool is_linked = run_compiler(command, spec_.working_directory, log_path_).has_value();
    return compute_library_hashes(is_linked ? reduced_path : library_path).machine_code;
  }

  const CompileSpec& spec_;
  const fs::path& build_directory_;
  fs::path dependency_file_ = build_directory_ / "dependencies", log_path_ = build_directory_ / "log";
  /// Makes a relative path absolute. Its "/./" distinguishes the result from a path that the user made
  /// absolute.
  std::string relative_prefix_ = fs::canonical(spec_.working_directory) / "." / "";
  Command objects_;
  std::set<fs::path> dependencies_;
};

}  // namespace

Command& operator+=(Command& command, const Command& arguments) {
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

// Omits -march and disables floating-point contraction, so that one library runs with identical rounding on
// every node of a cluster. -fexceptions lets exceptions from the jaunt_setup callbacks unwind through the
// model.
Command make_compiler_command(Language language) {
  const std::string compiler_command = language == Language::c ? get_environment_variable("CC", "cc")
                                       : language == Language::cpp
                                           ? get_environment_variable("CXX", "c++")
                                           : get_environment_variable("FC", "gfortran");
  Command command;
  for (std::string_view remaining = trim_whitespace(compiler_command); !remaining.empty();)
    command.emplace_back(consume_token(remaining));
  command += {"-O3",
              "-g1",
              "-fPIC",
              "-ffp-contract=off",
              "-fno-math-errno",
              "-fexceptions",
              "-ffunction-sections",
              "-fdata-sections"};
  if (language == Language::c) command += {"-Werror=implicit-function-declaration"};
  if (language == Language::cpp) command += {"-std=gnu++23"};
  if (language != Language::fortran) command += {"-Werror=return-type"};
  return command;
}

std::expected<void, std::string> run_compiler(Command command, const fs::path& working_directory,
                                              const fs::path& log_path) {
  std::vector<char*> argv;
  for (std::string& argument : command) argv.push_back(argument.data());
  argv.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log_path.c_str(), O_WRONLY | O_CREAT | O_TRUNC,
                                   0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawn_file_actions_addchdir_np(&actions, working_directory.c_str());
  pid_t child_pid = 0;
  const int error = posix_spawnp(&child_pid, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw InputError(
        format_text("cannot run the compiler {}: {}; install it, or set CC, CXX or FC to another compiler",
                    quote_text(command[0]), std::strerror(error)));
  }
  int status = -1;
  while (waitpid(child_pid, &status, 0) < 0 && errno == EINTR) continue;
  if (status == 0) return {};
  const std::string output(trim_whitespace(read_file_contents(log_path).substr(0, kMaxCompilerOutputLength)));
  // If only a subprocess such as cc1 is terminated, GCC and Clang report that and exit normally.
  if (WIFSIGNALED(status) || output.contains("signal terminated program") ||
      output.contains("failed due to signal")) {
    throw RunError(
        format_text("the compiler {} was terminated by a signal, for example at a memory or time limit: {}",
                    quote_text(command[0]), WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : output));
  }
  return std::unexpected(output);
}

void run_build_step(const Command& command, const fs::path& working_directory, const fs::path& log_path) {
  if (const auto outcome = run_compiler(command, working_directory, log_path); !outcome)
    throw InputError(format_text("the model does not compile:\n{}", outcome.error()));
}

std::string get_environment_variable(const char* name, const std::string& default_value) {
  const char* value = std::getenv(name);
  return value != nullptr && !trim_whitespace(value).empty() ? value : default_value;
}

std::string format_build_configuration(const CompileSpec& spec) {
  std::string configuration = format_text("{}{}", kCInterface, kFortranInterface);
  for (const fs::path& source : spec.sources)
    configuration += join_text(make_compiler_command(detect_language(source)), "\n") + '\n';
  return configuration;
}

BuildResult build_library(const CompileSpec& spec, const fs::path& build_directory) {
  return LibraryBuilder(spec, build_directory).build();
}

}  // namespace jaunt
