#pragma once

#include <cstdint>
#include <vector>

#include "sdp/linalg/distributed_sparse_matrix.hpp"

namespace jaunt {

/// A randomized proof that S = A + D is positive definite, for a colored matrix A and a diagonal matrix D.
///
/// It runs conjugate gradients on B = M^-1 S M^-T, where M = (D + L) D^-1/2 and L is the lower triangle of A,
/// so B is definite if and only if S is. The initial residual is n x 4 standard normal variates, treated as
/// one vector. Suppose that B has an eigenvalue lambda <= 0. Along its eigenvector, r -= alpha lambda p and p
/// = r + beta p with alpha, beta > 0, so p keeps the sign of r, and |r| never decreases. The square of that
/// component is initially chi-square with 4 degrees of freedom, which is below x with probability at most x^2
/// / 8. The direction p is a sum of the residuals with positive weights, and their weighted mean has a
/// smaller norm than any of them. So a mean whose squared norm is below sqrt(8 error_probability) proves S
/// definite, with that error probability. The argument needs no orthogonality, so rounding changes the
/// component only by the error of each step, and the test includes the sum of those errors.
///
/// With a Deflation, the initial residual is Z - B (I + G) Z instead. The component is then Gaussian with a
/// standard deviation of at least 1 - lambda, since G is semidefinite. So the same bound holds, and an error
/// in G Z contributes at most its norm.
class DefinitenessCertificate {
 public:
  enum class Status { undecided, definite, rejected };

  /// The columns of `deflation_basis`, which may be null, approximately span the null space of S. Collective,
  /// as are the other member functions.
  DefinitenessCertificate(const DistributedSparseMatrix& a, std::vector<double> diagonal,
                          const RandomKey& key, double error_probability,
                          RowMajorMatrix<float>* deflation_basis = nullptr);
  /// Creates an empty certificate for serialize() to load.
  DefinitenessCertificate(const DistributedSparseMatrix& a, double error_probability);

  Status step();
  std::int64_t get_step_count() const { return step_count_; }
  void serialize(Archive& archive);

 private:
  struct SearchDirection {
    double curvature, norm, solution_norm;  // p . B p, |p| and |M^-T p|.
  };

  void initialize_preconditioner();
  void draw_initial_residual(const RandomKey& key);
  SearchDirection update_direction(double beta);                         // p = r + beta p
  void update_residual(double alpha, const SearchDirection& direction);  // r -= alpha B p

  const DistributedSparseMatrix& a_;
  std::vector<double> diagonal_, inverse_diagonal_;
  RowMajorMatrix<double> residual_, direction_, solution_;
  double component_threshold_;      // The initial component is below this with probability at most
                                    // error_probability.
  double direction_threshold_ = 0;  // |p| below this proves definiteness: component_threshold_ times the sum
                                    // of the residual weights in p.
  // Maximum relative rounding error of one step; infinite if D is not positive.
  double relative_roundoff_ = 0;
  double residual_squared_norm_ = 0, beta_ = 0, accumulated_error_ = 0;
  std::int64_t step_count_ = 0;
};

}  // namespace jaunt
