#include "config/backends/stan_backend.hpp"

#include <limits>
#include <string_view>

#include "core/format.hpp"
#include "core/hash.hpp"
#include "core/text.hpp"
#include "formats/text_file.hpp"
#include "model/backends/stan/stan_model.hpp"

namespace jaunt {

void read_json_data(const ConfigValue& field, ModelSpecification& model) {
  model.json_path = field.get_existing_path();
  model.json_data = TextFile(model.json_path, std::numeric_limits<int>::max()).get_text();
  if (!trim_whitespace(*model.json_data).starts_with('{')) {
    field.throw_input_error(
        format_text("the data of a Stan model must be a JSON object, but {} starts with {}",
                    model.json_path.string(), quote_text(*model.json_data)));
  }
}

StanBackend::StanBackend(const ConfigValue& table, const ModelSpecification& model)
    : compile_spec_(read_compile_spec(table, model)), json_data_(model.json_data.value_or("{}")) {
  const ConfigValue source = table.get_member("source");
  if (compile_spec_.sources.size() > 1) {
    source.throw_input_error(
        format_text("source must be one file for a Stan model, got {} files; use #include for the others",
                    compile_spec_.sources.size()));
  }
  if (!model.options.empty()) {
    source.throw_input_error(format_text("a Stan model has no options, got {}; put the value in its data",
                                         quote_text(model.options.begin()->first)));
  }
  name_ = source.get_elements().front().get_path();
}

void StanBackend::define_parameters(std::vector<Parameter>& parameters, Settings& settings,
                                    const Communicator& communicator) const {
  const ModelLibrary library = compile_on_all_ranks(compile_spec_, communicator);
  communicator.run_and_propagate_errors([&] {
    try {
      const auto model = std::make_shared<StanModel>(library, json_data_, settings.seed);
      parameters = model->list_unconstrained_parameters();
      settings.start = settings.start.empty() ? model->find_start_points()
                                              : model->unconstrain_points(settings.start, "start");
      if (settings.tempering)
        settings.tempering->modes = model->unconstrain_points(settings.tempering->modes, "tempering.modes");
      likelihood_ = model;
    } catch (const InputError& error) {
      throw InputError(format_text("opening {}: {}", name_, error.what()));
    }
  });
}

void StanBackend::add_fingerprints(std::map<std::string, std::string>& fingerprints) const {
  std::string tokens = json_data_;
  std::erase_if(tokens, [](char character) { return std::string_view(" \t\r\n").contains(character); });
  fingerprints["data"] = "JSON with hash " + compute_hash(tokens).substr(0, 16);
}

}  // namespace jaunt
