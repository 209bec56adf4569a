#include "model/priors/parameter_layout.hpp"

#include <numeric>

#include "core/format.hpp"
#include "core/text.hpp"
#include "jaunt/error.hpp"

namespace jaunt {

ParameterLayout::ParameterLayout(const std::vector<Parameter>& parameters) {
  for (const Parameter& parameter : parameters) add_parameter(parameter);
}

void ParameterLayout::add_parameter(const Parameter& parameter) {
  const Entry entry{parameter, make_prior(parameter), static_cast<int>(names_.size()),
                    parameter.size.value_or(1)};
  if (entry.first_element + entry.size > kMaxElementCount) {
    throw InputError(
        format_text("parameter {}: the total element count of all parameters must be at most {}, but is {}",
                    quote_text(parameter.name), kMaxElementCount, entry.first_element + entry.size));
  }
  const auto register_name = [this](const std::string& name) {
    if (!used_names_.insert(name).second)
      throw InputError(format_text("parameter {} is defined twice", quote_text(name)));
    return name;
  };
  register_name(parameter.name);
  for (int i = 0; i < entry.size; ++i) {
    names_.push_back(parameter.size ? register_name(format_text("{}[{}]", parameter.name, i))
                                    : parameter.name);
  }
  entries_.push_back(entry);
}

void ParameterLayout::validate_point(std::span<const double> x, bool is_partial) const {
  if (x.size() != names_.size()) {
    throw InputError(
        format_text("the point has {} values, but the parameters have {} elements", x.size(), names_.size()));
  }
  for (const auto& [parameter, prior, first_element, size] : entries_) {
    if (prior.family == PriorFamily::fixed) continue;
    int previous = -1;  // The last element that is given.
    for (int i = first_element; i < first_element + size; ++i) {
      if (is_partial && prior.family == PriorFamily::dirichlet &&
          std::isnan(x[i]) != std::isnan(x[first_element]))
        throw InputError(
            format_text("{} has a Dirichlet prior, so it needs all of its elements or none", parameter.name));
      if (is_partial && std::isnan(x[i])) continue;
      if (!prior.is_in_support(x[i])) {
        throw InputError(format_text("{} = {} is not strictly between its bounds, {} and {}", names_[i], x[i],
                                     prior.lower, prior.upper));
      }
      if (parameter.ordered && previous >= 0 && x[i] <= x[previous]) {
        throw InputError(format_text("{} = {} must be greater than {} = {}, because the parameter is ordered",
                                     names_[i], x[i], names_[previous], x[previous]));
      }
      previous = i;
    }
    const double sum = std::accumulate(&x[first_element], &x[first_element] + size, 0.0);
    if (prior.family == PriorFamily::dirichlet && std::abs(sum - 1) > 1e-6) {
      throw InputError(format_text("the elements of {} sum to {:.9g}, expected 1", parameter.name, sum));
    }
  }
}

std::vector<Prior> list_free_element_priors(const std::vector<Parameter>& parameters) {
  std::vector<Prior> priors;
  for (const Parameter& parameter : parameters) {
    if (!parameter.fixed) priors.insert(priors.end(), parameter.size.value_or(1), make_prior(parameter));
  }
  return priors;
}

}  // namespace jaunt
