// The cache has one directory per key: the sources, flags and compiler commands. It holds one entry for each
// state of the dependencies: ID.so, and its manifest ID.manifest, where ID is the hash of the manifest.
#include "model/backends/compile_cache.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <optional>
#include <ranges>
#include <set>

#include "core/file_contents.hpp"
#include "core/format.hpp"
#include "core/hash.hpp"
#include "core/temporary_directory.hpp"
#include "core/text.hpp"
#include "model/backends/cache_directory.hpp"
#include "model/backends/code_hash.hpp"
#include "model/backends/compiler.hpp"
#include "model/backends/stan/stan_compiler.hpp"

namespace jaunt {
namespace {

namespace fs = std::filesystem;

constexpr std::array kSearchPathVariables = {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"};
constexpr int kMaxBuildAttemptCount = 3;

/// Returns the CPU feature flags, which are part of the cache key for -march=native.
std::string read_cpu_features() {
  std::ifstream file("/proc/cpuinfo");
  std::string line;
  while (std::getline(file, line) && !line.starts_with("flags") && !line.starts_with("Features")) continue;
  return line;
}

std::string compute_cache_key(const CompileSpec& spec) {
  utsname system_info{};
  uname(&system_info);
  std::vector<std::string> inputs = {system_info.machine, spec.uses_language(Language::stan)
                                                              ? format_stan_build_configuration()
                                                              : format_build_configuration(spec)};
  for (const fs::path& source : spec.sources)
    inputs.push_back(spec.make_relative_path(source).string() + compute_file_hash(source));
  for (const std::string& flag : spec.flags)
    inputs.push_back(flag.ends_with("=native") || flag == "-xHost" ? flag + read_cpu_features() : flag);
  for (const fs::path& directory : spec.get_flag_directories("-L"))
    inputs.push_back(spec.working_directory / directory);  // The library's rpath contains this directory.
  for (const char* name : kSearchPathVariables) inputs.push_back(get_environment_variable(name));
  return compute_hash(join_text(inputs, "\n"));
}

/// Returns true for a file of the operating system or the compiler, as opposed to one of the model.
bool is_system_file(const fs::path& path) {
  const std::string& text = path.native();
  return std::ranges::any_of(std::array{"/usr/include/", "/usr/lib", "/lib/", "/lib64/"},
                             [&](const char* prefix) { return text.starts_with(prefix); }) ||
         std::ranges::any_of(
             std::array{"/lib/gcc/", "/lib64/gcc/", "/lib/clang/", "/include/c++/", "/sysroot/"},
             [&](const char* infix) { return text.contains(infix); });
}

bool is_shared_library(const fs::path& path) {
  return path.extension() == ".so" || path.filename().native().contains(".so.");
}

/// Returns the directories in which a new file could take precedence over one of `model_files`, or satisfy
/// __has_include. Each path ends with a slash.
std::set<fs::path> list_searched_directories(const CompileSpec& spec,
                                             const std::vector<fs::path>& model_files) {
  std::vector<fs::path> roots = {"."};
  for (const char* flag : {"-I", "-iquote", "-isystem", "-L"})
    roots.append_range(spec.get_flag_directories(flag));
  for (const char* name : kSearchPathVariables) {
    const std::string value = get_environment_variable(name);
    for (std::string_view remaining = value; !remaining.empty();)
      roots.emplace_back(consume_token(remaining, ":"));
  }
  for (const fs::path& source : spec.sources) roots.push_back(spec.make_relative_path(source).parent_path());
  std::set<fs::path> subdirectories, directories;
  for (const fs::path& file : model_files) {
    directories.insert("." / file.parent_path() / "");
    for (const fs::path& root : roots) {
      const fs::path relative_path = file.lexically_relative(root);
      if (!relative_path.empty() && *relative_path.begin() != "..")
        subdirectories.insert(relative_path.parent_path());
    }
  }
  subdirectories.emplace();
  for (const auto& [root, subdirectory] : std::views::cartesian_product(roots, subdirectories))
    directories.insert("." / root / subdirectory / "");
  return directories;
}

/// Hashes the contents of a file or, if `path` ends with a slash, the names of a directory's headers and
/// libraries. Returns an empty string if there is no such file or name.
std::string compute_dependency_hash(const fs::path& path) {
  if (path.has_filename()) return compute_file_hash(path);
  constexpr std::array kHeaderExtensions = {".h", ".hh", ".hpp", ".hxx", ".inc", ".mod"};
  std::set<std::string> names;
  std::error_code ignored_error;
  for (const fs::directory_entry& entry : fs::directory_iterator(path, ignored_error)) {
    const std::string name = entry.path().filename(), extension = entry.path().extension();
    if (std::ranges::contains(kHeaderExtensions, extension) ||
        (name.starts_with("lib") && (extension == ".a" || extension == ".so")))
      names.insert(name);
  }
  return names.empty() ? "" : compute_hash(join_text(names, "/"));
}

/// Returns false for a flag that only selects optimizations or diagnostics, or locates files. The files'
/// contents are hashed instead.
bool can_change_model(const std::string& flag, const CompileSpec& spec) {
  if (flag.starts_with("-Wl,") || flag.starts_with("-Wp,")) return true;
  std::error_code ignored_error;
  return !fs::exists(spec.working_directory / flag, ignored_error) &&
         std::ranges::none_of(std::array{"-O", "-g", "-W", "-march=", "-mtune=", "-I", "-L"},
                              [&](const char* prefix) { return flag.starts_with(prefix); });
}

/// Returns the manifest of `build`. Its first line holds the hashes of the library file, of the source code
/// and of the machine code. Each further line holds the hash and the path of a dependency.
std::string make_manifest(const CompileSpec& spec, const BuildResult& build) {
  std::vector<fs::path> model_files;
  std::ranges::remove_copy_if(build.dependencies, std::back_inserter(model_files), is_system_file);
  // The hashes are sorted, because the order of the paths changes when a directory is moved.
  std::set<std::string> source_hashes, shared_library_hashes;
  for (const fs::path& file : model_files) {
    const std::string hash = file.filename().string() + compute_code_hash(spec.working_directory / file);
    source_hashes.insert(hash);
    if (is_shared_library(file)) shared_library_hashes.insert(hash);
  }
  auto flags =
      spec.flags | std::views::filter([&](const std::string& flag) { return can_change_model(flag, spec); });
  std::string manifest =
      format_text("{} {} {}\n", compute_file_hash(build.library_path),
                  compute_hash(join_text(source_hashes, "\n") + join_text(flags, "\n")),
                  compute_hash(build.machine_code_hash + join_text(shared_library_hashes, "\n")));
  std::set<fs::path> paths = list_searched_directories(spec, model_files);
  // A system's shared libraries are resolved at run time, and may differ between nodes.
  for (const fs::path& path : build.dependencies) {
    if (!is_system_file(path) || !is_shared_library(path)) paths.insert(path);
  }
  for (const fs::path& path : paths)
    manifest += format_text("{} {}\n", compute_dependency_hash(spec.working_directory / path), path.string());
  return manifest;
}

/// Returns the entry of `manifest_path` if it is intact and its dependencies are unchanged.
std::optional<ModelLibrary> read_cache_entry(const CompileSpec& spec, const fs::path& manifest_path) {
  const std::string manifest = read_file_contents(manifest_path);
  if (compute_hash(manifest) != manifest_path.stem()) return std::nullopt;
  ModelLibrary library{fs::path(manifest_path).replace_extension("so")};
  std::string_view lines = manifest, hashes = consume_token(lines, "\n");
  if (consume_token(hashes) != compute_file_hash(library.path)) return std::nullopt;
  while (!hashes.empty()) library.code_hashes.emplace_back(consume_token(hashes));
  for (std::string_view line; !(line = consume_token(lines, "\n")).empty();) {
    const std::size_t separator_index = line.find(' ');
    const fs::path path = line.substr(separator_index + 1);
    // A compute node may lack the system's headers, or a directory of the search path.
    const bool may_be_missing = is_system_file(path) || !path.has_filename();
    const std::string hash = compute_dependency_hash(spec.working_directory / path);
    if (hash != line.substr(0, separator_index) && !(hash.empty() && may_be_missing)) return std::nullopt;
  }
  return library;
}

std::optional<ModelLibrary> find_cache_entry(const CompileSpec& spec, const fs::path& key_directory) {
  std::error_code ignored_error;
  for (const fs::directory_entry& entry : fs::directory_iterator(key_directory, ignored_error)) {
    if (entry.path().extension() != ".manifest") continue;
    if (auto library = read_cache_entry(spec, entry.path())) return library;
  }
  return std::nullopt;
}

/// Adds no entry if a dependency is modified during the build, because its hash may then not be that of the
/// contents that were compiled.
void add_cache_entry(const CompileSpec& spec, const fs::path& key_directory) {
  const TemporaryDirectory build_directory(key_directory);
  const fs::file_time_type start_time = fs::last_write_time(build_directory.get_path());
  const BuildResult build = (spec.uses_language(Language::stan) ? build_stan_library : build_library)(
      spec, build_directory.get_path());
  const std::string manifest = make_manifest(spec, build), entry_id = compute_hash(manifest);
  const fs::path manifest_path = build_directory.get_path() / "manifest";
  std::ofstream(manifest_path) << manifest;
  const fs::file_time_type end_time = fs::last_write_time(manifest_path);
  for (const fs::path& path : build.dependencies) {
    const fs::file_time_type write_time = get_latest_write_time(spec.working_directory / path);
    if (start_time < write_time && write_time <= end_time) return;
  }
  fs::rename(build.library_path, key_directory / (entry_id + ".so"));
  fs::rename(manifest_path, key_directory / (entry_id + ".manifest"));
}

}  // namespace

ModelLibrary get_or_compile_library(const CompileSpec& spec) {
  const fs::path key_directory = get_cache_directory() / compute_cache_key(spec);
  if (auto library = find_cache_entry(spec, key_directory)) return *library;

  const CacheLock lock(key_directory);
  for (int attempt_count = 0;; ++attempt_count) {
    if (auto library = find_cache_entry(spec, key_directory)) return *library;
    if (attempt_count == kMaxBuildAttemptCount) {
      throw RunError(
          format_text("cannot cache the model in {} after {} builds: its files are being modified, or the "
                      "file system is full",
                      key_directory.string(), attempt_count));
    }
    add_cache_entry(spec, key_directory);
  }
}

}  // namespace jaunt
