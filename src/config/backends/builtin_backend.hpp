#pragma once

#include "config/config_value.hpp"
#include "config/model_backend.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "model/backends/builtin_model.hpp"

namespace jaunt {

/// A built-in model, which defines its own parameters.
class BuiltinBackend final : public ModelBackend {
 public:
  static std::vector<std::string> list_keys() { return {"builtin"}; }

  BuiltinBackend(const ConfigValue& table, const ModelSpecification& model) {
    const ConfigValue field = table.get_member("builtin");
    if (!model.data.empty()) {
      field.throw_input_error(
          format_text("data conflicts with builtin; set only one of them, got the data table {}",
                      quote_text(model.data.front().path)));
    }
    name_ = field.get_string();
    const BuiltinModel builtin =
        field.add_error_location([&] { return make_builtin_model(name_, model.options); });
    defined_parameters_ = {builtin.parameters, builtin.start};
  }

  std::shared_ptr<const Likelihood> create_likelihood(const ModelSpecification& model,
                                                      const ParameterSpace& /*space*/,
                                                      const Communicator& communicator) const override {
    // Created again, because the ranks may select their common instruction set after the constructor runs.
    std::shared_ptr<const Likelihood> likelihood;
    communicator.run_and_propagate_errors(
        [&] { likelihood = make_builtin_model(name_, model.options).likelihood; });
    return likelihood;
  }
  std::optional<DefinedParameters> get_defined_parameters() const override { return defined_parameters_; }
  void add_fingerprints(std::map<std::string, std::string>& fingerprints) const override {
    fingerprints["builtin"] = name_;
  }
  bool runs_user_code() const override { return false; }

 private:
  std::string name_;
  DefinedParameters defined_parameters_;
};

}  // namespace jaunt
