// The tempered target densities of a ladder's levels.
#pragma once

#include "sampler/tempering/laplace_mixture.hpp"

namespace jaunt {

/// The power posterior, prior x likelihood^beta. At beta = 0 it is the entire prior, including points where
/// the likelihood is 0.
class PowerTarget : public Target {
 public:
  PowerTarget(const EvaluationContext& context, Parameterization parameterization, double beta)
      : Target(context, std::move(parameterization)), beta_(beta) {}

  void update_log_densities(WalkerView points) const override;
  void evaluate_with_gradients(WalkerView points, MatrixView<double> gradients,
                               ErrorPolicy error_policy) const override;

 private:
  double beta_;
};

/// The weight-preserving Hessian-adjusted tempering (HAT) density, under which every Gaussian mode's mass
/// scales as beta^(-d/2). With m_j the squared Mahalanobis distance from mode j, h_j the log density at its
/// center and a = argmax_j (h_j - beta m_j / 2), the log density is
///
///     h_a - beta m_a / 2 + residual_weight (log pi - h_a + m_a / 2).
///
/// By default residual_weight is beta, which gives beta log pi + (1 - beta) h_a. It is 0 at points that are
/// assigned to a different mode at beta = 1, and where pi = 0 if beta < 1. An irregular mode has no Gaussian
/// limit as beta increases, so its residual_weight is 1 / beta for beta > 1.
class HatTarget : public Target {
 public:
  /// `modes` must outlive this target.
  HatTarget(const EvaluationContext& context, const LaplaceMixture& modes, double beta)
      : Target(context, modes.parameterization), modes_(modes), beta_(beta) {}

  void update_log_densities(WalkerView points) const override;
  void evaluate_with_gradients(WalkerView points, MatrixView<double> gradients,
                               ErrorPolicy error_policy) const override;

 private:
  /// Returns four rows: a, h_a - beta m_a / 2, h_a - m_a / 2, and max_j (h_j - m_j / 2). The view is valid
  /// until the next call.
  MatrixView<const double> assign_modes(MatrixView<const double> z) const;
  double compute_residual_weight(MatrixView<const double> assignment, std::size_t i,
                                 double log_posterior) const;

  const LaplaceMixture& modes_;
  double beta_;
};

}  // namespace jaunt
