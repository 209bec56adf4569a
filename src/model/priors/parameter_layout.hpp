#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "jaunt/parameter.hpp"
#include "model/priors/prior.hpp"

namespace jaunt {

inline constexpr int kMaxElementCount = 100'000;

/// The index range of each parameter in x, and its prior.
class ParameterLayout {
 public:
  struct Entry {
    Parameter parameter;
    Prior prior;
    int first_element = 0, size = 1;  ///< The index range in x.
  };

  ParameterLayout() = default;
  explicit ParameterLayout(const std::vector<Parameter>& parameters);

  /// Appends `parameter`. Throws InputError with its name if it is invalid or a duplicate.
  void add_parameter(const Parameter& parameter);

  const std::vector<Entry>& get_entries() const { return entries_; }
  const std::vector<std::string>& get_names() const { return names_; }  ///< One per element of x.

  /// Throws InputError with the element's name if `x` is outside the prior's support. Ignores fixed elements.
  /// If `is_partial`, NaN stands for an element that is not given.
  void validate_point(std::span<const double> x, bool is_partial = false) const;

 private:
  std::vector<Entry> entries_;
  std::vector<std::string> names_;
  std::set<std::string> used_names_;
};

/// Returns the prior of each element of x that is not fixed.
std::vector<Prior> list_free_element_priors(const std::vector<Parameter>& parameters);

}  // namespace jaunt
