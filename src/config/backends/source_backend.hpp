#pragma once

#include "config/backends/compiled_source.hpp"

namespace jaunt {

/// C, C++ or Fortran source that implements jaunt/model.h.
class SourceBackend final : public ModelBackend {
 public:
  static std::vector<std::string> list_keys() { return {"source", "flags"}; }

  SourceBackend(const ConfigValue& table, const ModelSpecification& model)
      : compile_spec_(read_compile_spec(table, model)),
        name_(table.get_member("source").get_elements().back().get_path()) {}

  std::shared_ptr<const Likelihood> create_likelihood(const ModelSpecification& model,
                                                      const ParameterSpace& space,
                                                      const Communicator& communicator) const override {
    const ModelLibrary library = compile_on_all_ranks(compile_spec_, communicator);
    std::shared_ptr<const Likelihood> likelihood;
    communicator.run_and_propagate_errors([&] {
      likelihood = open_model_library(
          library, name_, compile_spec_.uses_language(Language::fortran), space,
          {model.data, model.options, compile_spec_.working_directory, communicator.get_rank()});
    });
    return likelihood;
  }

 private:
  CompileSpec compile_spec_;
  std::string name_;  ///< The last source file, which identifies the model in error messages.
};

}  // namespace jaunt
