#include "sampler/diagnostics/improper_posterior.hpp"

#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "core/numbers.hpp"
#include "model/priors/parameter_layout.hpp"
#include "target/replicated_points.hpp"

namespace jaunt {
namespace {

constexpr std::size_t kMaxCheckedWalkerCount = 256;
// Threshold on |z|. The normal score z of a parameter with a flat prior is about the log of its distance from
// `start`.
constexpr double kDivergenceThreshold = 25;
// The tail probes can miss a ridge, on which another coordinate's |z| is also large. They do not miss a
// parameter that diverges alone, so that counts only at a magnitude that no unit of measurement explains.
constexpr double kCompensationThreshold = 12, kMaxRidgeMagnitude = 1e9, kMaxAxisMagnitude = 1e100;

// For each coordinate, counts the points that a relative perturbation of 1e-14 moves past a bound or out of
// order. A bound with a compressed tail is exempt, because the prior itself concentrates there.
void count_points_at_bounds(const ParameterSpace& space, const ReplicatedPoints& sample,
                            std::span<std::int64_t> counts) {
  const MatrixView<const double> x = sample.get_view().get_x();
  const ParameterLayout layout(space.get_parameters());
  int first_coordinate = 0;
  for (const auto& [parameter, prior, first_element, size] : layout.get_entries()) {
    if (parameter.fixed) continue;
    // An element of a simplex may round to 1, since the other elements still resolve the point.
    const bool is_simplex = prior.family == PriorFamily::dirichlet;
    const double lower = prior.lower_tail.is_present() ? -kInfinity : prior.lower,
                 upper = prior.upper_tail.is_present() || is_simplex ? kInfinity : prior.upper;
    const int coordinate_count = size - (is_simplex ? 1 : 0);
    for (int k = 0; k < size; ++k) {
      const bool checks_order = parameter.ordered && k > 0 && !prior.has_compressed_tail();
      for (std::size_t i = 0; i < x.column_count; ++i) {
        const double value = x[first_element + k][i], margin = 1e-14 * std::abs(value) + 1e-200;
        if (value - margin <= (checks_order ? x[first_element + k - 1][i] : lower) || value + margin >= upper)
          ++counts[first_coordinate + std::min(k, coordinate_count - 1)];
      }
    }
    first_coordinate += coordinate_count;
  }
}

void count_divergent_points(const ParameterSpace& space, const ReplicatedPoints& sample,
                            std::span<std::int64_t> counts) {
  const WalkerView points = sample.get_view();
  space.to_sampler_space(space.make_parameterization(TransformKind::normal_score), points.get_x(),
                         points.get_z(), points.get_log_prior());
  std::vector<int> remote_coordinate_counts(points.get_point_count());
  for (int r = 0; r < space.get_dimension(); ++r) {
    for (std::size_t i = 0; i < points.get_point_count(); ++i)
      remote_coordinate_counts[i] += std::abs(points.get_z()[r][i]) > kCompensationThreshold ? 1 : 0;
  }
  for (int r = 0; r < space.get_dimension(); ++r) {
    const double *z = points.get_z()[r], *x = points.get_x()[find_element_index(space, r)];
    for (std::size_t i = 0; i < points.get_point_count(); ++i) {
      const double max_magnitude = remote_coordinate_counts[i] > 1 ? kMaxRidgeMagnitude : kMaxAxisMagnitude;
      counts[r] += std::abs(z[i]) > kDivergenceThreshold && std::abs(x[i]) > max_magnitude ? 1 : 0;
    }
  }
}

}  // namespace

int find_element_index(const ParameterSpace& space, int coordinate) {
  const auto block =
      std::ranges::partition_point(space.get_blocks(), [&](const ParameterSpace::ParameterBlock& candidate) {
        return candidate.first_coordinate + candidate.coordinate_count <= coordinate;
      });
  return block->first_element + coordinate - block->first_coordinate;
}

std::vector<Prior> list_coordinate_priors(const ParameterSpace& space) {
  const std::vector<Prior> element_priors = list_free_element_priors(space.get_parameters());
  const std::vector<int>& elements = space.get_free_elements();
  std::vector<Prior> priors;
  priors.reserve(space.get_dimension());
  for (int r = 0; r < space.get_dimension(); ++r)
    priors.push_back(
        element_priors[std::ranges::lower_bound(elements, find_element_index(space, r)) - elements.begin()]);
  return priors;
}

void check_improper_posterior(const EvaluationContext& context, Ensemble& ensemble,
                              ConvergenceReport& report) {
  const ParameterSpace& space = context.get_space();
  const Partition& half_partition = ensemble.get_partition().halves[0];
  const std::size_t checked_count = std::min(half_partition.get_total_count(), kMaxCheckedWalkerCount);
  const ReplicatedPoints sample(
      space, std::min(half_partition.get_first_index() + half_partition.get_local_count(), checked_count) -
                 std::min(half_partition.get_first_index(), checked_count));
  copy_rows(ensemble.get_half(0).slice_columns(0, sample.get_point_count()).get_x(),
            sample.get_view().get_x());
  const int d = space.get_dimension();
  std::vector<std::int64_t> counts(2 * d);
  count_points_at_bounds(space, sample, std::span(counts).first(d));
  if (space.has_flat_prior()) count_divergent_points(space, sample, std::span(counts).last(d));
  context.communicator.all_reduce_sum(counts);

  const auto max_count = std::max_element(counts.begin(), counts.end());
  if (*max_count < 3) return;
  const auto max_index = static_cast<int>(max_count - counts.begin());
  const std::string& name = space.get_element_names()[find_element_index(space, max_index % d)];
  report.add_failure(
      RecoveryAction::abort_run,
      max_index < d
          ? format_text("{} concentrates within rounding error of a bound: the posterior is improper there, "
                        "or has mass "
                        "that a double cannot represent. Change its prior, or sample its logarithm.",
                        name)
          : format_text(
                "{} diverges to infinity: the posterior appears improper. Give it a proper prior, or bounds.",
                name));
}

}  // namespace jaunt
