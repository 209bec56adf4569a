#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/priors/conditional_prior.hpp"
#include "model/priors/parameter_layout.hpp"

namespace jaunt {

/// The dependencies between the priors of the entries of a ParameterLayout, which must outlive it.
class PriorHierarchy {
 public:
  explicit PriorHierarchy(const ParameterLayout& layout);

  /// Returns the prior of the entry, with its references bound to x, or nothing if it has none. Throws
  /// InputError for an unknown name, or an index or size that does not match.
  std::optional<ConditionalPrior> bind_prior(std::size_t entry_index) const;

  /// Returns the indices of the entries that the prior of an entry refers to.
  std::vector<std::size_t> list_parents(std::size_t entry_index) const;

  /// Returns the entry indices with parents first, and otherwise in order. Throws InputError for a cycle.
  std::vector<std::size_t> sort_topologically() const;

  /// Returns the parameters with each reference to a fixed one replaced by its value.
  std::vector<Parameter> inline_fixed_values() const;

 private:
  std::size_t find_entry_index(const Parameter& dependent, const Expression::Reference& reference) const;

  const std::vector<ParameterLayout::Entry>& entries_;
  std::map<std::string, std::size_t> entry_indices_;
};

}  // namespace jaunt
