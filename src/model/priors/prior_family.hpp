#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/priors/special_functions.hpp"

namespace jaunt {

struct Prior;

/// The scalar functions of a density family, generated from its NAME_family-inl.hpp.
struct PriorFamily {
  std::size_t index;  ///< In PriorFamilies.
  double (*compute_score)(const Prior& prior, double x);
  LongDouble (*compute_log_normalizer)(const Prior& prior);
  /// Null if the family needs no CDF.
  LongDouble (*compute_tail_probability)(const Prior& prior, LongDouble x, TailSide side);
  double max_standardized_value;

  /// The families that validation or a transform refers to by name.
  using Pointer = const PriorFamily*;
  static const Pointer fixed, flat, uniform, log_uniform, normal, log_normal, student_t, gamma, beta,
      rayleigh, dirichlet;
};

using PriorArguments = std::span<const double>;

/// A prior's name and signature in the run file. An argument whose name starts with '+' must be positive.
struct PriorDefinition {
  std::string name;
  std::vector<std::string_view> argument_names;
  Prior (*make_prior)(PriorArguments);  ///< Leaves Prior::family unset.
  const PriorFamily* family = nullptr;  ///< Set by the registry.
};

/// Returns the definitions of all families.
const std::vector<PriorDefinition>& get_prior_definitions();

template <class... Families>
struct PriorFamilyList {};

}  // namespace jaunt
