#include "model/model.hpp"

#include <algorithm>
#include <cmath>
#include <exception>

#include "core/numbers.hpp"
#include "jaunt/error.hpp"
#include "model/crash_handler.hpp"

namespace jaunt {
namespace {

FailureHandler make_failure_handler(const ParameterSpace& space, ErrorPolicy policy) {
  return [&space, policy](const ModelFailure& failure) {
    if (policy == ErrorPolicy::stop) throw_failure(space, failure);
  };
}

/// Calls evaluate_range(first_index, range_size) on ranges that cover the `point_count` row-major `points`,
/// and invalidate_point(index) for each point that throws. Returns the number of such points.
///
/// If the likelihood does not identify the failing point, the range size halves after a failure and doubles
/// after a success. A rare failure then costs O(log n) calls, and n failures cost about 3 n evaluations.
template <class EvaluateRange, class InvalidatePoint>
std::int64_t isolate_exceptions(const ParameterSpace& space, const double* points, std::size_t point_count,
                                ModelFailure::Kind kind, const FailureHandler& handle_failure,
                                const EvaluateRange& evaluate_range,
                                const InvalidatePoint& invalidate_point) {
  const std::size_t element_count = space.get_element_count();
  std::int64_t failed_count = 0;
  std::exception_ptr batch_exception;
  for (std::size_t index = 0, range_size = point_count; index < point_count;) {
    range_size = std::min(range_size, point_count - index);
    const double* failed_point = nullptr;
    std::exception_ptr exception;
    {
      const ModelCallScope call_scope(space, {points + index * element_count, range_size * element_count});
      try {
        evaluate_range(index, range_size);
      } catch (const Interruption&) {
        throw;
      } catch (...) {
        exception = std::current_exception();
        failed_point = range_size == 1 ? points + index * element_count : ModelCallScope::get_current_point();
      }
    }
    if (!exception) {
      index += range_size;
      range_size *= 2;
    } else if (failed_point == nullptr) {
      if (!batch_exception) batch_exception = exception;
      range_size /= 2;
    } else {
      handle_failure({kind, {failed_point, failed_point + element_count}, exception});
      index = static_cast<std::size_t>(failed_point - points) / element_count;
      invalidate_point(index++);
      ++failed_count;
    }
  }
  if (batch_exception && failed_count == 0)
    handle_failure({.kind = kind, .exception = batch_exception, .batch_size = point_count});
  return failed_count;
}

void copy_column_to_point(MatrixView<const double> x, std::size_t column, double* point) {
  for (int r = 0; r < x.row_count; ++r) point[r] = x[r][column];
}

/// Copies the columns of `x` in the prior's support (all, if `log_prior` is null) to a row-major buffer.
/// Returns the buffer, which is valid until this thread's next call, and the point count.
std::pair<const double*, std::size_t> pack_points(MatrixView<const double> x, const double* log_prior) {
  thread_local std::vector<double> buffer;
  if (buffer.size() < x.column_count * x.row_count) buffer.resize(x.column_count * x.row_count);
  double* points = buffer.data();
  std::size_t packed_count = 0;
  // The cache lines of a block of rows serve several columns before they are evicted.
  constexpr int kBlockRowCount = 64;
  for (int first_row = 0; first_row < x.row_count; first_row += kBlockRowCount) {
    const MatrixView<const double> block =
        x.slice_rows(first_row, std::min(kBlockRowCount, x.row_count - first_row));
    packed_count = 0;
    for (std::size_t i = 0; i < x.column_count; ++i) {
      if (log_prior == nullptr || log_prior[i] > -kInfinity)
        copy_column_to_point(block, i, points + x.row_count * packed_count++ + first_row);
    }
  }
  return {points, packed_count};
}

/// Moves the results of `packed_count` packed points, `width` values each, to their original column indices,
/// in place.
void unpack_results(double* results, std::size_t width, std::size_t packed_count,
                    std::span<const double> log_prior) {
  for (std::size_t i = log_prior.size(); packed_count > 0 && i > packed_count; --i) {
    if (log_prior[i - 1] > -kInfinity)
      std::copy_n(results + width * --packed_count, width, results + width * (i - 1));
  }
}

/// Counts the evaluations, and sets `log_likelihood` to -infinity for skipped points, for `sentinel_values`,
/// and for NaN and +infinity, which are failures.
EvaluationCounts finalize_evaluations(MatrixView<const double> x, const double* log_prior,
                                      double* log_likelihood, const FailureHandler& handle_failure,
                                      std::span<const double> sentinel_values) {
  EvaluationCounts counts;
  for (std::size_t i = 0; i < x.column_count; ++i) {
    const bool is_evaluated = log_prior[i] > -kInfinity;
    counts.total += is_evaluated ? 1 : 0;
    if (is_evaluated && log_likelihood[i] < kInfinity) continue;
    if (is_evaluated) {
      ModelFailure failure{
          std::isnan(log_likelihood[i]) ? ModelFailure::Kind::nan_value : ModelFailure::Kind::infinite_value,
          std::vector<double>(x.row_count)};
      copy_column_to_point(x, i, failure.point.data());
      handle_failure(failure);
      ++counts.failed;
    }
    log_likelihood[i] = -kInfinity;
  }
  for (const double sentinel_value : sentinel_values)
    std::replace(log_likelihood, log_likelihood + x.column_count, sentinel_value, -kInfinity);
  return counts;
}

}  // namespace

void Likelihood::evaluate_gradients(const double* /*points*/, std::span<double> /*values*/,
                                    double* /*gradients*/) const {
  throw RunError("the model has no gradient");
}

EvaluationCounts Model::evaluate_batch(MatrixView<const double> x, const double* log_prior,
                                       double* log_likelihood, const FailureHandler& handle_failure,
                                       std::span<const double> sentinel_values) const {
  EvaluationCounts counts;
  if (!likelihood->evaluate_rows(x, log_likelihood)) {
    const auto [points, packed_count] = pack_points(x, log_prior);
    counts.failed = isolate_exceptions(
        space, points, packed_count, ModelFailure::Kind::exception, handle_failure,
        [&](std::size_t first_index, std::size_t range_size) {
          likelihood->evaluate_points(points + first_index * x.row_count,
                                      {log_likelihood + first_index, range_size});
        },
        [&](std::size_t index) { log_likelihood[index] = -kInfinity; });
    unpack_results(log_likelihood, 1, packed_count, {log_prior, x.column_count});
  }
  return counts += finalize_evaluations(x, log_prior, log_likelihood, handle_failure, sentinel_values);
}

EvaluationCounts Model::evaluate_batch(MatrixView<const double> x, const double* log_prior,
                                       double* log_likelihood, ErrorPolicy policy) const {
  return evaluate_batch(x, log_prior, log_likelihood, make_failure_handler(space, policy));
}

EvaluationCounts Model::evaluate_gradients(MatrixView<const double> x, const double* log_prior,
                                           double* log_likelihood, double* gradients,
                                           const FailureHandler& handle_failure,
                                           std::span<const double> sentinel_values) const {
  const std::size_t element_count = x.row_count;
  const auto [points, packed_count] = pack_points(x, log_prior);
  EvaluationCounts counts;
  counts.failed = isolate_exceptions(
      space, points, packed_count, ModelFailure::Kind::exception, handle_failure,
      [&](std::size_t first_index, std::size_t range_size) {
        std::fill_n(gradients + first_index * element_count, range_size * element_count, 0.0);
        likelihood->evaluate_gradients(points + first_index * element_count,
                                       {log_likelihood + first_index, range_size},
                                       gradients + first_index * element_count);
      },
      [&](std::size_t index) { log_likelihood[index] = -kInfinity; });
  unpack_results(log_likelihood, 1, packed_count, {log_prior, x.column_count});
  unpack_results(gradients, element_count, packed_count, {log_prior, x.column_count});
  counts += finalize_evaluations(x, log_prior, log_likelihood, handle_failure, sentinel_values);
  for (std::size_t i = 0; i < x.column_count; ++i) {
    double* gradient = gradients + i * element_count;
    for (const int element : space.get_free_elements()) {
      if (!std::isnan(gradient[element]) || log_likelihood[i] == -kInfinity) continue;
      ModelFailure failure{.kind = ModelFailure::Kind::nan_derivative,
                           .point = std::vector<double>(element_count),
                           .element = element};
      copy_column_to_point(x, i, failure.point.data());
      handle_failure(failure);
      ++counts.failed;
      log_likelihood[i] = -kInfinity;
    }
    if (log_likelihood[i] == -kInfinity) std::fill_n(gradient, element_count, 0.0);
  }
  return counts;
}

EvaluationCounts Model::evaluate_gradients(MatrixView<const double> x, const double* log_prior,
                                           double* log_likelihood, double* gradients,
                                           ErrorPolicy policy) const {
  return evaluate_gradients(x, log_prior, log_likelihood, gradients, make_failure_handler(space, policy));
}

void Model::evaluate_derived(MatrixView<const double> x, MatrixView<double> derived,
                             const FailureHandler& handle_failure) const {
  if (derived.row_count == 0) return;
  thread_local std::vector<double> values;
  values.resize(x.column_count * derived.row_count);
  const double* points = pack_points(x, nullptr).first;
  isolate_exceptions(
      space, points, x.column_count, ModelFailure::Kind::derived_exception, handle_failure,
      [&](std::size_t first_index, std::size_t range_size) {
        likelihood->evaluate_derived(points + first_index * x.row_count, range_size,
                                     &values[first_index * derived.row_count]);
      },
      [&](std::size_t index) {
        std::fill_n(&values[index * derived.row_count], derived.row_count, std::nan(""));
      });
  for (int r = 0; r < derived.row_count; ++r) {
    for (std::size_t i = 0; i < x.column_count; ++i) derived[r][i] = values[i * derived.row_count + r];
  }
}

void Model::evaluate_derived(MatrixView<const double> x, MatrixView<double> derived) const {
  evaluate_derived(x, derived, make_failure_handler(space, ErrorPolicy::stop));
}

}  // namespace jaunt
