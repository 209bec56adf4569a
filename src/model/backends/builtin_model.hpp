#pragma once

#include <memory>
#include <string>
#include <vector>

#include "jaunt/parameter.hpp"
#include "jaunt/settings.hpp"
#include "model/data_table.hpp"
#include "model/likelihood.hpp"

namespace jaunt {

/// The parameters and likelihood of a built-in model.
struct BuiltinModel {
  std::vector<Parameter> parameters;
  std::shared_ptr<const Likelihood> likelihood;
  Points start{};  ///< Empty unless the prior is flat.
};

/// Creates the model `name`: gauss-D, banana-D, funnel-D, mixture-D, skew-D, eggbox-2, muller-brown,
/// double-well (option beta), or gaussian-process-1 or -3 (option data_seed). Throws InputError.
BuiltinModel make_builtin_model(const std::string& name, const ModelOptions& options = {});

}  // namespace jaunt
