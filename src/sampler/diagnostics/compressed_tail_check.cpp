#include "sampler/diagnostics/compressed_tail_check.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/format.hpp"
#include "model/priors/parameter_layout.hpp"

namespace jaunt {
namespace {

constexpr std::size_t kMaxTailPointCount = 32;
constexpr double kMaxLogLikelihoodChange = 1e-3;
/// A smaller fraction of the posterior mass changes no estimate by more than its usual standard error.
constexpr double kMinAffectedMass = 2e-3;
/// Allows for a posterior that occupies only 1e-6 of the prior mass.
constexpr double kNegligibleLogLikelihoodRatio = -20;

}  // namespace

std::optional<std::string> check_compressed_tails(const EvaluationContext& context,
                                                  const AdaptationResult& adaptation) {
  const ParameterSpace& space = context.get_space();
  const std::vector<Prior> priors = list_free_element_priors(space.get_parameters());
  const auto find_tail = [&](WalkerView points, std::size_t q, std::size_t column) {
    return priors[q].find_compressed_tail(points.get_x()[space.get_free_elements()[q]][column]);
  };
  const WalkerView initial_points = adaptation.initial_points.get_view();
  std::vector<std::size_t> tail_columns, columns;
  for (std::size_t i = 0; i < initial_points.get_point_count(); ++i) {
    bool is_in_tail = false;
    for (std::size_t q = 0; q < priors.size(); ++q) is_in_tail |= find_tail(initial_points, q, i) != nullptr;
    if (is_in_tail) tail_columns.push_back(i);
  }
  if (tail_columns.empty()) return std::nullopt;
  const std::size_t point_count = std::min(tail_columns.size(), kMaxTailPointCount);
  for (std::size_t i = 0; i < point_count; ++i)
    columns.push_back(tail_columns[i * tail_columns.size() / point_count]);

  // Move every element that is in a tail to the tail's edge.
  ReplicatedPoints edge_points = adaptation.initial_points.select_columns(columns);
  const WalkerView moved = edge_points.get_view();
  for (std::size_t q = 0; q < priors.size(); ++q) {
    for (std::size_t i = 0; i < point_count; ++i) {
      if (const CompressedTail* tail = find_tail(moved, q, i))
        moved.get_x()[space.get_free_elements()[q]][i] = tail->edge;
    }
  }
  edge_points.reparameterize(space, adaptation.parameterization);
  Target(context, adaptation.parameterization).evaluate_distributed(moved, ErrorPolicy::reject);

  std::vector<double> affected_masses(priors.size());
  const double mass_per_point = static_cast<double>(tail_columns.size()) /
                                static_cast<double>(point_count * initial_points.get_point_count());
  for (std::size_t i = 0; i < point_count; ++i) {
    const double log_likelihood = initial_points.get_log_likelihood()[columns[i]];
    // Moving the elements of an ordered vector may make them equal, and so leave the prior's support.
    if (moved.get_log_prior()[i] == -kInfinity ||
        std::abs(moved.get_log_likelihood()[i] - log_likelihood) <=
            kMaxLogLikelihoodChange + 1e-9 * std::abs(log_likelihood))
      continue;
    for (std::size_t q = 0; q < priors.size(); ++q)
      affected_masses[q] += find_tail(initial_points, q, columns[i]) != nullptr ? mass_per_point : 0;
  }
  const auto max_mass = std::ranges::max_element(affected_masses);
  if (*max_mass < kMinAffectedMass) return std::nullopt;
  return format_text(
      "{} concentrates in a tail of its prior that a double cannot resolve, and the likelihood varies there "
      "({:.2g}% of the posterior mass). The posterior may be improper. Change its prior, or sample its "
      "logarithm.",
      space.get_element_names()[space.get_free_elements()[max_mass - affected_masses.begin()]],
      100 * *max_mass);
}

std::optional<std::string> check_truncated_tails(const EvaluationContext& context,
                                                 const AdaptationResult& adaptation) {
  const ParameterSpace& space = context.get_space();
  const std::vector<Prior> priors = list_free_element_priors(space.get_parameters());
  const WalkerView draws = adaptation.initial_points.get_view();
  std::vector<std::size_t> columns(kMaxTailPointCount);
  for (std::size_t i = 0; i < columns.size(); ++i) columns[i] = i * draws.get_point_count() / columns.size();
  const Target target(context, space.make_parameterization(TransformKind::normal_score));
  for (std::size_t q = 0; q < priors.size(); ++q) {
    const int element = space.get_free_elements()[q];
    for (const CompressedTail& tail : {priors[q].lower_tail, priors[q].upper_tail}) {
      if (!tail.is_present()) continue;
      ReplicatedPoints edge_points = adaptation.initial_points.select_columns(columns);
      const WalkerView moved = edge_points.get_view();
      std::fill_n(moved.get_x()[element], columns.size(), tail.edge);
      edge_points.reparameterize(space, target.parameterization);
      target.evaluate_distributed(moved, ErrorPolicy::reject);
      for (std::size_t i = 0; i < columns.size(); ++i) {
        if (moved.get_log_likelihood()[i] - draws.get_log_likelihood()[columns[i]] >
            kNegligibleLogLikelihoodRatio)
          return format_text(
              "An earlier version of jaunt began this run, and truncated the prior of {} near {:g}, where "
              "the "
              "posterior may have mass. Repeat the run with --fresh.",
              space.get_element_names()[element], tail.end);
      }
    }
  }
  return std::nullopt;
}

}  // namespace jaunt
