#include "model/priors/prior.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "core/format.hpp"
#include "core/text.hpp"
#include "jaunt/error.hpp"
#include "model/priors/call_expression.hpp"
#include "model/priors/parameter_layout.hpp"

namespace jaunt {
namespace {

constexpr std::size_t kMaxParameterNameLength = 200;
constexpr double kMaxShape = 1e9;  // Above this, rounding error dominates the log density.

void require_condition(bool condition, std::string_view error_message) {
  if (!condition) throw InputError(std::string(error_message));
}

const PriorDefinition& find_prior_definition(const std::string& name) {
  std::vector<std::string> names;
  for (const PriorDefinition& definition : get_prior_definitions()) {
    if (definition.name == name) return definition;
    names.push_back(definition.name);
  }
  throw InputError(format_text("unknown prior {}; the nearest is {}", quote_text(name),
                               quote_text(find_nearest_choice(name, names))));
}

Prior parse_prior(std::string_view text) try {
  const CallExpression call = parse_call_expression(text);
  const PriorDefinition& definition = find_prior_definition(call.name);
  std::string signature = format_text("{}({})", definition.name, join_text(definition.argument_names, ", "));
  std::erase(signature, '+');
  require_condition(call.arguments.size() == definition.argument_names.size(),
                    format_text("found {} arguments; expected {}", call.arguments.size(), signature));
  std::vector<double> values;  // NaN for an argument that depends on parameters.
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    const std::string_view name = definition.argument_names[i];
    const double value = values.emplace_back(call.arguments[i].get_constant().value_or(std::nan("")));
    require_condition(!name.starts_with('+') || std::isnan(value) || (value > 0 && std::isnormal(value)),
                      format_text("in {}, {} must be positive, but is {}", signature, name.substr(1), value));
  }
  Prior prior = definition.make_prior(values);
  prior.family = definition.family;
  require_condition(!call.has_references() || !(prior.periodic || prior.family == PriorFamily::dirichlet),
                    format_text("the arguments of {} must be constants", signature));
  if (std::isnan(prior.lower)) prior.lower = prior.family == PriorFamily::log_uniform ? 0 : -kInfinity;
  if (std::isnan(prior.upper)) prior.upper = kInfinity;
  require_condition(prior.lower < prior.upper,
                    format_text("a must be less than b, but a = {} and b = {}", prior.lower, prior.upper));
  require_condition(!(std::fmax(prior.shape, prior.second_shape) > kMaxShape),
                    format_text("a shape parameter must be at most 1e9, but is {}",
                                std::fmax(prior.shape, prior.second_shape)));
  return prior;
} catch (const InputError& error) {
  throw InputError(format_text("prior {}: {}", quote_text(text), error.what()));
}

/// Returns the keys that restrict the support of `parameter`, with their values.
std::string format_support_keys(const Parameter& parameter) {
  std::vector<std::string> assignments;
  if (parameter.lower) assignments.push_back(format_text("lower = {}", *parameter.lower));
  if (parameter.upper) assignments.push_back(format_text("upper = {}", *parameter.upper));
  if (parameter.ordered) assignments.emplace_back("ordered = true");
  return join_text(assignments, ", ");
}

Prior make_fixed_prior(const Parameter& parameter) {
  require_condition(parameter.prior.empty(),
                    format_text("set either prior or fixed, not both; got prior = {} and fixed = {}",
                                quote_text(parameter.prior), *parameter.fixed));
  require_condition(std::isfinite(*parameter.fixed),
                    format_text("fixed must be a finite number, but is {}", *parameter.fixed));
  require_condition(!parameter.lower && !parameter.upper && !parameter.ordered,
                    format_text("fixed conflicts with lower, upper and ordered, got fixed = {} with {}",
                                *parameter.fixed, format_support_keys(parameter)));
  return {PriorFamily::fixed, *parameter.fixed};
}

Prior make_truncated_prior(const Parameter& parameter) {
  require_condition(!parameter.prior.empty(), "either prior or fixed is required");
  Prior prior = parse_prior(parameter.prior);
  const bool is_conditional = parse_call_expression(parameter.prior).has_references();
  require_condition(!is_conditional || (!parameter.lower && !parameter.upper) ||
                        (prior.family != PriorFamily::uniform && prior.family != PriorFamily::log_uniform),
                    format_text("a uniform or log_uniform prior that depends on parameters conflicts with "
                                "lower and upper, got prior = {} with {}",
                                quote_text(parameter.prior), format_support_keys(parameter)));
  require_condition(
      !(prior.periodic || prior.family == PriorFamily::dirichlet) ||
          (!parameter.lower && !parameter.upper && !parameter.ordered),
      format_text(
          "a periodic or dirichlet prior conflicts with lower, upper and ordered, got prior = {} with {}",
          quote_text(parameter.prior), format_support_keys(parameter)));
  require_condition(
      prior.family != PriorFamily::dirichlet || parameter.size.value_or(1) > 1,
      format_text("dirichlet requires a size of at least 2, but size is {}", parameter.size.value_or(1)));
  require_condition(!parameter.ordered || parameter.size, "ordered requires size, but size is not set");
  const double lower = parameter.lower.value_or(-kInfinity), upper = parameter.upper.value_or(kInfinity);
  require_condition(lower < upper, format_text("lower must be less than upper, but lower = {} and upper = {}",
                                               lower, upper));
  prior.lower = std::max(prior.lower, lower);
  prior.upper = std::min(prior.upper, upper);
  require_condition(std::nextafter(prior.lower, kInfinity) < prior.upper,
                    format_text("the prior has no support between lower = {} and upper = {}", lower, upper));
  require_condition(
      std::isinf(prior.lower) || std::isinf(prior.upper) || std::isfinite(prior.upper - prior.lower),
      format_text("the difference between the bounds {} and {} overflows a double", prior.lower,
                  prior.upper));
  return is_conditional ? prior : compress_tails(normalize_prior(prior));
}

}  // namespace

Prior make_prior(const Parameter& parameter) try {
  const std::string& name = parameter.name;
  require_condition(
      !trim_whitespace(name).empty() && name.size() <= kMaxParameterNameLength &&
          std::ranges::none_of(name, [](unsigned char byte) { return byte < ' '; }),
      format_text("name must have 1 to {} characters, and no control characters; its length is {}",
                  kMaxParameterNameLength, name.size()));
  require_condition(
      parameter.size.value_or(1) >= 1 && parameter.size.value_or(1) <= kMaxElementCount,
      format_text("size must be from 1 to {}, but is {}", kMaxElementCount, parameter.size.value_or(1)));
  return parameter.fixed ? make_fixed_prior(parameter) : make_truncated_prior(parameter);
} catch (const InputError& error) {
  throw InputError(format_text("parameter {}: {}", quote_text(parameter.name), error.what()));
}

}  // namespace jaunt
