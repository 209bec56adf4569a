#include "target/target.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "core/numbers.hpp"
#include "core/profiler.hpp"
#include "parallel/partition.hpp"
#include "parallel/threads.hpp"
#include "target/batch_monitor.hpp"
#include "target/batch_scheduler.hpp"
#include "target/failure_log.hpp"
#include "target/failure_policy.hpp"

namespace jaunt {

EvaluationContext::EvaluationContext(Model model, const Communicator& communicator)
    : model(std::move(model)),
      communicator(communicator),
      scheduler_(std::make_unique<BatchScheduler>(*this)) {}

EvaluationContext::~EvaluationContext() = default;

int EvaluationContext::get_thread_count() const {
  return model.likelihood->is_thread_safe() ? jaunt::get_thread_count() : 1;
}

EvaluationCounts EvaluationContext::evaluate_likelihoods(WalkerView points, double* log_likelihoods,
                                                         double* gradients, ErrorPolicy policy) const {
  try {
    return evaluate_and_count(points, log_likelihoods, gradients, policy);
  } catch (const std::exception&) {
    // A tile is checked for one kind of failure after another, so an earlier point may fail in another way.
    if (points.get_point_count() == 1 || model.likelihood->is_vectorized()) throw;
    for (std::size_t i = 0; i < points.get_point_count(); ++i)
      evaluate_and_count(points.slice_columns(i, 1), log_likelihoods, gradients, policy);
    throw;
  }
}

EvaluationCounts EvaluationContext::evaluate_and_count(WalkerView points, double* log_likelihoods,
                                                       double* gradients, ErrorPolicy policy) const {
  // The posterior test evaluates the model, so it is deferred until the batch is complete.
  std::vector<ModelFailure> deferred_failures;
  const auto handle_failure = [&](const ModelFailure& failure) {
    if (policy == ErrorPolicy::stop) {
      if (failure.point.empty() || has_prior_mass(get_space(), failure.point))
        throw_failure(get_space(), failure);
      if (posterior_region) deferred_failures.push_back(failure);
    }
    if (failure_log != nullptr) failure_log->record_failure(get_space(), failure);
  };
  const double start_time = read_clock_seconds();
  // std::cref keeps std::function from allocating.
  const EvaluationCounts counts =
      gradients == nullptr ? model.evaluate_batch(points.get_x(), points.get_log_prior(), log_likelihoods,
                                                  std::cref(handle_failure), sentinel_values)
                           : model.evaluate_gradients(points.get_x(), points.get_log_prior(), log_likelihoods,
                                                      gradients, std::cref(handle_failure), sentinel_values);
  scheduler_->record_calls(counts.total, read_clock_seconds() - start_time);
  total_count_.fetch_add(counts.total, std::memory_order_relaxed);
  if (counts.failed > 0) failed_count_.fetch_add(counts.failed, std::memory_order_relaxed);
  for (const ModelFailure& failure : deferred_failures) {
    std::int64_t probe_count = 0;
    if (posterior_region->is_adjacent_to_failure(*this, failure.point, probe_count))
      throw_failure(get_space(), failure);
    total_count_.fetch_add(probe_count, std::memory_order_relaxed);
  }
  return counts;
}

void EvaluationContext::evaluate_derived(MatrixView<const double> x, MatrixView<double> derived) const {
  model.evaluate_derived(x, derived, [&](const ModelFailure& failure) {
    if (posterior_region || failure.point.empty() || has_prior_mass(get_space(), failure.point))
      throw_failure(get_space(), failure);
  });
}

EvaluationCounts EvaluationContext::collect_evaluation_counts() const {
  return scheduler_->update_call_duration({total_count_.exchange(0), failed_count_.exchange(0)});
}

void EvaluationContext::for_each_tile(std::size_t column_count, std::size_t alignment,
                                      const std::function<void(std::size_t, std::size_t)>& callback) const {
  scheduler_->for_each_tile(column_count, column_count * communicator.get_rank_count(), alignment, callback);
}

void Target::evaluate_points(WalkerView points, ErrorPolicy policy) const {
  const ScopedTimer timer(Activity::density_evaluation);
  context.get_space().to_model_space(parameterization, points.get_z(), points.get_x(),
                                     points.get_log_prior());
  context.evaluate_likelihoods(points, points.get_log_likelihood(), nullptr, policy);
  update_log_densities(points);
}

void Target::evaluate_distributed(WalkerView points, ErrorPolicy policy) const {
  evaluate_replicated_points(points, nullptr, policy);
}

void Target::evaluate_distributed(WalkerView points, MatrixView<double> gradients, ErrorPolicy policy) const {
  const Partition partition(points.get_point_count(), context.communicator);
  const std::size_t element_count = context.get_space().get_element_count(), dimension = points.dimension;
  // The extra element keeps the pointer of an empty partition from being null.
  std::vector<double> x_gradients(partition.get_local_count() * element_count + 1);
  evaluate_replicated_points(points, x_gradients.data(), policy);
  std::vector<double> z_gradients(partition.get_local_count() * dimension);
  context.for_each_tile(partition.get_local_count(), 1, [&](std::size_t offset, std::size_t point_count) {
    const std::size_t first_index = partition.get_first_index() + offset;
    const MatrixView<double> tile = gradients.slice_columns(first_index, point_count);
    pull_back_gradients(points.slice_columns(first_index, point_count), &x_gradients[offset * element_count],
                        tile);
    for (std::size_t i = 0; i < point_count; ++i) {
      for (int r = 0; r < points.dimension; ++r) z_gradients[(offset + i) * dimension + r] = tile[r][i];
    }
  });
  z_gradients = context.communicator.all_gather(z_gradients);
  for (std::size_t i = 0; i < points.get_point_count(); ++i) {
    for (int r = 0; r < points.dimension; ++r) gradients[r][i] = z_gradients[i * dimension + r];
  }
}

void Target::evaluate_replicated_points(WalkerView points, double* local_x_gradients,
                                        ErrorPolicy policy) const {
  const Partition partition(points.get_point_count(), context.communicator);
  context.get_space().to_model_space(parameterization, points.get_z(), points.get_x(),
                                     points.get_log_prior());
  if (context.batch_monitor != nullptr) context.batch_monitor->reserve_batch(points);
  std::vector<double> log_likelihoods(partition.get_local_count());
  const std::size_t first_index = partition.get_first_index();
  context.get_scheduler().evaluate_batch(
      {points.slice_columns(first_index, partition.get_local_count()), points.get_point_count(),
       [first_index](std::size_t column) { return first_index + column; }},
      log_likelihoods.data(), local_x_gradients, policy);
  log_likelihoods = context.communicator.all_gather(log_likelihoods);
  std::copy(log_likelihoods.begin(), log_likelihoods.end(), points.get_log_likelihood());
  update_log_densities(points);
  if (context.batch_monitor != nullptr) context.batch_monitor->record_points(points);
}

void Target::update_log_densities(WalkerView points) const {
  std::transform(points.get_log_prior(), points.get_log_prior() + points.get_point_count(),
                 points.get_log_likelihood(), points.get_log_density(), std::plus());
}

std::span<double> Target::differentiate_likelihood(WalkerView points, ErrorPolicy policy) const {
  const ScopedTimer timer(Activity::density_evaluation);
  thread_local std::vector<double> x_gradients;
  x_gradients.resize(points.get_point_count() * context.get_space().get_element_count());
  context.get_space().to_model_space(parameterization, points.get_z(), points.get_x(),
                                     points.get_log_prior());
  context.evaluate_likelihoods(points, points.get_log_likelihood(), x_gradients.data(), policy);
  update_log_densities(points);
  return x_gradients;
}

void Target::pull_back_gradients(WalkerView points, const double* x_gradients,
                                 MatrixView<double> z_gradients) const {
  const ScopedTimer timer(Activity::density_evaluation);
  const std::size_t element_count = context.get_space().get_element_count();
  // One pass over the rows serves a cache line of points.
  constexpr std::size_t kBlockWidth = 8;
  const auto d = static_cast<std::size_t>(z_gradients.row_count);
  thread_local std::vector<double> buffer;
  buffer.resize(2 * kBlockWidth * d);
  const std::span z = std::span(buffer).first(kBlockWidth * d),
                  gradients = std::span(buffer).last(kBlockWidth * d);
  for (std::size_t first_index = 0; first_index < points.get_point_count(); first_index += kBlockWidth) {
    const std::size_t width = std::min(kBlockWidth, points.get_point_count() - first_index);
    for (int r = 0; r < z_gradients.row_count; ++r) {
      const double* row = points.get_z()[r] + first_index;
      for (std::size_t i = 0; i < width; ++i) z[i * d + r] = row[i];
    }
    for (std::size_t i = 0; i < width; ++i) {
      const std::span gradient = gradients.subspan(i * d, d);
      if (points.get_log_prior()[first_index + i] > -kInfinity) {
        context.get_space().pull_back_gradient(
            parameterization, z.subspan(i * d, d),
            {x_gradients + (first_index + i) * element_count, element_count}, gradient);
      } else {
        std::ranges::fill(gradient, 0.0);
      }
    }
    for (int r = 0; r < z_gradients.row_count; ++r) {
      double* row = z_gradients[r] + first_index;
      for (std::size_t i = 0; i < width; ++i) row[i] = gradients[i * d + r];
    }
  }
}

void Target::evaluate_with_gradients(WalkerView points, MatrixView<double> gradients,
                                     ErrorPolicy policy) const {
  pull_back_gradients(points, differentiate_likelihood(points, policy).data(), gradients);
}

double Target::evaluate_point_gradient(WalkerView point, std::span<double> gradient,
                                       ErrorPolicy policy) const {
  evaluate_with_gradients(point.slice_columns(0, 1), {gradient.data(), point.dimension, 1, 1}, policy);
  return point.get_log_density()[0];
}

}  // namespace jaunt
