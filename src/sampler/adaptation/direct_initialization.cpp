#include "sampler/adaptation/direct_initialization.hpp"

#include <Eigen/Eigenvalues>
#include <cmath>
#include <numeric>

#include "core/format.hpp"
#include "core/numbers.hpp"
#include "jaunt/error.hpp"
#include "proposal/gaussian/gaussian_algebra.hpp"
#include "sampler/state/proposal_density.hpp"

namespace jaunt {
namespace {

double compute_row_mean(const double* row, std::size_t value_count) {
  return std::accumulate(row, row + value_count, 0.0) / static_cast<double>(value_count);
}

Eigen::MatrixXd make_covariance_matrix(const std::vector<std::vector<double>>& rows, int d) {
  const auto throw_shape_error = [&](const std::string& actual_shape) {
    throw InputError(
        format_text("proposal_covariance needs {0} rows of {0} numbers, one for each free parameter (a "
                    "Dirichlet vector of length n has n - 1), got {1}",
                    d, actual_shape));
  };
  if (std::ssize(rows) != d) throw_shape_error(format_text("a row count of {}", rows.size()));
  for (int r = 0; r < d; ++r) {
    if (std::ssize(rows[r]) != d)
      throw_shape_error(format_text("a length of {} in row {}", rows[r].size(), r + 1));
  }
  Eigen::MatrixXd matrix(d, d);
  for (int r = 0; r < d; ++r) {
    for (int c = 0; c < d; ++c) {
      matrix(r, c) = rows[r][c];
      if (!std::isfinite(rows[r][c]))
        throw InputError(format_text("proposal_covariance must be finite, got {} in row {}, column {}",
                                     rows[r][c], r + 1, c + 1));
      if (std::abs(rows[r][c] - rows[c][r]) > 1e-6 * std::sqrt(rows[r][r] * rows[c][c]))
        throw InputError(
            format_text("proposal_covariance is not symmetric: row {0}, column {1} is {2}, but row {1}, "
                        "column {0} is {3}",
                        r + 1, c + 1, rows[r][c], rows[c][r]));
    }
  }
  return matrix;
}

// Returns whether every diagonal entry of the Cholesky factor is at least 1e-9 of that coordinate's standard
// deviation.
bool has_full_rank(const Gaussian& gaussian) {
  for (int r = 0; r < gaussian.get_dimension(); ++r) {
    if (map_cholesky_factor(gaussian)(r, r) < 1e-9 * gaussian.get_marginal_sd(r)) return false;
  }
  return true;
}

}  // namespace

Gaussian make_initial_gaussian(const ParameterSpace& space, const Settings& settings) {
  if (settings.start.empty())
    throw InputError("warm_up = false needs `start`, the initial positions of the walkers");
  const int d = space.get_dimension();
  const ReplicatedPoints start_points(space, space.make_parameterization(TransformKind::identity),
                                      settings.start);
  const MatrixView<const double> z = start_points.get_view().get_z();
  if (settings.proposal_covariance.empty()) {
    const auto gaussian = fit_gaussian(z, std::vector(z.column_count, 1.0));
    if (gaussian && has_full_rank(*gaussian)) return *gaussian;
    throw InputError(
        format_text("with warm_up = false the proposal covariance is estimated from `start`, which then "
                    "needs at least {} points with a full-rank covariance, got {} points in {} dimensions; "
                    "random-walk and serial-teleport can take a proposal_covariance instead",
                    3 * d / 2 + 5, z.column_count, d));
  }
  std::vector<double> center(d);
  for (int r = 0; r < d; ++r) center[r] = compute_row_mean(z[r], z.column_count);
  const Eigen::MatrixXd covariance = make_covariance_matrix(settings.proposal_covariance, d);
  const auto gaussian = make_gaussian_from_whitened_moments(
      Gaussian::make_diagonal(center, std::vector(d, 1.0)), Eigen::VectorXd::Zero(d), covariance);
  if (!gaussian)
    throw InputError(
        format_text("proposal_covariance must be positive definite, but its smallest eigenvalue is {:.3g}",
                    covariance.selfadjointView<Eigen::Lower>().eigenvalues().minCoeff()));
  return *gaussian;
}

AdaptationResult initialize_without_adaptation(const EvaluationContext& context, const Settings& settings,
                                               std::size_t walker_count) {
  const ParameterSpace& space = context.get_space();
  const Target target(context, space.make_parameterization(TransformKind::identity));
  const std::size_t start_count = std::min(walker_count, settings.start.size());
  AdaptationResult adaptation_result;
  adaptation_result.parameterization = target.parameterization;
  adaptation_result.proposal = {
      {ModeProposal::make_gaussian(make_initial_gaussian(space, settings))}, {1}, {}};
  adaptation_result.initial_points = ReplicatedPoints(
      space, target.parameterization, {settings.start.data(), settings.start.data() + start_count});
  adaptation_result.ess = 1;
  adaptation_result.expected_acceptance_rate = 0.2;
  const WalkerView points = adaptation_result.initial_points.get_view();
  target.evaluate_distributed(points, context.model.on_error);
  evaluate_proposal_density(adaptation_result.proposal, adaptation_result.proposal.compute_mixture_weights(),
                            points);

  std::vector<double> log_weights;
  for (std::size_t i = 0; i < start_count; ++i) {
    log_weights.push_back(points.get_log_density()[i] - points.get_log_proposal_density()[i]);
    if (points.get_log_density()[i] > -kInfinity) continue;
    // A failure at a point of `start` throws here, even far in the prior's tail.
    context.model.evaluate_batch(points.get_x().slice_columns(i, 1), points.get_log_prior() + i,
                                 points.get_log_likelihood() + i, context.model.on_error);
    throw InputError(
        format_text("with warm_up = false every `start` point must have a nonzero posterior density; point "
                    "{} has zero density: {}",
                    i + 1, space.format_point(settings.start[i])));
  }
  for (const int element : space.get_free_elements())
    adaptation_result.centering_offsets.means.push_back(
        compute_row_mean(points.get_x()[element], start_count));
  adaptation_result.centering_offsets.means.push_back(
      compute_row_mean(points.get_log_density(), start_count));
  adaptation_result.centering_offsets.log_evidence =
      *std::max_element(log_weights.begin(), log_weights.end());
  return adaptation_result;
}

}  // namespace jaunt
