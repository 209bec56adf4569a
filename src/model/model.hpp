#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "core/archive.hpp"
#include "core/matrix_view.hpp"
#include "model/likelihood.hpp"
#include "model/model_failure.hpp"
#include "model/transforms/parameter_space.hpp"

namespace jaunt {

/// The policy for a NaN, +infinity or exception from the likelihood.
enum class ErrorPolicy { stop, reject };

/// The number of likelihood evaluations, and the number that failed and were treated as zero likelihood.
struct EvaluationCounts {
  std::int64_t total = 0, failed = 0;

  EvaluationCounts& operator+=(const EvaluationCounts& other) {
    total += other.total;
    failed += other.failed;
    return *this;
  }
  void serialize(Archive& archive) {
    archive("made", total);
    archive("failed", failed);
  }
};

/// Called for each failure, on the thread that evaluates the batch. It may throw. If it returns, the point
/// has zero likelihood. It must not evaluate the model, since the batch's thread-local buffer is in use.
using FailureHandler = std::function<void(const ModelFailure&)>;

/// A posterior: priors and a likelihood. All likelihood evaluations go through this class.
struct Model {
  ParameterSpace space;
  std::shared_ptr<const Likelihood> likelihood;
  ErrorPolicy on_error = ErrorPolicy::stop;

  /// Writes exactly one log likelihood per column of `x`. Where `log_prior` is -infinity, the result is
  /// -infinity and the likelihood is not called. Each of `sentinel_values` is replaced by -infinity. Unless
  /// the likelihood fails, this allocates only to grow its thread-local buffer.
  EvaluationCounts evaluate_batch(MatrixView<const double> x, const double* log_prior, double* log_likelihood,
                                  const FailureHandler& handle_failure,
                                  std::span<const double> sentinel_values = {}) const;
  /// With ErrorPolicy::stop, every failure calls throw_failure().
  EvaluationCounts evaluate_batch(MatrixView<const double> x, const double* log_prior, double* log_likelihood,
                                  ErrorPolicy policy) const;

  /// Like evaluate_batch(), and also writes the gradients with respect to x, one row per point. A row is zero
  /// where the log likelihood is -infinity. Requires likelihood->has_gradient().
  EvaluationCounts evaluate_gradients(MatrixView<const double> x, const double* log_prior,
                                      double* log_likelihood, double* gradients,
                                      const FailureHandler& handle_failure,
                                      std::span<const double> sentinel_values = {}) const;
  EvaluationCounts evaluate_gradients(MatrixView<const double> x, const double* log_prior,
                                      double* log_likelihood, double* gradients, ErrorPolicy policy) const;

  /// Writes `derived`: one row per derived quantity, and exactly one column per column of `x`. Where the
  /// model throws and `handle_failure` returns, the column is NaN.
  void evaluate_derived(MatrixView<const double> x, MatrixView<double> derived,
                        const FailureHandler& handle_failure) const;
  /// Every failure calls throw_failure().
  void evaluate_derived(MatrixView<const double> x, MatrixView<double> derived) const;
};

}  // namespace jaunt
