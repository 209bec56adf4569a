#include "sdp/common/certificate.hpp"

#include <cmath>

#include "core/numbers.hpp"
#include "sdp/common/certificate_kernels.hpp"
#include "sdp/common/deflation.hpp"

namespace jaunt {

using kernels::kCertificateColumnCount;

DefinitenessCertificate::DefinitenessCertificate(const DistributedSparseMatrix& a, double error_probability)
    : a_(a), component_threshold_(std::pow(8 * error_probability, 0.25)) {}

DefinitenessCertificate::DefinitenessCertificate(const DistributedSparseMatrix& a,
                                                 std::vector<double> diagonal, const RandomKey& key,
                                                 double error_probability,
                                                 RowMajorMatrix<float>* deflation_basis)
    : DefinitenessCertificate(a, error_probability) {
  diagonal_ = std::move(diagonal);
  initialize_preconditioner();
  if (relative_roundoff_ == kInfinity) return;
  draw_initial_residual(key);
  auto deflation = deflation_basis != nullptr
                       ? compute_deflation(a, diagonal_, *deflation_basis, residual_, residual_squared_norm_,
                                           component_threshold_ / 2)
                       : std::nullopt;
  direction_ =
      deflation ? std::move(deflation->direction) : a.make_dense_matrix<double>(kCertificateColumnCount);
  if (!deflation) return;
  accumulated_error_ = deflation->error_bound;
  update_residual(1, update_direction(1));
}

void DefinitenessCertificate::initialize_preconditioner() {
  inverse_diagonal_.resize(diagonal_.size());
  double norm_bound = 0;  // Upper bound on the norm of D^-1/2 |A| D^-1/2.
  for (std::size_t i = 0; i < diagonal_.size(); ++i) {
    inverse_diagonal_[i] = 1 / diagonal_[i];
    norm_bound =
        diagonal_[i] > 0 ? std::max(norm_bound, a_.get_abs_row_sums()[i] * inverse_diagonal_[i]) : kInfinity;
  }
  relative_roundoff_ = 0x1p-49 * static_cast<double>(a_.get_max_row_length() + 8) *
                       (1 + a_.get_communicator().all_reduce_max(norm_bound));
  solution_ = a_.make_dense_matrix<double>(kCertificateColumnCount);
}

// B is the identity on the rows of the first color, so r and p exclude those rows.
void DefinitenessCertificate::draw_initial_residual(const RandomKey& key) {
  residual_ = a_.draw_normal_matrix<double>(kCertificateColumnCount, key);
  std::vector<double> squared_norms(a_.get_local_row_count());
  for (std::size_t i = 0; i < squared_norms.size(); ++i) {
    if (a_.get_local_matrix().has_first_color(i)) continue;
    const double scale = std::sqrt(inverse_diagonal_[i]);
    for (double& value : std::span(residual_[i], kCertificateColumnCount)) {
      squared_norms[i] += square(value);
      value *= scale;
    }
  }
  residual_squared_norm_ = sum_reproducibly(a_.get_communicator(), squared_norms);
}

// Eisenstat's form: B p = u + y costs one backward and one forward triangular solve, and p . B p is known
// after the backward solve.
DefinitenessCertificate::SearchDirection DefinitenessCertificate::update_direction(double beta) {
  const CsrMatrix& local_matrix = a_.get_local_matrix();
  const kernels::ConjugateGradientState state{diagonal_.data(), inverse_diagonal_.data(), residual_,
                                              direction_, solution_};
  const auto solve_range = [&](RowRange range) {
    return local_matrix.has_first_color(range.begin)
               ? kernels::solve_first_color(local_matrix, range, state)
               : kernels::solve_upper_triangle(local_matrix, range, state, beta);
  };
  const auto sums = a_.reduce_ranges(solution_, solve_range, DistributedSparseMatrix::Direction::backward);
  const SearchDirection direction{2 * sums[0] - sums[1], std::sqrt(sums[2]), std::sqrt(sums[1])};
  accumulated_error_ += relative_roundoff_ * (direction.solution_norm + std::sqrt(residual_squared_norm_));
  return direction;
}

void DefinitenessCertificate::update_residual(double alpha, const SearchDirection& direction) {
  const CsrMatrix& local_matrix = a_.get_local_matrix();
  const kernels::ConjugateGradientState state{diagonal_.data(), inverse_diagonal_.data(), residual_,
                                              direction_, solution_};
  residual_squared_norm_ = a_.reduce_ranges(solution_, [&](RowRange range) {
    return local_matrix.has_first_color(range.begin)
               ? std::array{0.0}
               : kernels::solve_lower_triangle(local_matrix, range, state, alpha);
  })[0];
  accumulated_error_ +=
      relative_roundoff_ * (alpha * direction.solution_norm + std::sqrt(residual_squared_norm_));
}

DefinitenessCertificate::Status DefinitenessCertificate::step() {
  ++step_count_;
  if (relative_roundoff_ == kInfinity) return Status::rejected;
  const SearchDirection direction = update_direction(beta_);
  direction_threshold_ = component_threshold_ + beta_ * direction_threshold_;
  if (direction.norm < direction_threshold_ * (1 - accumulated_error_ / component_threshold_))
    return Status::definite;
  if (!(direction.curvature > 0 && accumulated_error_ < component_threshold_)) return Status::rejected;
  const double previous_squared_norm = residual_squared_norm_;
  update_residual(residual_squared_norm_ / direction.curvature, direction);
  beta_ = residual_squared_norm_ / previous_squared_norm;
  return Status::undecided;
}

void DefinitenessCertificate::serialize(Archive& archive) {
  a_.serialize_row_values(archive, "diagonal", diagonal_);
  a_.serialize_matrix(archive, "residual", residual_);
  a_.serialize_matrix(archive, "direction", direction_);
  archive("limit", direction_threshold_);
  archive("square", residual_squared_norm_);
  archive("beta", beta_);
  archive("allowance", accumulated_error_);
  archive("steps", step_count_);
  if (archive.is_loading()) initialize_preconditioner();
}

}  // namespace jaunt
