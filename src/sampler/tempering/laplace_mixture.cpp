#include "sampler/tempering/laplace_mixture.hpp"

#include <cmath>
#include <ranges>

#include "core/format.hpp"
#include "core/numbers.hpp"
#include "jaunt/error.hpp"
#include "optimize/bfgs.hpp"
#include "optimize/point_batch.hpp"
#include "proposal/gaussian/gaussian_algebra.hpp"
#include "sampler/state/proposal_density.hpp"

namespace jaunt {
namespace {

MixtureProposal make_gaussian_mixture(const std::vector<Gaussian>& gaussians,
                                      const std::vector<double>& log_masses) {
  double log_total_mass = -kInfinity;
  for (const double log_mass : log_masses) log_total_mass = compute_log_add_exp(log_total_mass, log_mass);
  MixtureProposal mixture;
  for (std::size_t k = 0; k < gaussians.size(); ++k) {
    mixture.modes.push_back(ModeProposal::make_gaussian(gaussians[k]));
    mixture.mode_masses.push_back(std::exp(log_masses[k] - log_total_mass));
  }
  return mixture;
}

bool is_near_any_mode(const std::vector<LaplaceMode>& modes, WalkerView point) {
  return std::ranges::any_of(modes, [&](const LaplaceMode& mode) {
    float squared_distance[kLanes];
    mode.gaussian.compute_squared_mahalanobis(point.get_z(), squared_distance);
    return squared_distance[0] < 1;
  });
}

// Returns a Gaussian with the mean and covariance, in the parameterization of `target`, of the mode of
// `adaptation` that contains `point`.
std::optional<LaplaceMode> make_mode_from_moments(const Target& target, const AdaptationResult& adaptation,
                                                  ReplicatedPoints point) {
  const ParameterSpace& space = target.context.get_space();
  const double max_log_density = point.get_view().get_log_density()[0];
  point.reparameterize(space, adaptation.parameterization);
  evaluate_proposal_density(adaptation.proposal, adaptation.proposal.compute_mixture_weights(),
                            point.get_view());
  ReplicatedPoints draws =
      draw_standard_normal_points(space, 200 + 100 * space.get_dimension(), RandomKey(0));
  const WalkerView draw_view = draws.get_view();
  adaptation.proposal.modes[static_cast<std::size_t>(point.get_view().get_mode_indices()[0])]
      .gaussian.unwhiten(draw_view.get_z(), draw_view.get_z());
  space.to_model_space(adaptation.parameterization, draw_view.get_z(), draw_view.get_x(),
                       draw_view.get_log_prior());
  std::copy_n(draw_view.get_log_prior(), draw_view.get_point_count(), draw_view.get_log_density());
  draws = draws.select_in_support();
  draws.reparameterize(space, target.parameterization);
  const auto gaussian = fit_gaussian(draws.get_view().get_z(), std::vector(draws.get_point_count(), 1.0));
  if (!gaussian) return std::nullopt;
  for (int r = 0; r < space.get_dimension(); ++r) point.get_view().get_z()[r][0] = gaussian->get_mean()[r];
  target.evaluate_distributed(point.get_view(), ErrorPolicy::reject);
  const double log_density = point.get_view().get_log_density()[0];
  // Reject a mean of low density: the mean of a ring-shaped or crescent-shaped mode lies outside the mode.
  return log_density > max_log_density - 2 - space.get_dimension()
             ? std::optional(LaplaceMode{{*gaussian, log_density}})
             : std::nullopt;
}

// Returns the evaluated maxima that the optimizer reaches from those of `starts` that are in the support.
ReplicatedPoints find_local_maxima(const EvaluationContext& context, const Parameterization& parameterization,
                                   const ReplicatedPoints& starts) {
  std::vector<OptimizerState> states(starts.get_point_count());
  std::vector<Task> optimizers;
  for (const auto [i, state] : std::views::enumerate(states))
    optimizers.push_back(maximize_function({.point = map_matrix_view(starts.get_view().get_z()).col(i),
                                            .has_gradient = context.model.likelihood->has_gradient()},
                                           state));
  run_task(merge_tasks(std::move(optimizers)), make_posterior_evaluator(context, parameterization));
  PointBatch maxima{parameterization, starts};
  for (const auto [i, state] : std::views::enumerate(states))
    map_matrix_view(maxima.points.get_view().get_z()).col(i) = state.point;
  evaluate_batch(context, maxima);
  return maxima.points.select_in_support();
}

LaplaceMode fit_laplace_mode(const Target& target, const std::vector<double>& maximum) {
  constexpr double kInitialWidth = 0.1;  // The fit measures the widths, so any value converges.
  LaplaceMode mode;
  run_task(
      fit_laplace_approximation({Gaussian::make_diagonal(maximum, std::vector(maximum.size(), kInitialWidth)),
                                 target.context.model.likelihood->has_gradient()},
                                mode),
      make_posterior_evaluator(target.context, target.parameterization));
  return mode;
}

LocationScaleCorrection interpolate_correction(const LaplaceMode& mode, double beta) {
  if (mode.corrections.empty()) return {std::vector(mode.gaussian.get_dimension(), 0.0)};
  const double log2_beta = std::min(std::log2(beta), static_cast<double>(mode.corrections.size() - 1));
  LocationScaleCorrection correction = mode.corrections[static_cast<std::size_t>(log2_beta)];
  const LocationScaleCorrection& next_correction =
      mode.corrections[static_cast<std::size_t>(std::ceil(log2_beta))];
  const double fraction = log2_beta - std::floor(log2_beta);
  for (std::size_t r = 0; r < correction.shift.size(); ++r)
    correction.shift[r] = std::lerp(correction.shift[r], next_correction.shift[r], fraction);
  correction.log_scale = std::lerp(correction.log_scale, next_correction.log_scale, fraction);
  return correction;
}

}  // namespace

Gaussian LocationScaleCorrection::apply_to_gaussian(const Gaussian& laplace, double beta) const {
  const Eigen::VectorXd mean =
      map_mean(laplace) + map_cholesky_factor(laplace) *
                              Eigen::Map<const Eigen::VectorXd>(shift.data(), std::ssize(shift)) /
                              std::sqrt(beta);
  std::vector<double> cholesky_factor = laplace.get_cholesky_factor();
  for (double& entry : cholesky_factor) entry *= std::exp(log_scale) / std::sqrt(beta);
  return {{mean.begin(), mean.end()}, cholesky_factor};
}

MixtureProposal LaplaceMixture::make_weight_preserving_proposal(double beta) const {
  std::vector<Gaussian> gaussians;
  std::vector<double> log_masses;
  for (const LaplaceMode& mode : components) {
    gaussians.push_back(interpolate_correction(mode, beta).apply_to_gaussian(mode.gaussian, beta));
    log_masses.push_back(mode.compute_log_mass());
  }
  return make_gaussian_mixture(gaussians, log_masses);
}

// With z = mu + L u and h the log density at mu, the level's log density is beta (h - |u|^2 / 2) - (1 - beta)
// |z|^2 / 2.
MixtureProposal LaplaceMixture::make_power_posterior_proposal(double beta) const {
  const std::size_t d = parameterization.transforms.size();
  const Gaussian prior = Gaussian::make_diagonal(std::vector(d, 0.0), std::vector(d, 1.0));
  if (beta == 0) return make_gaussian_mixture({prior}, {0});
  std::vector<Gaussian> gaussians;
  std::vector<double> log_masses;
  for (const LaplaceMode& mode : components) {
    const Eigen::MatrixXd transposed_factor = map_cholesky_factor(mode.gaussian).transpose();
    const SymmetricEigendecomposition spectrum(transposed_factor * transposed_factor.transpose());
    const Eigen::MatrixXd covariance = spectrum.reconstruct_matrix(
        (beta + (1 - beta) * spectrum.eigenvalues.cwiseMax(0).array()).inverse().matrix());
    const Eigen::VectorXd linear_term = (beta - 1) * (transposed_factor * map_mean(mode.gaussian));
    const Eigen::VectorXd mean = covariance * linear_term;
    gaussians.push_back(make_gaussian_from_whitened_moments(mode.gaussian, mean, covariance).value_or(prior));
    log_masses.push_back(beta * mode.log_density - (1 - beta) * map_mean(mode.gaussian).squaredNorm() / 2 +
                         linear_term.dot(mean) / 2 + gaussians.back().get_log_det_cholesky());
  }
  return make_gaussian_mixture(gaussians, log_masses);
}

LaplaceMixture fit_laplace_mixture(const EvaluationContext& context, Parameterization parameterization,
                                   const ReplicatedPoints& start_points, const AdaptationResult* adaptation) {
  const ParameterSpace& space = context.get_space();
  // The normal-score parameterization has no support boundaries, so the optimization of a mode on a prior
  // bound converges inside its high-probability region.
  const Parameterization unbounded{space.make_parameterization(TransformKind::normal_score).transforms,
                                   parameterization.branch_cuts};
  const ReplicatedPoints maxima =
      find_local_maxima(context, unbounded, start_points.copy_reparameterized(space, unbounded))
          .copy_reparameterized(space, parameterization);

  const Target target(context, parameterization);
  LaplaceMixture modes{std::move(parameterization), {}, {}};
  for (std::size_t i = 0; i < maxima.get_point_count(); ++i) {
    const ReplicatedPoints mode_center = maxima.select_columns({&i, 1});
    if (is_near_any_mode(modes.components, mode_center.get_view())) continue;
    LaplaceMode mode = fit_laplace_mode(target, copy_column_values(mode_center.get_view().get_z(), 0));
    // A level with beta > 1 amplifies the error of the center by sqrt(beta), so take one more Newton step.
    if (mode.is_regular) mode = fit_laplace_mode(target, mode.gaussian.get_mean());
    if (!mode.is_regular && adaptation != nullptr)
      mode = make_mode_from_moments(target, *adaptation, mode_center).value_or(mode);
    for (int r = 0; r < space.get_dimension(); ++r)
      mode_center.get_view().get_z()[r][0] = mode.gaussian.get_mean()[r];
    target.evaluate_distributed(mode_center.get_view(), ErrorPolicy::reject);
    if (!std::isfinite(mode.compute_log_mass()) || is_near_any_mode(modes.components, mode_center.get_view()))
      continue;
    modes.components.push_back(mode);
    modes.mode_centers.append_points(mode_center);
  }
  if (modes.components.empty()) {
    throw RunError(format_text(
        "the ladder found no mode with finite log density and covariance from {} start points: specify mode "
        "locations in tempering.modes",
        start_points.get_point_count()));
  }
  return modes;
}

}  // namespace jaunt
