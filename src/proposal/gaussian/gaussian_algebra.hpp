// Eigen views of a Gaussian, and related linear algebra.
#pragma once

#include <Eigen/Core>
#include <optional>

#include "proposal/gaussian/gaussian.hpp"

namespace jaunt {

inline auto map_mean(const Gaussian& gaussian) {
  return Eigen::Map<const Eigen::VectorXd>(gaussian.get_mean().data(), gaussian.get_dimension());
}

inline auto map_cholesky_factor(const Gaussian& gaussian) {
  return Eigen::Map<const Eigen::MatrixXd>(gaussian.get_cholesky_factor().data(), gaussian.get_dimension(),
                                           gaussian.get_dimension());
}

/// Returns the Gaussian that has `mean` and `covariance` in the whitened coordinates of `reference`. Returns
/// nullopt if `covariance` is not positive definite or the result is not finite.
std::optional<Gaussian> make_gaussian_from_whitened_moments(const Gaussian& reference,
                                                            const Eigen::VectorXd& mean,
                                                            const Eigen::MatrixXd& covariance);

struct SymmetricEigendecomposition {
  Eigen::VectorXd eigenvalues;  ///< In increasing order.
  Eigen::MatrixXd eigenvectors;

  explicit SymmetricEigendecomposition(const Eigen::MatrixXd& symmetric_matrix);
  /// Returns the matrix with the same eigenvectors and `new_eigenvalues`.
  Eigen::MatrixXd reconstruct_matrix(const Eigen::VectorXd& new_eigenvalues) const;
};

}  // namespace jaunt
