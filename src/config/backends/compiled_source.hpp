// The keys `source` and `flags`, which the back ends that compile a model share.
#pragma once

#include "config/config_value.hpp"
#include "config/model_backend.hpp"
#include "model/backends/compile_cache.hpp"

namespace jaunt {

/// Returns whether the `[model]` table names a Stan program.
bool has_stan_source(const ConfigValue& table);

/// Throws InputError.
CompileSpec read_compile_spec(const ConfigValue& table, const ModelSpecification& model);

/// Like get_or_compile_library(). Collective; an error on any rank is thrown on all ranks.
ModelLibrary compile_on_all_ranks(const CompileSpec& spec, const Communicator& communicator);

}  // namespace jaunt
