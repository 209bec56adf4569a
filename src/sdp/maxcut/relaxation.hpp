#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <vector>

#include "sdp/linalg/distributed_sparse_matrix.hpp"

namespace jaunt {

/// The affine map from <A, X> to the Max-Cut objective, and the target relative gap.
struct CutObjective {
  double constant = 0;  ///< Half the total edge weight of A, plus the objective offset.
  /// Lower limit on the denominator of the relative gap, for an objective near zero.
  double min_gap_scale = 0;
  double target_gap = 0;

  double compute_value(double inner_product) const { return constant - inner_product / 4; }
  double get_gap_scale(double value) const { return std::max(std::abs(value), min_gap_scale); }
  double get_gap_tolerance(double value) const { return target_gap * get_gap_scale(value); }
};

/// A method for minimizing <A, X> over positive semidefinite X with a unit diagonal. All operations are
/// collective.
class Relaxation {
 public:
  struct Candidate {
    double inner_product = 0;      ///< <A, X> at a feasible X.
    std::vector<double> diagonal;  ///< d, such that A + diag(d) is approximately positive semidefinite.
    /// The direction in which to increase d until the matrix is semidefinite.
    std::vector<double> shift_direction;
  };

  struct IterationResult {
    bool has_candidate = false;             ///< The iterate has converged enough for compute_candidate().
    std::optional<double> inner_product{};  ///< An estimate of <A, X>, if its cost is negligible.
  };

  virtual ~Relaxation() = default;

  virtual IterationResult run_iteration() = 0;
  /// Call when run_iteration() sets has_candidate, or to terminate early. Further iterations improve the
  /// candidate.
  virtual Candidate compute_candidate() = 0;
  /// Returns columns that approximately span the null space of the candidate's A + diag(d), or null if
  /// deflation would not accelerate the certificate.
  virtual RowMajorMatrix<float>* get_deflation_basis() { return nullptr; }
  /// Returns kLanes Gaussian vectors whose covariance is approximately X. Their signs are the
  /// Goemans-Williamson cuts.
  virtual RowMajorMatrix<float> draw_projections(const RandomKey& key) const = 0;
  virtual void serialize(Archive& archive) = 0;
};

/// Over-relaxed coordinate descent on X = V V', where the rows of V have unit norm.
std::unique_ptr<Relaxation> make_low_rank_relaxation(const DistributedSparseMatrix& a,
                                                     const CutObjective& objective, const RandomKey& key);

/// Matrix scaling on X = exp(-beta (A + diag(d))), with `beta` in units of 1 / the mean |weight|. If `beta`
/// is 0, it is derived from the target gap.
std::unique_ptr<Relaxation> make_entropic_relaxation(const DistributedSparseMatrix& a,
                                                     const CutObjective& objective, double beta,
                                                     const RandomKey& key);

}  // namespace jaunt
