#pragma once

#include "sampler/adaptation/mode_search/optimum_catalog.hpp"
#include "sampler/adaptation/mode_search/parameter_symmetry.hpp"
#include "sampler/adaptation/mode_search/sphere_points.hpp"
#include "sampler/adaptation/mode_search/start_family.hpp"

namespace jaunt {

/// Points that are evaluated once each, so that restarts can begin at the most promising.
struct CandidateSet {
  StartFamily family = StartFamily::screened_prior;
  std::int64_t trial_index = 0;  ///< Selects the random numbers.
  PointRequest request{};
  std::vector<int> parents{};  ///< For each point, the optimum from which it was derived, or kNoOptimum.
  /// The values that the confirmed modes predict. Empty if the candidates are ranked by their density.
  Eigen::VectorXd predicted_values{};

  void serialize(Archive& archive) {
    archive("family", family);
    archive("trial_index", trial_index);
    archive("request", request);
    archive("parents", parents);
    archive("predicted_values", predicted_values);
  }
};

/// Draws the candidates of each StartFamily from the known optima.
class CandidateGenerator {
 public:
  /// `space` and `catalog` must outlive this object.
  CandidateGenerator(const SearchSpace& space, const OptimumCatalog& catalog, const RandomKey& key)
      : space_(&space), catalog_(&catalog), symmetries_(space), key_(key) {}

  /// The families other than screened_prior require a mode in the catalog, and translation requires two.
  CandidateSet draw_candidates(StartFamily family, std::int64_t trial_index) const;
  /// Sets the predicted values of a set among the modes, if it is to be ranked by them.
  void predict_values(CandidateSet& candidates) const;
  /// Returns a lower triangular preconditioner for a restart from candidate `index`, or an empty matrix.
  Eigen::MatrixXd get_preconditioner(const CandidateSet& candidates, Eigen::Index index) const;

  /// Returns the starts of one ValleyDescent: many points among the modes, or one point around them, around
  /// one mode or around the prior's center.
  SpherePoints draw_descent_starts(RandomStream& random) const;

 private:
  /// The distribution of the modes' centers, which an unknown mode is assumed to share.
  struct CenterDistribution {
    Eigen::VectorXd centroid;
    Eigen::VectorXd scales;  ///< Of the coordinates, relative to their geometric mean.
    double sd;               ///< In units of `scales`.
  };

  CenterDistribution summarize_modes() const;
  SpherePoints draw_inner_points(const CenterDistribution& distribution, Eigen::Index point_count,
                                 RandomStream& random) const;
  SpherePoints draw_outer_point(const CenterDistribution& distribution, RandomStream& random) const;
  int draw_mode(RandomStream& random) const;
  int draw_redraw_parent(RandomStream& random) const;

  void draw_predicted_valleys(CandidateSet& candidates, RandomStream& random) const;
  void draw_among_modes(CandidateSet& candidates, RandomStream& random) const;
  void draw_redrawn_points(CandidateSet& candidates, RandomStream& random) const;
  void draw_symmetric_copies(CandidateSet& candidates, RandomStream& random) const;
  void draw_translations(CandidateSet& candidates, RandomStream& random) const;
  void draw_cold_points(CandidateSet& candidates, RandomStream& random) const;
  void draw_log_scale_points(CandidateSet& candidates, RandomStream& random) const;

  const SearchSpace* space_;
  const OptimumCatalog* catalog_;
  ParameterSymmetries symmetries_;
  RandomKey key_;
};

}  // namespace jaunt
