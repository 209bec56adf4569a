#include "model/backends/builtin_model.hpp"

#include <cmath>

#include "core/format.hpp"
#include "core/text.hpp"
#include "jaunt/error.hpp"
#include "model/backends/builtin_targets.hpp"
#include "model/priors/parameter_layout.hpp"

namespace jaunt {
namespace {

/// Returns option `name`, or `value` if it is unset. Throws InputError for any other key in `options`, so an
/// empty `name` rejects all options.
double get_single_option(const ModelOptions& options, std::string_view name, double value = 0) {
  for (const auto& [key, option_value] : options) {
    if (name.empty() || key != name) {
      throw InputError(
          format_text("this built-in model has no option {}; {}", quote_text(key),
                      name.empty() ? "it takes no options" : "its only option is " + quote_text(name)));
    }
    const double* number = std::get_if<double>(&option_value);
    if (number == nullptr || !(*number > 0 && *number < 0x1p53)) {
      throw InputError(format_text(
          "option {} must be a positive number below 2^53, got {}", quote_text(key),
          number != nullptr ? format_value(*number) : quote_text(std::get<std::string>(option_value))));
    }
    value = *number;
  }
  return value;
}

struct BuiltinModelFamily {
  std::string prefix;
  BuiltinModel (*make_model)(int dimension);
  int dimension_multiple = 1, min_dimension = 1;
};

const std::vector<BuiltinModelFamily> kModelFamilies = {{"gauss-", make_gauss_target},
                                                        {"banana-", make_banana_target, 2, 2},
                                                        {"funnel-", make_funnel_target, 1, 2},
                                                        {"mixture-", make_mixture_target, 1, 2},
                                                        {"skew-", make_skew_target, 1, 2}};

BuiltinModel make_model_without_options(const std::string& name) {
  if (name == "eggbox-2") return make_eggbox_target();
  if (name == "muller-brown" || name == "müller-brown") return make_muller_brown_target();
  std::vector<std::string> names;
  for (const auto& [prefix, make_model, dimension_multiple, min_dimension] : kModelFamilies) {
    names.push_back(prefix + "D");
    if (!name.starts_with(prefix)) continue;
    const std::int64_t dimension = parse_integer(name.substr(prefix.size())).value_or(0);
    if (dimension < min_dimension || dimension > kMaxElementCount || dimension % dimension_multiple != 0) {
      throw InputError(format_text("in {}D, D must be {} integer from {} to {}, got {}", prefix,
                                   dimension_multiple == 2 ? "an even" : "an", min_dimension,
                                   kMaxElementCount, quote_text(name.substr(prefix.size()))));
    }
    return make_model(static_cast<int>(dimension));
  }
  names.insert(names.end(),
               {"eggbox-2", "muller-brown", "double-well", "gaussian-process-1", "gaussian-process-3"});
  throw InputError(format_text("unknown built-in model {}; the nearest is {}; valid names: {}",
                               quote_text(name), quote_text(find_nearest_choice(name, names)),
                               join_text(names, ", ")));
}

}  // namespace

BuiltinModel make_builtin_model(const std::string& name, const ModelOptions& options) {
  if (name == "double-well") return make_double_well_target(get_single_option(options, "beta", 5));
  if (name == "gaussian-process-1" || name == "gaussian-process-3") {
    const double data_seed = get_single_option(options, "data_seed", 1);
    if (data_seed != std::floor(data_seed))
      throw InputError(format_text("option \"data_seed\" must be an integer, got {}", data_seed));
    return make_gaussian_process_target(name.back() - '0', static_cast<std::uint64_t>(data_seed));
  }
  BuiltinModel builtin = make_model_without_options(name);
  get_single_option(options, "");
  return builtin;
}

}  // namespace jaunt
