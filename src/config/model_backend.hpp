#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "jaunt/parameter.hpp"
#include "jaunt/settings.hpp"
#include "model/data_table.hpp"
#include "model/likelihood.hpp"
#include "model/transforms/parameter_space.hpp"
#include "parallel/communicator.hpp"

namespace jaunt {

class ModelBackend;

/// The `[model]` table.
struct ModelSpecification {
  std::shared_ptr<const ModelBackend> backend{};
  /// Base of the relative paths in flags and options. If empty, the working directory.
  std::filesystem::path base_directory{};
  std::vector<DataTable> data{};
  ModelOptions options{};
  std::optional<std::string> json_data{};  ///< The data of a Stan model, in place of the tables.
  std::filesystem::path json_path{};       ///< Empty unless `json_data` is from a file.
};

/// One way to define a likelihood, with the validated values of its keys. A back end that `[model]` can
/// select also has the static members and the constructor that backend_registry.cpp describes.
class ModelBackend {
 public:
  struct DefinedParameters {
    std::vector<Parameter> parameters;
    Points start;
  };

  virtual ~ModelBackend() = default;

  /// Collective; an error on any rank is thrown on all ranks.
  virtual std::shared_ptr<const Likelihood> create_likelihood(const ModelSpecification& model,
                                                              const ParameterSpace& space,
                                                              const Communicator& communicator) const = 0;

  /// Returns the parameters if the model defines them, in place of the `[[parameter]]` tables. The list is
  /// empty if only define_parameters() can determine it.
  virtual std::optional<DefinedParameters> get_defined_parameters() const { return std::nullopt; }

  /// Precedes create_likelihood(). A model that must be compiled to list its parameters sets them here, and
  /// converts the points in `settings` to x. Collective.
  virtual void define_parameters(std::vector<Parameter>& /*parameters*/, Settings& /*settings*/,
                                 const Communicator& /*communicator*/) const {}

  /// Adds the keys whose values must not change on resume. A path is not one: the likelihood identifies its
  /// code by content.
  virtual void add_fingerprints(std::map<std::string, std::string>& /*fingerprints*/) const {}

  /// If true, the likelihood's gradient and thread safety are checked before a run.
  virtual bool runs_user_code() const { return true; }
};

}  // namespace jaunt
