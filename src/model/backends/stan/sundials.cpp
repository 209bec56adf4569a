#include "model/backends/stan/sundials.hpp"

#include <algorithm>
#include <set>

#include "core/format.hpp"

namespace jaunt {
namespace {

namespace fs = std::filesystem;

// The sources and the macro definitions are those of Stan's make/libraries.
SundialsObject make_sundials_object(const fs::path& directory, std::string_view name,
                                    const std::vector<std::string_view>& source_directories) {
  std::set<std::string> sources;
  for (const std::string_view source_directory : source_directories) {
    for (const fs::directory_entry& entry : fs::directory_iterator(directory / "src" / source_directory)) {
      if (entry.path().extension() == ".c" && entry.path().stem() != "sundials_profiler")
        sources.insert(entry.path());
    }
  }
  Command command = make_compiler_command(Language::c);
  command +=
      {"-std=gnu11", "-O2", "-g0", "-w", "-fvisibility=hidden", "-nostdlib", "-r", "-DNO_FPRINTF_OUTPUT"};
  command += {"-I", directory / "include", "-I", directory / "src/sundials"};
  command += {"-include", directory / "include/stan_sundials_printf_override.hpp"};
  command.append_range(sources);
  return {format_text("sundials_{}.o", name), command};
}

}  // namespace

std::vector<SundialsObject> list_sundials_objects(const fs::path& directory, std::string_view program) {
  std::vector<SundialsObject> objects;
  const auto add_solver = [&](std::string_view name, const std::vector<std::string_view>& function_names) {
    if (std::ranges::any_of(function_names, [&](std::string_view text) { return program.contains(text); }))
      objects.push_back(make_sundials_object(directory, name, {name}));
  };
  add_solver("cvodes", {"ode_bdf", "ode_adams", "ode_adjoint"});
  add_solver("idas", {"dae(", "dae_tol("});
  add_solver("kinsol", {"solve_newton", "solver_newton"});
  if (objects.empty()) return objects;
  objects.push_back(make_sundials_object(
      directory, "common",
      {"sundials", "nvector/serial", "sunmatrix/band", "sunmatrix/dense", "sunlinsol/band", "sunlinsol/dense",
       "sunnonlinsol/newton", "sunnonlinsol/fixedpoint"}));
  return objects;
}

}  // namespace jaunt
