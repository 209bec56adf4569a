#pragma once

#include "model/backends/compiler.hpp"

namespace jaunt {

/// Like format_build_configuration(), for a Stan model. Throws the errors of find_cmdstan().
std::string format_stan_build_configuration();

/// Like build_library(), for the Stan program in spec.sources. The library exports `jaunt_stan_functions`, of
/// bridge_abi.h. Flags that start with "--" are for stanc, and the others for the C++ compiler.
BuildResult build_stan_library(const CompileSpec& spec, const std::filesystem::path& build_directory);

}  // namespace jaunt
