#include "model/priors/conditional_prior.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "core/format.hpp"
#include "model/priors/call_expression.hpp"

namespace jaunt {
namespace {

using ArgumentTexts = std::array<std::string, ConditionalPrior::kArgumentCount>;

/// The name of each argument in `definition` determines its role.
ArgumentTexts convert_to_location_scale(const PriorDefinition& definition, const CallExpression& call) {
  using enum ConditionalPrior::Argument;
  ArgumentTexts texts{"0", "1", "1", "1"};
  if (definition.family == PriorFamily::uniform || definition.family == PriorFamily::log_uniform) {
    const char* function = definition.family == PriorFamily::uniform ? "" : "log";
    texts[kLocation] = format_text("{}({})", function, call.arguments[0].text);
    texts[kScale] = format_text("{}({}) - {}", function, call.arguments[1].text, texts[kLocation]);
    return texts;
  }
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    const std::string_view name = definition.argument_names[i];
    const std::string& text = call.arguments[i].text;
    if (name == "+rate") {
      texts[kScale] = format_text("1 / ({})", text);
    } else {
      texts[!name.starts_with('+')              ? kLocation
            : name == "+sd" || name == "+scale" ? kScale
            : name == "+b"                      ? kSecondShape
                                                : kShape] = text;
    }
  }
  return texts;
}

/// Returns the distribution of u, neither truncated nor normalized.
Prior make_standard_prior(const PriorDefinition& definition) {
  if (definition.family == PriorFamily::uniform || definition.family == PriorFamily::log_uniform)
    return {.family = PriorFamily::uniform, .lower = 0, .upper = 1};
  if (definition.family == PriorFamily::log_normal) return {.family = PriorFamily::normal};
  if (definition.family == PriorFamily::normal || definition.family == PriorFamily::student_t)
    return {.family = definition.family};
  const Prior support = definition.make_prior(std::vector(definition.argument_names.size(), 1.0));
  return {.family = definition.family, .lower = support.lower, .upper = support.upper};
}

}  // namespace

bool ConditionalPrior::is_elementwise() const {
  return std::ranges::any_of(arguments, [](const Expression& argument) {
    return std::ranges::contains(argument.references, 1, &Expression::Reference::stride);
  });
}

MatrixView<const double> ConditionalPrior::evaluate_arguments(MatrixView<const double> x, int k) const {
  thread_local PaddedMatrix<double> values;
  values.reshape(kArgumentCount, x.column_count);
  for (int a = 0; a < kArgumentCount; ++a) arguments[a].evaluate_columns(x, k, values[a]);
  return values;
}

std::optional<ConditionalPrior> make_conditional_prior(const Parameter& parameter) {
  using enum ConditionalPrior::Argument;
  if (parameter.fixed) return std::nullopt;
  const CallExpression call = parse_call_expression(parameter.prior);
  if (!call.has_references()) return std::nullopt;
  const PriorDefinition& definition =
      *std::ranges::find(get_prior_definitions(), call.name, &PriorDefinition::name);
  const Prior support = make_prior(parameter);
  ConditionalPrior prior{.arguments = {},
                         .is_logarithmic = definition.family == PriorFamily::log_normal ||
                                           definition.family == PriorFamily::log_uniform,
                         .standard = make_standard_prior(definition),
                         .lower = support.lower,
                         .upper = support.upper};
  std::ranges::transform(convert_to_location_scale(definition, call), prior.arguments.begin(),
                         parse_expression);

  // A bound of x is a constant bound of u if it is infinite or equal to the location.
  Prior standard = prior.standard;
  const auto truncate_standard = [&](double bound, double& standard_bound) {
    const double value = prior.is_logarithmic ? std::log(bound) : bound;
    if (std::isinf(value) || standard.family == PriorFamily::uniform) return true;
    if (value == prior.arguments[kLocation].get_constant()) standard_bound = 0;
    return value == prior.arguments[kLocation].get_constant();
  };
  const auto shape = prior.arguments[kShape].get_constant(),
             second_shape = prior.arguments[kSecondShape].get_constant();
  if (shape && second_shape && truncate_standard(prior.lower, standard.lower) &&
      truncate_standard(prior.upper, standard.upper)) {
    standard.shape = *shape;
    standard.second_shape = *second_shape;
    prior.standard = compress_tails(normalize_prior(standard));
    prior.is_standard_constant = true;
  }
  return prior;
}

}  // namespace jaunt
