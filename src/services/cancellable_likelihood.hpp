#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "model/likelihood.hpp"
#include "services/evaluation_journal.hpp"

namespace jaunt {

/// Forwards to another likelihood until are_model_calls_cancelled(), and then returns -infinity everywhere.
/// Every algorithm accepts that value, so all ranks reach the end of a step through matching collective
/// calls. The caller must then discard what it computed.
class CancellableLikelihood final : public Likelihood {
 public:
  CancellableLikelihood(std::shared_ptr<const Likelihood> likelihood, std::size_t element_count)
      : likelihood_(std::move(likelihood)), element_count_(element_count) {}

  EvaluationJournal* journal = nullptr;  ///< If set, evaluations are recorded in it and replayed from it.
  bool hides_derived_quantities = false;
  mutable std::atomic<bool> has_placeholder_results = false;  ///< Set by each cancelled call.

  /// Returns the mean duration of the calls since the last call of this function: nothing if there were none,
  /// and 0 if the model is about as fast as the sampler's own work. The preemption of a few calls does not
  /// change that.
  std::optional<double> take_slow_call_seconds();

  void evaluate_points(const double* points, std::span<double> values) const override;
  bool evaluate_rows(MatrixView<const double> x, double* values) const override;
  bool has_gradient() const override { return likelihood_->has_gradient(); }
  void evaluate_gradients(const double* points, std::span<double> values, double* gradients) const override;
  std::vector<std::string> get_derived_names() const override;
  void evaluate_derived(const double* points, std::size_t point_count, double* derived) const override;
  bool is_thread_safe() const override { return likelihood_->is_thread_safe(); }
  bool is_vectorized() const override { return likelihood_->is_vectorized(); }

 private:
  void record_duration(std::size_t point_count, double seconds) const;
  void replay_or_evaluate(const EvaluationBatch& batch) const;
  void evaluate_batch(const EvaluationBatch& batch) const;

  std::shared_ptr<const Likelihood> likelihood_;
  std::size_t element_count_;
  mutable std::atomic<std::int64_t> batch_count_ = 0, slow_batch_count_ = 0, point_count_ = 0,
                                    nanoseconds_ = 0;
};

}  // namespace jaunt
