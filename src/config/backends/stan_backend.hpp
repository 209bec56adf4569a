#pragma once

#include "config/backends/compiled_source.hpp"

namespace jaunt {

/// A Stan program with JSON data. Its parameters are known only once it is compiled.
class StanBackend final : public ModelBackend {
 public:
  StanBackend(const ConfigValue& table, const ModelSpecification& model);

  std::optional<DefinedParameters> get_defined_parameters() const override { return DefinedParameters{}; }
  void define_parameters(std::vector<Parameter>& parameters, Settings& settings,
                         const Communicator& communicator) const override;
  /// Requires an earlier call of define_parameters().
  std::shared_ptr<const Likelihood> create_likelihood(const ModelSpecification& /*model*/,
                                                      const ParameterSpace& /*space*/,
                                                      const Communicator& /*communicator*/) const override {
    return likelihood_;
  }
  void add_fingerprints(std::map<std::string, std::string>& fingerprints) const override;

 private:
  CompileSpec compile_spec_;
  std::string name_, json_data_;
  mutable std::shared_ptr<const Likelihood> likelihood_;
};

/// Sets the JSON data of `model` to the contents of the file that `field` names. Throws InputError.
void read_json_data(const ConfigValue& field, ModelSpecification& model);

}  // namespace jaunt
