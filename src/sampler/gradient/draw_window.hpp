#pragma once

#include <Eigen/Core>
#include <span>
#include <vector>

#include "sampler/gradient/chains.hpp"
#include "sampler/gradient/metric_fit.hpp"

namespace jaunt {

/// The successive states of all warm-up chains during one adaptation window. Identical on every rank.
///
/// A chain's "features" are its coordinates, followed by its log density.
class DrawWindow {
 public:
  /// `time_factor` is that of the transition that led to these states.
  void add_draws(ChainView chains, double time_factor);

  std::size_t get_length() const { return features_.size(); }
  std::size_t get_chain_count() const { return features_.front().cols(); }
  Eigen::Index get_dimension() const { return gradients_.front().rows(); }
  auto get_features(std::size_t draw_index, std::size_t chain_index) const {
    return features_[draw_index].col(static_cast<Eigen::Index>(chain_index));
  }
  double get_time_factor(std::size_t draw_index) const { return time_factors_[draw_index]; }

  struct Moments {
    Eigen::ArrayXd means, variances;
  };
  /// Of the features of the chains `members`, over the draws [first_index, end_index).
  Moments compute_moments(std::span<const std::size_t> members, std::size_t first_index,
                          std::size_t end_index) const;
  Eigen::VectorXd compute_mean_gradient(std::span<const std::size_t> members) const;
  /// Returns the fraction of the transitions that moved the chain.
  double compute_move_fraction(std::size_t chain_index) const;
  /// Returns the chain's mean log density in the second half of the window, minus that in the first.
  double compute_log_density_gain(std::size_t chain_index) const;

  /// Centering by chain is valid for chains in different modes, but understates slowly mixing directions.
  enum class Centering { by_chain, pooled };
  CenteredDraws center_draws(std::span<const std::size_t> members, Centering centering) const;

  void serialize(Archive& archive);

 private:
  std::vector<Eigen::MatrixXd> features_, gradients_;  ///< One matrix per draw, with one column per chain.
  std::vector<double> time_factors_;
};

/// Returns a copy of `rows` with the same shape.
Eigen::MatrixXd copy_to_eigen_matrix(MatrixView<const double> rows);

/// Returns the upper median of `values`, which must not be empty.
double find_upper_median(std::vector<double> values);

}  // namespace jaunt
