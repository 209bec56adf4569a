#include "model/model_checks.hpp"

#include <chrono>
#include <ranges>
#include <set>

#include "core/format.hpp"
#include "core/noise_estimate.hpp"
#include "core/numbers.hpp"
#include "jaunt/error.hpp"
#include "model/point_evaluation.hpp"
#include "model/priors/parameter_layout.hpp"

namespace jaunt {
namespace {

// Three fifth differences estimate the noise to within a factor of about 5, and two errors differ by a few
// times it.
constexpr double kNoiseToleranceRatio = 20;

/// A point near the center of the prior, the prior's width in each element, and the log likelihood there.
struct ProbePoint {
  std::vector<double> x, prior_width;
  double log_likelihood = 0;
};

/// Returns up to `max_count` points with a finite log likelihood: points of `start` first, then prior draws.
std::vector<ProbePoint> select_probe_points(const Model& model, const Points& start, std::size_t max_count) {
  Points points(start.begin(),
                start.begin() + static_cast<std::ptrdiff_t>(std::min(start.size(), max_count / 2)));
  std::vector<double> prior_width(model.space.get_element_count());
  for (const auto& point : draw_prior_points(model.space, 32, 0.5)) {
    points.push_back(point);
    for (std::size_t r = 0; r < prior_width.size(); ++r)
      prior_width[r] = std::max(prior_width[r], std::abs(point[r] - points.front()[r]));
  }
  std::vector<ProbePoint> probe_points;
  for (std::size_t i = 0; i < points.size() && probe_points.size() < max_count; ++i) {
    if (const double value = evaluate_log_likelihood(model, points[i]); value > -kInfinity)
      probe_points.push_back({points[i], prior_width, value});
  }
  return probe_points;
}

/// A finite-difference derivative and a bound on its error. An infinite `error` means no estimate.
struct DerivativeEstimate {
  double value = 0, error = kInfinity;
};

double compute_max_difference_step(const ProbePoint& probe, int element, const Prior& prior) {
  return std::min(
      {probe.prior_width[element], probe.x[element] - prior.lower, prior.upper - probe.x[element]});
}

/// Returns the numerical noise of the log likelihood along `element`. An adaptive solver's error is smooth
/// over short distances, so the spacing is as wide as a smooth model allows.
double measure_noise(const Model& model, const ProbePoint& probe, int element, const Prior& prior) {
  constexpr double kRelativeSpacing = 1e-3;
  std::array<double, kNoisePointCount> values{};
  std::vector<double> x = probe.x;
  for (int i = 0; i < kNoisePointCount; ++i) {
    x[element] = probe.x[element] +
                 kNoisePositions[i] * kRelativeSpacing * compute_max_difference_step(probe, element, prior);
    values[i] = evaluate_log_likelihood(model, x);
  }
  return estimate_noise(values.data());
}

/// Computes central differences with geometrically decreasing steps, and returns the one that agrees best
/// with its predecessor. Returns early, with zero error, if one matches `model_derivative`.
DerivativeEstimate estimate_derivative(const Model& model, const ProbePoint& probe, int element,
                                       const Prior& prior, double model_derivative, double noise) {
  const double center = probe.x[element];
  std::vector<double> x = probe.x;
  DerivativeEstimate best_estimate;
  double previous_derivative = kInfinity;
  const double max_step = compute_max_difference_step(probe, element, prior);
  for (int iteration = 0; iteration < 10; ++iteration) {
    const double step = max_step / std::pow(8, 2 + iteration);
    if (step <= 1e-13 * std::abs(center)) break;
    const double upper_x = center + step, lower_x = center - step;
    x[element] = upper_x;
    const double upper_value = evaluate_log_likelihood(model, x);
    x[element] = lower_x;
    const double lower_value = evaluate_log_likelihood(model, x),
                 derivative = (upper_value - lower_value) / (upper_x - lower_x);
    // The second difference is large at a nondifferentiable point, where any derivative is accepted.
    const double difference_error = std::abs(upper_value - 2 * probe.log_likelihood + lower_value) +
                                    1e-13 * (1 + std::abs(probe.log_likelihood)) + noise;
    const double error = std::abs(derivative - previous_derivative) + difference_error / step;
    if (std::abs(derivative - model_derivative) < 1e-4 * std::abs(model_derivative)) return {derivative, 0};
    if (error < best_estimate.error) best_estimate = {derivative, error};
    previous_derivative = derivative;
  }
  return best_estimate;
}

/// Returns each element that can be perturbed at `x`, with its prior. A Dirichlet element cannot be perturbed
/// independently, and an ordered element is bounded by its neighbors.
std::vector<std::pair<int, Prior>> list_perturbable_elements(const ParameterLayout& layout,
                                                             std::span<const double> x) {
  std::vector<std::pair<int, Prior>> elements;
  for (const auto& [parameter, prior, first_element, size] : layout.get_entries()) {
    if (prior.family == PriorFamily::fixed || prior.family == PriorFamily::dirichlet) continue;
    for (int i = first_element; i < first_element + size; ++i) {
      Prior& bounded_prior = elements.emplace_back(i, prior).second;
      if (parameter.ordered && i > first_element) bounded_prior.lower = x[i - 1];
      if (parameter.ordered && i + 1 < first_element + size) bounded_prior.upper = x[i + 1];
    }
  }
  return elements;
}

/// Returns evenly spaced `elements`, with both ends of each of the first parameters, so that the check of a
/// large model takes linear time.
std::vector<std::pair<int, Prior>> select_checked_elements(const ParameterLayout& layout,
                                                           std::vector<std::pair<int, Prior>> elements) {
  constexpr std::size_t kMinCheckedElementCount = 500;
  std::set<int> end_elements;
  for (const ParameterLayout::Entry& entry : layout.get_entries() | std::views::take(kMinCheckedElementCount))
    end_elements.insert({entry.first_element, entry.first_element + entry.size - 1});
  const std::size_t stride = std::max<std::size_t>(elements.size() / kMinCheckedElementCount, 1);
  std::erase_if(elements, [&](const auto& element) {
    return element.first % stride != 0 && !end_elements.contains(element.first);
  });
  return elements;
}

}  // namespace

void check_thread_safety(const Model& model, const Points& start, const ParallelFor& parallel_for) {
  if (!model.likelihood->is_thread_safe()) return;
  const std::vector<ProbePoint> points = select_probe_points(model, start, 4);
  // A data race needs overlapping calls, so evaluate repeatedly until `deadline`. The evaluation count does
  // not affect any result.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(20);
  parallel_for(points.size(), [&](std::size_t index) {
    const ProbePoint& probe = points[index];
    do {
      const double concurrent_value = evaluate_log_likelihood(model, probe.x);
      if (std::abs(concurrent_value - probe.log_likelihood) <= 1e-9 * (1 + std::abs(probe.log_likelihood)))
        continue;
      throw InputError(format_text(
          "the model returned {} in a serial evaluation, but {} in a concurrent evaluation, at {}; if it "
          "keeps state between calls, define jaunt_thread_safe to return 0, and use MPI ranks instead of "
          "threads",
          probe.log_likelihood, concurrent_value, model.space.format_point(probe.x)));
    } while (std::chrono::steady_clock::now() < deadline);
  });
}

void check_gradient(const Model& model, const Points& start) {
  if (!model.likelihood->has_gradient()) return;
  const ParameterLayout layout(model.space.get_parameters());
  for (const ProbePoint& probe : select_probe_points(model, start, 2)) {
    const auto throw_gradient_error = [&](const std::string& cause) {
      throw InputError(format_text("the model's gradient is incorrect: {}, at {}", cause,
                                   model.space.format_point(probe.x)));
    };
    std::vector<double> gradient(probe.x.size());
    double log_prior = 0, value = 0;
    model.evaluate_gradients({probe.x.data(), model.space.get_element_count(), 1, 1}, &log_prior, &value,
                             gradient.data(), ErrorPolicy::reject);
    if (value == -kInfinity)
      throw_gradient_error("the gradient function fails or returns NaN where the log likelihood is finite");
    const std::vector<std::pair<int, Prior>> elements =
        select_checked_elements(layout, list_perturbable_elements(layout, probe.x));
    // A solver that also integrates the sensitivities takes other steps, so its error differs.
    const double difference = std::abs(value - probe.log_likelihood);
    if (difference > 1e-6 + 1e-9 * std::abs(probe.log_likelihood) &&
        std::ranges::all_of(elements, [&](const auto& element) {
          return difference >
                 kNoiseToleranceRatio * measure_noise(model, probe, element.first, element.second);
        })) {
      throw_gradient_error(format_text("the gradient function returns the log likelihood {}, expected {}",
                                       value, probe.log_likelihood));
    }
    for (const auto& [i, bounded_prior] : elements) {
      DerivativeEstimate derivative;
      const auto is_mismatch = [&](double noise) {
        derivative = estimate_derivative(model, probe, i, bounded_prior, gradient[i], noise);
        return std::abs(gradient[i] - derivative.value) >
               10 * derivative.error + 1e-2 * std::abs(derivative.value);
      };
      if (is_mismatch(0) && is_mismatch(measure_noise(model, probe, i, bounded_prior))) {
        throw_gradient_error(
            format_text("the derivative with respect to {} is {:.6g}, but finite differences give {:.6g}",
                        layout.get_names()[i], gradient[i], derivative.value));
      }
    }
  }
}

}  // namespace jaunt
