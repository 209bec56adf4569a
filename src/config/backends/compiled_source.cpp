#include "config/backends/compiled_source.hpp"

#include <algorithm>

namespace jaunt {

bool has_stan_source(const ConfigValue& table) {
  const auto sources = table.find_member("source");
  return sources && std::ranges::any_of(sources->get_elements(), [](const ConfigValue& source) {
           return source.get_string().ends_with(".stan");
         });
}

CompileSpec read_compile_spec(const ConfigValue& table, const ModelSpecification& model) {
  CompileSpec spec{{}, {}, std::filesystem::absolute(model.base_directory / ".")};
  const ConfigValue sources = table.get_member("source");
  for (const ConfigValue& source : sources.get_elements()) {
    const std::filesystem::path path = source.get_existing_path();
    source.add_error_location([&] { return detect_language(path); });
    spec.sources.push_back(std::filesystem::absolute(path));
  }
  if (spec.sources.empty()) sources.throw_input_error("source must list at least one file, got []");
  if (const auto flags = table.find_member("flags")) {
    for (const ConfigValue& flag : flags->get_elements()) spec.flags.push_back(flag.get_string());
  }
  return spec;
}

// The root rank compiles first. Other ranks reuse its library unless their cache directory or CPU type
// differs.
ModelLibrary compile_on_all_ranks(const CompileSpec& spec, const Communicator& communicator) {
  ModelLibrary library;
  for (const bool is_root_phase : {true, false}) {
    communicator.run_and_propagate_errors([&] {
      if (communicator.is_root() == is_root_phase) library = get_or_compile_library(spec);
    });
  }
  return library;
}

}  // namespace jaunt
