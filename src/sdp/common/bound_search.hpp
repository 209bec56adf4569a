#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sdp/common/certificate.hpp"

namespace jaunt {

/// Upper bound on the probability that any certificate of a solver run is false.
inline constexpr double kCertificateErrorProbability = 1e-6;

/// The error probabilities of attempts 1, 2, ... sum to kCertificateErrorProbability.
double compute_error_probability(std::int64_t attempt_number);

/// Bisection for the smallest certifiable upper bound. A value t is an upper bound if A + diag(diagonal + (t
/// - base_value) shift_direction) is positive semidefinite.
class BoundSearch {
 public:
  struct Parameters {
    double base_value = 0;
    double lower = 0, upper = 0;  ///< The search interval. `upper` must be a valid upper bound.
    double initial_trial = 0;     ///< The first value to test.
    double stop_threshold = 0;    ///< The search stops at an upper bound <= this value.
    /// The search also stops at an interval narrower than this fraction of upper - lower.
    double relative_tolerance = 0;
    std::int64_t max_step_count = 0;  ///< Limit for each certificate.

    void serialize(Archive& archive);
  };

  BoundSearch(const DistributedSparseMatrix& a, const RandomKey& key) : a_(a), key_(key) {}

  void start_search(const Parameters& parameters, std::vector<double> diagonal,
                    std::vector<double> shift_direction);
  void stop_search();
  bool is_running() const { return is_running_; }
  /// Runs one certificate step. `deflation_basis` is passed to the DefinitenessCertificate constructor.
  void step(RowMajorMatrix<float>* deflation_basis = nullptr);
  double get_upper_bound() const { return parameters_.upper; }
  void serialize(Archive& archive);

 private:
  const DistributedSparseMatrix& a_;
  RandomKey key_;
  Parameters parameters_;
  std::vector<double> diagonal_, shift_direction_;
  std::optional<DefinitenessCertificate> certificate_;
  double trial_value_ = 0, rejected_value_ = 0;
  std::int64_t attempt_count_ = 0, step_count_ = 0;
  bool is_running_ = false;
};

}  // namespace jaunt
