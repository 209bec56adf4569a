#include "model/priors/prior_hierarchy.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/format.hpp"
#include "core/text.hpp"
#include "jaunt/error.hpp"
#include "model/priors/call_expression.hpp"

namespace jaunt {
namespace {

constexpr std::size_t kMaxListedCycleLength = 10;

[[noreturn]] void throw_reference_error(const Parameter& dependent, const std::string& cause) {
  throw InputError(format_text("parameter {}: prior {}: {}", quote_text(dependent.name),
                               quote_text(dependent.prior), cause));
}

CallExpression parse_prior_call(const Parameter& parameter) {
  return parameter.fixed ? CallExpression() : parse_call_expression(parameter.prior);
}

}  // namespace

PriorHierarchy::PriorHierarchy(const ParameterLayout& layout) : entries_(layout.get_entries()) {
  for (std::size_t i = 0; i < entries_.size(); ++i) entry_indices_[entries_[i].parameter.name] = i;
}

std::size_t PriorHierarchy::find_entry_index(const Parameter& dependent,
                                             const Expression::Reference& reference) const {
  const auto match = entry_indices_.find(reference.name);
  if (match == entry_indices_.end()) {
    throw_reference_error(
        dependent,
        format_text("expected a number or a parameter, but {} is an unknown name; the nearest is {}",
                    quote_text(reference.name),
                    quote_text(find_nearest_choice(reference.name,
                                                   {std::from_range, entry_indices_ | std::views::keys}))));
  }
  const Parameter& parent = entries_[match->second].parameter;
  if (reference.index && *reference.index >= parent.size.value_or(0)) {
    throw_reference_error(
        dependent,
        format_text("index {} is out of range for {}, which {}", *reference.index, quote_text(parent.name),
                    parent.size ? format_text("has size {}", *parent.size) : "is a scalar"));
  }
  if (!reference.index && parent.size.value_or(1) > 1 &&
      (parent.size != dependent.size || dependent.ordered)) {
    throw_reference_error(
        dependent,
        format_text("{} has size {}, but this parameter {}; select one element, as in {}[0]",
                    quote_text(parent.name), *parent.size,
                    dependent.ordered ? "is ordered" : format_text("has size {}", dependent.size.value_or(1)),
                    parent.name));
  }
  return match->second;
}

std::optional<ConditionalPrior> PriorHierarchy::bind_prior(std::size_t entry_index) const {
  const Parameter& parameter = entries_[entry_index].parameter;
  std::optional<ConditionalPrior> prior = make_conditional_prior(parameter);
  if (!prior) return prior;
  for (Expression& argument : prior->arguments) {
    for (Expression::Reference& reference : argument.references) {
      const ParameterLayout::Entry& parent = entries_[find_entry_index(parameter, reference)];
      reference.first_element = parent.first_element + reference.index.value_or(0);
      reference.stride = !reference.index && parent.size > 1 ? 1 : 0;
    }
  }
  return prior;
}

std::vector<std::size_t> PriorHierarchy::list_parents(std::size_t entry_index) const {
  const Parameter& parameter = entries_[entry_index].parameter;
  std::vector<std::size_t> parents;
  for (const Expression& argument : parse_prior_call(parameter).arguments) {
    for (const Expression::Reference& reference : argument.references)
      parents.push_back(find_entry_index(parameter, reference));
  }
  return parents;
}

// A depth-first search with an explicit stack, since a chain of dependencies may be as long as x.
std::vector<std::size_t> PriorHierarchy::sort_topologically() const {
  enum class State { unvisited, on_path, sorted };
  std::vector states(entries_.size(), State::unvisited);
  std::vector<std::size_t> order, path;
  std::vector<std::vector<std::size_t>> pending_parents;
  const auto visit_entry = [&](std::size_t index) {
    if (states[index] == State::on_path) {
      std::vector<std::string> names;
      for (const std::size_t member : std::ranges::subrange(std::ranges::find(path, index), path.end()) |
                                          std::views::take(kMaxListedCycleLength))
        names.push_back(entries_[member].parameter.name);
      if (names.size() == kMaxListedCycleLength) names.back() = "...";
      throw_reference_error(entries_[index].parameter, format_text("the priors form a cycle: {} -> {}",
                                                                   join_text(names, " -> "), names.front()));
    }
    if (states[index] == State::sorted) return;
    states[index] = State::on_path;
    path.push_back(index);
    pending_parents.push_back(list_parents(index));
  };
  for (std::size_t root = 0; root < entries_.size(); ++root) {
    for (visit_entry(root); !path.empty();) {
      if (std::vector<std::size_t>& parents = pending_parents.back(); !parents.empty()) {
        const std::size_t parent = parents.back();
        parents.pop_back();
        visit_entry(parent);
        continue;
      }
      states[order.emplace_back(path.back())] = State::sorted;
      path.pop_back();
      pending_parents.pop_back();
    }
  }
  return order;
}

std::vector<Parameter> PriorHierarchy::inline_fixed_values() const {
  std::vector<Parameter> parameters;
  for (const ParameterLayout::Entry& entry : entries_) {
    Parameter& parameter = parameters.emplace_back(entry.parameter);
    CallExpression call = parse_prior_call(parameter);
    bool has_fixed_parent = false;
    for (Expression& argument : call.arguments) {
      for (const Expression::Reference& reference : argument.references | std::views::reverse) {
        const std::optional<double> value = entries_[find_entry_index(parameter, reference)].parameter.fixed;
        if (value)
          argument.text.replace(reference.text_offset, reference.text_length, format_text("{}", *value));
        has_fixed_parent |= value.has_value();
      }
    }
    if (has_fixed_parent) parameter.prior = format_call_expression(call);
  }
  return parameters;
}

}  // namespace jaunt
