#include "model/backends/stan/stan_compiler.hpp"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "core/file_contents.hpp"
#include "core/format.hpp"
#include "core/hash.hpp"
#include "core/temporary_directory.hpp"
#include "core/text.hpp"
#include "jaunt/error.hpp"
#include "model/backends/cache_directory.hpp"
#include "model/backends/code_hash.hpp"
#include "model/backends/dependency_file.hpp"
#include "model/backends/stan/cmdstan.hpp"
#include "model/backends/stan/sundials.hpp"

namespace jaunt {
namespace {

namespace fs = std::filesystem;

constexpr char kBridgeAbi[] = {
#embed "bridge_abi.h"
    , 0};
constexpr char kBridgePrelude[] = {
#embed "bridge_prelude-inl.hpp"
    , 0};
constexpr char kBridgeJsonReader[] = {
#embed "bridge_json_reader-inl.hpp"
    , 0};
constexpr char kBridge[] = {
#embed "bridge-inl.hpp"
    , 0};

/// Hidden symbols keep the autodiff tapes of two models in one process apart.
Command make_stan_compiler_command(const CmdStan& cmdstan) {
  Command command = make_compiler_command(Language::cpp);
  command += cmdstan.compiler_flags;
  return command += {"-g0", "-w", "-fvisibility=hidden", "-fvisibility-inlines-hidden"};
}

/// `program` is in canonical form, so only a block begins or ends in the first column. Without a branch in
/// the log density, the terms that Stan drops are the same at every point.
bool has_conditional_code(std::string program) {
  program.insert(0, "\n");
  for (const char* block_header : {"\ntransformed data {\n", "\ngenerated quantities {\n"}) {
    if (const std::size_t start = program.find(block_header); start != std::string::npos)
      program.erase(start, program.find("\n}", start) - start);
  }
  return program.contains("if (") || program.contains("while (") || program.contains('?');
}

class StanLibraryBuilder {
 public:
  StanLibraryBuilder(const CompileSpec& spec, const fs::path& build_directory)
      : spec_(spec), build_directory_(build_directory) {
    stanc_command_ = {cmdstan_.directory / "bin/stanc", source_,
                      "--include-paths=" + ("." / source_.parent_path()).string()};
    for (const std::string& flag : spec.flags) {
      if (flag.starts_with("--O")) {
        optimization_flag_ = flag;
      } else {
        (flag.starts_with("--") ? stanc_command_ : cpp_flags_).push_back(flag);
      }
    }
  }

  BuildResult build() {
    run_stanc({"--o=" + (build_directory_ / "reference_model.hpp").string()});
    const fs::path program_path = build_directory_ / "canonical.stan";
    run_stanc({"--auto-format", "--canonicalize=includes,strip-comments", "--o=" + program_path.string()});
    const std::string program = read_file_contents(program_path);
    add_included_programs();

    add_compiler_specific_flags();
    const std::vector<SundialsObject> sundials_objects =
        list_sundials_objects(cmdstan_.sundials_directory, program);
    const fs::path shared_directory = get_or_build_shared_files(sundials_objects);
    std::ofstream(build_directory_ / "bridge_abi.h") << kBridgeAbi;
    std::ofstream(build_directory_ / "prelude.hpp") << kBridgePrelude;
    std::ofstream(build_directory_ / "bridge.cpp") << kBridge;
    // A precompiled header is valid only for the flags that built it.
    const fs::path prelude = (cpp_flags_.empty() ? shared_directory : build_directory_) / "prelude.hpp";
    const fs::path library_path = build_directory_ / "model.so",
                   dependency_file = build_directory_ / "dependencies";
    Command command = compiler_command_;
    command += {"-include",
                prelude,
                "-I",
                build_directory_,
                "-MD",
                "-MF",
                dependency_file,
                "-MT",
                "object",
                format_text("-DJAUNT_DROP_CONSTANTS={}", has_conditional_code(program) ? "false" : "true"),
                build_directory_ / "bridge.cpp",
                shared_directory / "json_reader.o",
                "-shared",
                "-Wl,--gc-sections,--exclude-libs,ALL",
                "-o",
                library_path};
    for (const SundialsObject& object : sundials_objects) command += {shared_directory / object.file_name};
    command += cpp_flags_;
    command += cmdstan_.linker_flags;
    // The optimizations of stanc generate invalid C++ for some valid programs.
    write_optimized_model(optimization_flag_);
    if (!run_compiler(command, spec_.working_directory, log_path_)) {
      write_optimized_model("--O0");
      run_build_step(command, spec_.working_directory, log_path_);
    }

    std::string code = program + join_text(cpp_flags_, "\n");
    for (const fs::path& path : parse_compiler_dependencies(read_file_contents(dependency_file))) {
      const auto contains_file = [&](const fs::path& directory) {
        return path.native().starts_with(directory.native());
      };
      if (cpp_flags_.empty() || contains_file(build_directory_) ||
          std::ranges::any_of(cmdstan_.include_directories, contains_file))
        continue;
      dependencies_.insert(path);
      code += compute_code_hash(spec_.working_directory / path);
    }
    return {library_path, compute_hash(code), dependencies_};
  }

 private:
  void run_stanc(const Command& arguments) const {
    Command command = stanc_command_;
    run_build_step(command += arguments, spec_.working_directory, log_path_);
  }

  void write_optimized_model(const std::string& optimization_flag) const {
    run_stanc({optimization_flag, "--name=jaunt_optimized",
               "--o=" + (build_directory_ / "optimized_model.hpp").string()});
  }

  void add_included_programs() {
    run_stanc({"--info"});
    const std::string output = read_file_contents(log_path_);  // Warnings may precede the JSON object.
    std::istringstream stream(output.substr(output.find('[', output.rfind("\"included_files\""))));
    nlohmann::json paths;
    stream >> paths;
    for (const nlohmann::json& path : paths)
      dependencies_.insert(fs::path(path.get<std::string>()).lexically_normal());
  }

  void add_compiler_specific_flags() {
    Command command = compiler_command_;
    run_build_step(command += {"--version"}, spec_.working_directory, log_path_);
    compiler_version_ = read_file_contents(log_path_);
    if (compiler_version_.contains("clang")) {
      compiler_command_ += {"-fpch-instantiate-templates"};
    } else {
#ifdef __x86_64__
      // Every autodiff operation reads a thread-local pointer, which otherwise costs a call of
      // __tls_get_addr.
      compiler_command_ += {"-mtls-dialect=gnu2"};
#endif
    }
  }

  /// Returns the cache directory of the files that all models share: the precompiled header, the JSON
  /// reader and `sundials_objects`.
  fs::path get_or_build_shared_files(const std::vector<SundialsObject>& sundials_objects) const {
    const fs::path key_directory =
        get_cache_directory() /
        ("stan-" + compute_hash(join_text(compiler_command_, "\n") + compiler_version_ + cmdstan_.version +
                                kBridgePrelude + kBridgeJsonReader));
    const CacheLock lock(key_directory);
    const auto build_once = [&](const std::string& name, const auto& write_file) {
      if (fs::exists(key_directory / name)) return;
      const TemporaryDirectory directory(key_directory);
      write_file(directory.get_path() / name);
      fs::rename(directory.get_path() / name, key_directory / name);
    };
    const auto compile_once = [&](const std::string& name, Command command, const Command& arguments) {
      build_once(name, [&](const fs::path& path) {
        run_build_step((command += arguments) += {"-o", path}, spec_.working_directory, log_path_);
      });
    };
    build_once("prelude.hpp", [](const fs::path& path) { std::ofstream(path) << kBridgePrelude; });
    compile_once("prelude.hpp.gch", compiler_command_, {"-x", "c++-header", key_directory / "prelude.hpp"});
    std::ofstream(build_directory_ / "json_reader.cpp") << kBridgeJsonReader;
    compile_once("json_reader.o", compiler_command_, {"-O1", "-c", build_directory_ / "json_reader.cpp"});
    for (const SundialsObject& object : sundials_objects) compile_once(object.file_name, object.command, {});
    return key_directory;
  }

  const CompileSpec& spec_;
  const fs::path& build_directory_;
  fs::path log_path_ = build_directory_ / "log",
           source_ = spec_.make_relative_path(spec_.sources.front()).lexically_normal();
  CmdStan cmdstan_ = find_cmdstan();
  Command compiler_command_ = make_stan_compiler_command(cmdstan_), stanc_command_, cpp_flags_;
  std::string optimization_flag_ = "--O1", compiler_version_;
  std::set<fs::path> dependencies_ = {source_};
};

}  // namespace

std::string format_stan_build_configuration() {
  const CmdStan cmdstan = find_cmdstan();
  return format_text("{}\n{}\n{}{}{}{}", cmdstan.version,
                     join_text(make_stan_compiler_command(cmdstan), "\n"), kBridgeAbi, kBridgePrelude,
                     kBridgeJsonReader, kBridge);
}

BuildResult build_stan_library(const CompileSpec& spec, const fs::path& build_directory) {
  return StanLibraryBuilder(spec, build_directory).build();
}

}  // namespace jaunt
