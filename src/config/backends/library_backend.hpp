#pragma once

#include "config/config_value.hpp"
#include "config/model_backend.hpp"
#include "model/backends/shared_library.hpp"

namespace jaunt {

/// A prebuilt shared library that implements jaunt/model.h.
class LibraryBackend final : public ModelBackend {
 public:
  static std::vector<std::string> list_keys() { return {"library"}; }

  LibraryBackend(const ConfigValue& table, const ModelSpecification& /*model*/)
      : path_(table.get_member("library").get_existing_path()) {}

  std::shared_ptr<const Likelihood> create_likelihood(const ModelSpecification& model,
                                                      const ParameterSpace& space,
                                                      const Communicator& communicator) const override {
    std::shared_ptr<const Likelihood> likelihood;
    communicator.run_and_propagate_errors([&] {
      likelihood = open_model_library(
          {path_}, path_, /*is_fortran=*/false, space,
          {model.data, model.options, std::filesystem::absolute(model.base_directory / "."),
           communicator.get_rank()});
    });
    return likelihood;
  }

 private:
  std::filesystem::path path_;
};

}  // namespace jaunt
