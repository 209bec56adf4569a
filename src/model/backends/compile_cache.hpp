#pragma once

#include "model/backends/compile_spec.hpp"
#include "model/backends/shared_library.hpp"

namespace jaunt {

/// Returns the shared library for `spec`, compiling it on a cache miss. A hit runs no compiler. The cache
/// directory is $JAUNT_CACHE, or jaunt in $XDG_CACHE_HOME or ~/.cache. Safe for concurrent processes. Throws
/// the errors of build_library().
ModelLibrary get_or_compile_library(const CompileSpec& spec);

}  // namespace jaunt
