#include "services/reference_evaluations.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/cancellation.hpp"
#include "core/format.hpp"
#include "core/numbers.hpp"
#include "core/random.hpp"
#include "jaunt/error.hpp"
#include "model/point_evaluation.hpp"
#include "model/priors/special_functions.hpp"

namespace jaunt {
namespace {

// A different compiler or instruction set rounds differently, and an adaptive solver amplifies the
// difference. Far from the posterior, a model is often ill-conditioned too.
constexpr double kAbsoluteTolerance = 1e-6, kPosteriorRelativeTolerance = 1e-9,
                 kPriorRelativeTolerance = 1e-6;
constexpr std::size_t kRankCheckSampleSize = 4;

bool is_within_tolerance(double stored, double current, double relative_tolerance) {
  return stored == current || (std::isnan(stored) && std::isnan(current)) ||
         std::abs(stored - current) <=
             kAbsoluteTolerance + relative_tolerance * std::min(std::abs(stored), std::abs(current));
}

/// Returns no values if `point` is outside the support or the model fails there, so that fixing a failure
/// does not count as a model change.
std::vector<double> evaluate_model_outputs(const Model& model, const std::vector<double>& point) {
  const double log_likelihood = evaluate_log_likelihood(model, point);
  if (log_likelihood == -kInfinity) return {};
  std::vector<double> values = evaluate_derived_quantities(model, point);
  values.insert(values.begin(), log_likelihood);
  return values;
}

/// Unlike evaluate_log_likelihood(), distinguishes a failure (NaN) from a point outside the support.
double evaluate_or_nan(const Model& model, const std::vector<double>& point) {
  double log_prior = 0, log_likelihood = 0;
  const EvaluationCounts counts = model.evaluate_batch({point.data(), model.space.get_element_count(), 1, 1},
                                                       &log_prior, &log_likelihood, ErrorPolicy::reject);
  return counts.failed > 0 || are_model_calls_cancelled() ? std::nan("") : log_likelihood;
}

std::unexpected<std::string> describe_change(const std::string& point, const std::string& quantity,
                                             double stored, double current) {
  return std::unexpected(format_text("At {}, {} changed from {} to {}", point, quantity, stored, current));
}

}  // namespace

PosteriorReferences::PosteriorReferences(const Model& model, const Points& points) {
  for (const auto& point : points) {
    std::vector<double> values = evaluate_model_outputs(model, point);
    if (values.empty()) continue;
    points_.push_back(point);
    values_.push_back(std::move(values));
  }
}

std::expected<void, std::string> PosteriorReferences::compare_values(const Model& model) const {
  for (const auto& [point, stored_values] : std::views::zip(points_, values_)) {
    std::vector<double> values = evaluate_model_outputs(model, point);
    values.resize(stored_values.size(), -kInfinity);
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (is_within_tolerance(stored_values[k], values[k], kPosteriorRelativeTolerance)) continue;
      return describe_change(model.space.format_point(point),
                             k == 0 ? "the log likelihood" : model.likelihood->get_derived_names()[k - 1],
                             stored_values[k], values[k]);
    }
  }
  return {};
}

double PosteriorReferences::get_min_log_likelihood() const {
  return values_.empty() ? -kInfinity
                         : std::ranges::min(
                               values_ | std::views::transform([](const auto& values) { return values[0]; }));
}

PriorReferences PriorReferences::evaluate(const Model& model, Points points,
                                          const Communicator& communicator) {
  const std::size_t rank = communicator.get_rank(), rank_count = communicator.get_rank_count();
  std::vector<double> local_values;
  communicator.run_and_propagate_errors([&] {
    for (std::size_t i = points.size() * rank / rank_count; i < points.size() * (rank + 1) / rank_count; ++i)
      local_values.push_back(evaluate_or_nan(model, points[i]));
  });
  return {std::move(points), communicator.all_gather(local_values)};
}

std::expected<void, std::string> PriorReferences::compare_values(const PriorReferences& current,
                                                                 const ParameterSpace& space,
                                                                 double min_log_likelihood) const {
  for (const auto& [point, stored, value] :
       std::views::zip(points, log_likelihoods, current.log_likelihoods)) {
    // A failure at a point that was outside the support changes no value that the run has used.
    const double effective_value = std::isnan(value) ? -kInfinity : value;
    if (std::isnan(stored) || std::max(stored, effective_value) < min_log_likelihood ||
        is_within_tolerance(stored, effective_value, kPriorRelativeTolerance))
      continue;
    return describe_change(space.format_point(point), "the log likelihood", stored, value);
  }
  return {};
}

Points select_reference_points(const ParameterSpace& space, const Points& start, std::size_t sample_size) {
  PaddedMatrix<double> z(space.get_dimension(), sample_size), x(space.get_element_count(), sample_size),
      log_prior(1, sample_size);
  RandomStream random{RandomKey(1)["reference points"]};
  for (int r = 0; r < z.get_row_count(); ++r) {
    for (const auto& [i, stratum] : std::views::enumerate(random.draw_permutation(sample_size))) {
      const double probability =
          (static_cast<double>(stratum) + random.draw_uniform()) / static_cast<double>(sample_size);
      z[r][i] = probability < 0.5 ? compute_normal_quantile(probability)
                                  : -compute_normal_quantile(1 - probability);
    }
  }
  space.to_model_space(space.make_parameterization(TransformKind::normal_score), z, x, log_prior[0]);
  Points points(std::from_range, start | std::views::take(2));
  for (std::size_t i = 0; i < sample_size; ++i) {
    if (log_prior[0][i] == -kInfinity) continue;
    std::vector<double>& point = points.emplace_back();
    for (int r = 0; r < x.get_row_count(); ++r) point.push_back(x[r][i]);
  }
  return points;
}

void check_rank_consistency(const Model& model, const Points& start, const Communicator& communicator) {
  if (communicator.get_rank_count() == 1) return;
  const Points points = select_reference_points(model.space, start, kRankCheckSampleSize);
  std::vector<double> values;
  communicator.run_and_propagate_errors([&] {
    for (const auto& point : points) values.push_back(evaluate_or_nan(model, point));
  });
  std::vector<double> root_values = values;
  communicator.broadcast_values(root_values);
  communicator.run_and_propagate_errors([&] {
    for (const auto& [point, root_value, value] : std::views::zip(points, root_values, values)) {
      if (std::isnan(root_value) || std::isnan(value) ||
          is_within_tolerance(root_value, value, kPriorRelativeTolerance))
        continue;
      // A stochastic likelihood also differs between two calls on one rank.
      if (evaluate_or_nan(model, point) != value) return;
      throw InputError(
          format_text("the model differs between ranks: at {}, the log likelihood is {} on rank 0 and {} on "
                      "rank {}; every "
                      "rank must read the same data and environment, and seed any random data identically",
                      model.space.format_point(point), root_value, value, communicator.get_rank()));
    }
  });
}

}  // namespace jaunt
