#pragma once

#include <optional>

#include "optimize/laplace_approximation.hpp"
#include "sampler/adaptation/mode_search/search_space.hpp"

namespace jaunt {

/// Stands for the index of an optimum where there is none.
inline constexpr int kNoOptimum = -1;

/// A mode is confirmed once this many independent restarts have reached it. Another mode that is as hard to
/// reach has then been missed with probability exp(-6) = 0.25%.
inline constexpr std::int64_t kConfirmingHitCount = 6;

/// About the standard error of a mode's weight at the default ess.
inline constexpr double kNoticeableMassFraction = 0.005;

/// A local maximum of the objective, or a mode that another stage fitted. Its coordinates are y.
class Optimum {
 public:
  Optimum() = default;
  Optimum(const SearchSpace& space, LaplaceApproximation approximation);

  const LaplaceApproximation& get_approximation() const { return approximation_; }
  const Gaussian& get_gaussian() const { return approximation_.gaussian; }
  double get_peak() const { return approximation_.log_density; }  ///< The objective at the center.
  double get_log_likelihood() const { return log_likelihood_; }   ///< At the center.
  /// Returns whether OptimumCatalog::discard_superseded_fits() has discarded this fit.
  bool is_superseded() const { return get_peak() == -kInfinity; }
  /// Replaces the approximation, and `log_mass` with its estimate.
  void set_approximation(const SearchSpace& space, LaplaceApproximation approximation);

  /// Returns the displacement of `point` from the center, in whitened coordinates.
  Eigen::VectorXd whiten_point(const SearchSpace& space,
                               const Eigen::Ref<const Eigen::VectorXd>& point) const;
  const Eigen::MatrixXd& get_inverse_factor() const { return inverse_factor_; }
  /// Returns whether `point` is in the bulk of this mode, with about the `value` that it predicts.
  bool contains_point(const SearchSpace& space, const Eigen::Ref<const Eigen::VectorXd>& point,
                      double value) const;

  double log_mass = -kInfinity;
  /// The optimum that represents this one's mode, if it is not this one. The mass and the hits are its.
  int representative = kNoOptimum;
  int parent = kNoOptimum;     ///< The optimum from which the first restart that reached this one began.
  std::int64_t hit_count = 0;  ///< Restarts that reached it, and began from neither it nor a descendant.
  std::int64_t discovery_evaluation_count = 0;  ///< The search's evaluations when it launched that restart.
  bool is_given = false;  ///< From the user or another stage, so its hits say nothing about the search.
  bool is_maximum =
      true;  ///< If false, it has the mean and covariance of a fit, which may span several modes.
  bool is_poor_fit = false;     ///< It is such a fit, and its importance weights were degenerate.
  bool is_transferred = false;  ///< Its mode is, or was, in the ModeSet.

  void serialize(Archive& archive);

 private:
  void update_cache();

  LaplaceApproximation approximation_;
  double log_likelihood_ = 0;
  Eigen::MatrixXd inverse_factor_;
  Eigen::VectorXd bulk_half_widths_;
};

/// Returns whether a point is in the bulk of a mode, from its squared Mahalanobis distance and the excess of
/// its log density over the mode's fit. A large excess belongs to a narrower mode inside this one.
bool is_in_bulk(int dimension, double squared_distance, double log_density_excess);

/// The optima that the mode search knows.
class OptimumCatalog {
 public:
  /// The best explanation of a gradient by the known modes.
  struct GradientMatch {
    int optimum_index = kNoOptimum;
    double mismatch = 2;    ///< 0 if the gradient is as predicted, and 1 if it is orthogonal to that.
    bool is_exact = false;  ///< The value is as predicted too, so the mode is Gaussian out to the point.
  };

  /// `space` must outlive this object.
  explicit OptimumCatalog(const SearchSpace& space) : space_(&space) {}

  std::vector<Optimum> optima;

  /// Recomputes the following summaries. Call it after changing `optima`.
  void update_summaries();
  double get_log_evidence() const { return log_evidence_; }
  double get_max_peak() const { return max_peak_; }
  /// Returns the indices of the representatives whose mass is not negligible, the highest mass first.
  const std::vector<int>& get_modes() const { return modes_; }
  /// Returns the indices of all representatives, the highest mass first.
  const std::vector<int>& get_representatives() const { return representatives_; }

  double get_mass_fraction(int index) const;
  int get_representative(int index) const;
  bool is_confirmed(int index) const;
  /// Returns whether the optimum `index` belongs to the mode of `ancestor`, or was found from it.
  bool is_derived_from(int index, int ancestor) const;
  /// Counts a hit on the mode of `index` by a restart from `parent`, unless that start was derived from it.
  /// Returns whether the hit counts toward confirming the mode.
  bool record_hit(int index, int parent);
  /// Makes `representative` represent the mode of `index` too.
  void merge_modes(int index, int representative);

  /// Returns whether the optimum `index` is a fit whose bulk contains a maximum of noticeable mass.
  bool covers_maximum(int index, bool must_be_regular) const;
  /// A fit that is poor because it spans several modes is worse than their Laplace approximations, and its
  /// mass is unreliable. This gives each such fit zero density.
  void discard_superseded_fits();

  /// Returns the first optimum, other than `excluded_index`, whose bulk contains the point.
  std::optional<int> find_containing_optimum(const Eigen::Ref<const Eigen::VectorXd>& point, double value,
                                             int excluded_index = kNoOptimum) const;
  /// Returns the optimum with a peak above `value` that is nearest to `point`, in its whitened coordinates.
  std::optional<int> find_nearest_higher_optimum(const Eigen::VectorXd& point, double value) const;

  /// Returns the objective that `parent` and the confirmed modes predict at `point`, if their log densities
  /// fall `decay_ratio` times as fast as their Gaussians'.
  double predict_value(const Eigen::Ref<const Eigen::VectorXd>& point, int parent, double decay_ratio) const;
  /// Returns the values and gradients that the confirmed modes' Gaussians predict at `points`.
  PointRequest predict_points(Eigen::MatrixXd points) const;
  /// In a mode's whitened coordinates its own gradient points at its center, even far out on a skewed tail,
  /// and another mode's gradient does not.
  GradientMatch match_gradient(const Eigen::VectorXd& point, double value, const Eigen::VectorXd& gradient,
                               bool is_limited_to_confirmed) const;
  /// Returns the mismatch above which no known mode explains a gradient.
  double get_mismatch_tolerance() const;

  void serialize(Archive& archive);

 private:
  bool can_absorb_restarts(int index) const;
  std::span<const int> get_compared_optima() const;

  const SearchSpace* space_;
  double log_evidence_ = -kInfinity, max_peak_ = -kInfinity;
  std::vector<int> representatives_, modes_;
};

}  // namespace jaunt
