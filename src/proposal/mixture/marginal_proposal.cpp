#include "proposal/mixture/marginal_proposal.hpp"

#include "proposal/gaussian/gaussian_algebra.hpp"

namespace jaunt {
namespace {

Gaussian marginalize_gaussian(const Gaussian& gaussian, std::span<const int> coordinates) {
  std::vector<double> mean, standard_deviations;
  Eigen::MatrixXd normalized_factor_rows(coordinates.size(), gaussian.get_dimension());
  for (const int coordinate : coordinates) {
    normalized_factor_rows.row(std::ssize(standard_deviations)) =
        map_cholesky_factor(gaussian).row(coordinate) / gaussian.get_marginal_sd(coordinate);
    mean.push_back(gaussian.get_mean()[coordinate]);
    standard_deviations.push_back(gaussian.get_marginal_sd(coordinate));
  }
  Eigen::MatrixXd correlation = normalized_factor_rows.lazyProduct(normalized_factor_rows.transpose());
  correlation.diagonal().array() += 1e-13;
  const Gaussian uncorrelated = Gaussian::make_diagonal(mean, standard_deviations);
  return make_gaussian_from_whitened_moments(
             uncorrelated, Eigen::VectorXd::Zero(normalized_factor_rows.rows()), correlation)
      .value_or(uncorrelated);
}

}  // namespace

MixtureProposal marginalize_proposal(const MixtureProposal& proposal, std::span<const int> coordinates) {
  MixtureProposal result = proposal;
  if (std::ssize(coordinates) == proposal.modes.front().gaussian.get_dimension()) return result;
  for (GaussianComponent& defensive_component : result.defensive_components)
    defensive_component.gaussian = marginalize_gaussian(defensive_component.gaussian, coordinates);
  for (ModeProposal& mode : result.modes) {
    mode.gaussian = marginalize_gaussian(mode.gaussian, coordinates);
    mode.autoregressive.reset();
    for (GaussianComponent& component : mode.components)
      component.gaussian = marginalize_gaussian(component.gaussian, coordinates);
  }
  return result;
}

}  // namespace jaunt
