#include "sdp/common/certificate.hpp"

#include <gtest/gtest.h>

#include <Eigen/SparseCholesky>

#include "sdp/common/bound_search.hpp"
#include "sdp/fixtures.hpp"
#include "sdp/maxcut/peeling.hpp"
#include "sdp/maxcut/relaxation.hpp"

namespace jaunt {
namespace {

/// A + diag(d) + shift, where d comes from a solved relaxation. Its many eigenvalues near zero make it hard
/// to certify.
struct NearlySingularMatrix {
  explicit NearlySingularMatrix(const Graph& graph)
      : a(graph, order_rows(graph, peel_graph(graph).is_in_core, true), Communicator::get_self()),
        objective{static_cast<double>(graph.get_edge_count()) / 2, 1, 1e-3},
        relaxation(make_low_rank_relaxation(a, objective, RandomKey(1))) {
    while (!relaxation->run_iteration().has_candidate) continue;
    diagonal = relaxation->compute_candidate().diagonal;
    double lower_shift = -1;
    for (int i = 0; i < 45; ++i)
      (is_positive_definite((lower_shift + critical_shift) / 2) ? critical_shift : lower_shift) =
          (lower_shift + critical_shift) / 2;
  }

  bool is_positive_definite(double shift) const {
    std::vector<Eigen::Triplet<double>> entries;
    for (int i = 0; i < std::ssize(diagonal); ++i) {
      entries.emplace_back(i, i, diagonal[i] + shift);
      for (auto e = a.get_local_matrix().row_offsets[i]; e < a.get_local_matrix().row_offsets[i + 1]; ++e)
        entries.emplace_back(i, a.get_local_matrix().column_indices[e], a.get_local_matrix().weights[e]);
    }
    Eigen::SparseMatrix<double> matrix(std::ssize(diagonal), std::ssize(diagonal));
    matrix.setFromTriplets(entries.begin(), entries.end());
    return Eigen::SimplicialLLT<Eigen::SparseMatrix<double>>(matrix).info() == Eigen::Success;
  }

  int count_acceptances(double shift, int trial_count, double error_probability,
                        RowMajorMatrix<float>* deflation_basis = nullptr) const {
    std::vector<double> shifted_diagonal = diagonal;
    for (double& value : shifted_diagonal) value += shift;
    int acceptance_count = 0;
    for (int trial = 0; trial < trial_count; ++trial) {
      DefinitenessCertificate certificate(a, shifted_diagonal, RandomKey(trial), error_probability,
                                          deflation_basis);
      auto status = certificate.step();
      while (status == DefinitenessCertificate::Status::undecided) status = certificate.step();
      step_count += certificate.get_step_count();
      acceptance_count += static_cast<int>(status == DefinitenessCertificate::Status::definite);
    }
    return acceptance_count;
  }

  DistributedSparseMatrix a;
  CutObjective objective;
  std::unique_ptr<Relaxation> relaxation;
  std::vector<double> diagonal;
  mutable std::int64_t step_count = 0;
  double critical_shift = 1;  ///< The minimum shift at which the Cholesky factorization succeeds.
};

// A correct certificate fails this test with probability below 1,080 * 1e-6.
TEST(DefinitenessCertificate, AgreesWithCholeskyNearSingularity) {
  for (const Graph& graph : {make_random_graph(400, 700, 1), make_random_graph(150, 2000, 2, true),
                             make_cycle_graph(401), make_random_graph(300, 900, 3, true)}) {
    const NearlySingularMatrix matrix(graph);
    RowMajorMatrix<float> random_basis = matrix.a.draw_normal_matrix<float>(kLanes, RandomKey(99));
    for (RowMajorMatrix<float>* deflation_basis : std::array<RowMajorMatrix<float>*, 3>{
             nullptr, matrix.relaxation->get_deflation_basis(), &random_basis}) {
      for (const double margin : {1e-3, 1e-5, 1e-10}) {
        ASSERT_FALSE(matrix.is_positive_definite(matrix.critical_shift - margin));
        EXPECT_EQ(matrix.count_acceptances(matrix.critical_shift - margin, 30, kCertificateErrorProbability,
                                           deflation_basis),
                  0)
            << margin;
      }
      for (const double margin : {1e-3, 1e-5})
        EXPECT_EQ(matrix.count_acceptances(matrix.critical_shift + margin, 10, kCertificateErrorProbability,
                                           deflation_basis),
                  10)
            << margin;
    }
  }
}

// Checks the error probability at a value that is large enough to measure. At 0.05, more than 80 false
// acceptances in 1,000 trials have probability 2e-5 in each of two cases. The injected fault is a threshold
// on the squared residual norm that is ten times too large.
TEST(DefinitenessCertificate, FalseAcceptanceRateIsWithinErrorProbability) {
  const NearlySingularMatrix matrix(make_cycle_graph(5));
  RowMajorMatrix<float> rank_one_basis = matrix.a.make_dense_matrix<float>(kLanes);
  for (std::size_t i = 0; i < matrix.a.get_local_row_count(); ++i)
    *rank_one_basis[i] = static_cast<float>(i) - 1;
  for (RowMajorMatrix<float>* deflation_basis :
       std::array<RowMajorMatrix<float>*, 2>{nullptr, &rank_one_basis}) {
    EXPECT_LE(matrix.count_acceptances(matrix.critical_shift - 1e-4, 1000, 0.05, deflation_basis), 80);
    EXPECT_GT(matrix.count_acceptances(matrix.critical_shift - 1e-4, 1000, 0.05 * 100, deflation_basis), 80);
  }
}

TEST(DefinitenessCertificate, DeflationReducesStepCount) {
  const NearlySingularMatrix matrix(make_random_graph(300, 6000, 4));
  ASSERT_EQ(matrix.count_acceptances(matrix.critical_shift + 0.03, 5, kCertificateErrorProbability), 5);
  const std::int64_t undeflated_step_count = std::exchange(matrix.step_count, 0);
  ASSERT_EQ(matrix.count_acceptances(matrix.critical_shift + 0.03, 5, kCertificateErrorProbability,
                                     matrix.relaxation->get_deflation_basis()),
            5);
  EXPECT_LT(matrix.step_count, 0.8 * static_cast<double>(undeflated_step_count));
}

TEST(DefinitenessCertificate, RejectsNonPositiveDiagonal) {
  NearlySingularMatrix matrix(make_cycle_graph(5));
  for (const double invalid_value : {0.0, -1.0, std::nan("")}) {
    matrix.diagonal.assign(5, 10);
    matrix.diagonal[2] = invalid_value;
    EXPECT_EQ(matrix.count_acceptances(0, 1, kCertificateErrorProbability), 0);
  }
}

}  // namespace
}  // namespace jaunt
