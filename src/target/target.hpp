#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "model/model.hpp"
#include "parallel/communicator.hpp"
#include "target/walker_view.hpp"

namespace jaunt {

class BatchMonitor;
class BatchScheduler;
class FailureLog;
class PosteriorRegion;

/// State shared by all parts of a run: the model, the communicator and the evaluation counters.
class EvaluationContext {
 public:
  EvaluationContext(Model model, const Communicator& communicator);
  ~EvaluationContext();

  const Model model;
  const Communicator communicator;

  // The following are identical on every rank, and change only between batches.
  /// Log likelihoods that mean -infinity. Warm-up detects them.
  mutable std::vector<double> sentinel_values;
  /// The region that contains the posterior mass. Null during warm-up.
  std::shared_ptr<const PosteriorRegion> posterior_region;
  FailureLog* failure_log = nullptr;      ///< If set, receives the failures that do not stop the run.
  BatchMonitor* batch_monitor = nullptr;  ///< If set, receives the batches of Target::evaluate_distributed().

  const ParameterSpace& get_space() const { return model.space; }
  /// Returns the number of threads that may evaluate the model concurrently.
  int get_thread_count() const;
  BatchScheduler& get_scheduler() const { return *scheduler_; }

  /// Calls Model::evaluate_batch(), or Model::evaluate_gradients() unless `gradients` is null, and counts the
  /// evaluations. With ErrorPolicy::stop, a failure throws only where the prior or `posterior_region` has
  /// mass. That decision depends on the failing point alone, and the first such point is reported.
  /// Thread-safe.
  EvaluationCounts evaluate_likelihoods(WalkerView points, double* log_likelihoods, double* gradients,
                                        ErrorPolicy policy) const;
  /// Calls Model::evaluate_derived() at posterior draws, where every failure throws. During warm-up the draws
  /// are provisional, and a failure throws only where the prior has mass.
  void evaluate_derived(MatrixView<const double> x, MatrixView<double> derived) const;

  /// Returns the evaluations on all ranks since the last collect_evaluation_counts(). Collective.
  std::int64_t count_pending_evaluations() const { return communicator.all_reduce_sum(total_count_.load()); }
  /// Returns the counts summed over all ranks, and resets them. Collective.
  EvaluationCounts collect_evaluation_counts() const;

  /// Calls callback(first_index, count) in parallel on column ranges that cover [0, column_count) and begin
  /// at multiples of `alignment`. The ranges depend on the cache, the thread count and the model, so results
  /// must not depend on their boundaries. Call it from the main thread.
  void for_each_tile(std::size_t column_count, std::size_t alignment,
                     const std::function<void(std::size_t, std::size_t)>& callback) const;

 private:
  EvaluationCounts evaluate_and_count(WalkerView points, double* log_likelihoods, double* gradients,
                                      ErrorPolicy policy) const;

  mutable std::atomic<std::int64_t> total_count_ = 0, failed_count_ = 0;
  std::unique_ptr<BatchScheduler> scheduler_;
};

/// A density in sampler space: the posterior, or in a subclass one level of a temperature ladder.
class Target {
 public:
  Target(const EvaluationContext& context, Parameterization parameterization)
      : context(context), parameterization(std::move(parameterization)) {}
  virtual ~Target() = default;

  const EvaluationContext& context;
  const Parameterization parameterization;

  /// Computes x, the log prior, the log likelihood and the log density from z. Writes the padding columns, so
  /// `points` must be a scratch buffer.
  void evaluate_points(WalkerView points, ErrorPolicy policy) const;
  void evaluate_points(WalkerView points) const { evaluate_points(points, context.model.on_error); }

  /// Like evaluate_points(), for points replicated on every rank. The evaluations are scheduled on all ranks
  /// and threads. Collective.
  void evaluate_distributed(WalkerView points, ErrorPolicy policy) const;
  /// Also writes on every rank the gradients of log(prior x likelihood) with respect to z, one per column.
  /// Requires a model with a gradient.
  void evaluate_distributed(WalkerView points, MatrixView<double> gradients, ErrorPolicy policy) const;

  /// Computes exactly get_point_count() log densities from the other rows of `points`, without evaluating the
  /// model.
  virtual void update_log_densities(WalkerView points) const;

  /// Like evaluate_points(), and writes the gradients of the log density with respect to z. Requires a model
  /// with a gradient.
  virtual void evaluate_with_gradients(WalkerView points, MatrixView<double> gradients,
                                       ErrorPolicy policy) const;
  /// Like evaluate_with_gradients(), for the first column of `point`. Returns its log density.
  double evaluate_point_gradient(WalkerView point, std::span<double> gradient, ErrorPolicy policy) const;

 protected:
  /// Converts `x_gradients` (log likelihood gradients in x, stored point by point) to `z_gradients`
  /// (gradients of log(prior x likelihood) in z).
  void pull_back_gradients(WalkerView points, const double* x_gradients,
                           MatrixView<double> z_gradients) const;
  /// Evaluates `points`, updates their log densities, and returns the log likelihood gradients in x. The
  /// result is valid until this thread's next call.
  std::span<double> differentiate_likelihood(WalkerView points, ErrorPolicy policy) const;

 private:
  /// Implements evaluate_distributed(). Unless `local_x_gradients` is null, it receives the log likelihood
  /// gradients in x of this rank's partition of `points`.
  void evaluate_replicated_points(WalkerView points, double* local_x_gradients, ErrorPolicy policy) const;
};

}  // namespace jaunt
