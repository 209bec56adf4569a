#include "target/batch_scheduler.hpp"

#include <gmock/gmock.h>

#include <chrono>
#include <cmath>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <thread>

#include "core/numbers.hpp"
#include "parallel/threads.hpp"
#include "target/replicated_points.hpp"

namespace jaunt {
namespace {

using namespace std::chrono_literals;

/// The log likelihood is compute_value(x[0]) - x[1]^2, and its first derivative is taken to be x[0].
struct ScheduledLikelihood final : Likelihood {
  std::function<double(double)> compute_value = [](double x) { return x * x / 2; };
  std::chrono::microseconds delay{0};
  bool takes_batches = false;
  mutable std::atomic<std::int64_t> batch_count = 0;

  void evaluate_points(const double* points, std::span<double> values) const override {
    ++batch_count;
    for (std::size_t i = 0; i < values.size(); ++i) {
      std::this_thread::sleep_for(delay);
      values[i] = compute_value(points[2 * i]) - square(points[2 * i + 1]);
    }
  }
  bool has_gradient() const override { return true; }
  void evaluate_gradients(const double* points, std::span<double> values, double* gradients) const override {
    evaluate_points(points, values);
    for (std::size_t i = 0; i < values.size(); ++i) {
      gradients[2 * i] = points[2 * i];
      gradients[2 * i + 1] = -2 * points[2 * i + 1];
    }
  }
  bool is_vectorized() const override { return takes_batches; }
};

struct ScheduledTarget {
  explicit ScheduledTarget(const Communicator& communicator)
      : context({ParameterSpace({{.name = "x", .prior = "uniform(-1, 1)", .size = 2}}, {}), likelihood},
                communicator) {}

  /// x[0] is index / 1000. Every tenth point is outside the support if `has_gaps`.
  ReplicatedPoints make_points(std::size_t point_count, bool has_gaps = false) const {
    Points points;
    for (std::size_t i = 0; i < point_count; ++i)
      points.push_back({static_cast<double>(i) / 1000, has_gaps && i % 10 == 3 ? 2 : 0.5});
    return {context.get_space(), points};
  }
  void evaluate_batch(std::size_t point_count) const {
    target.evaluate_distributed(make_points(point_count).get_view(), ErrorPolicy::stop);
  }

  std::shared_ptr<ScheduledLikelihood> likelihood = std::make_shared<ScheduledLikelihood>();
  EvaluationContext context;
  Target target{context, context.get_space().make_parameterization(TransformKind::identity)};
};

TEST(BatchSchedulerMpi, ValuesGradientsAndCountsDoNotDependOnSchedule) {
  for (const auto delay : {0us, 1000us}) {
    const ScheduledTarget fixture(Communicator::get_world());
    fixture.likelihood->delay = delay;
    fixture.likelihood->compute_value = [](double x) { return x == 0.001 ? std::nan("") : x * x / 2; };
    // The first batch is scheduled without a measured duration.
    for (const std::size_t point_count : {100, 100, 2}) {
      const ReplicatedPoints points = fixture.make_points(point_count, true), expected = points.clone();
      PaddedMatrix<double> gradients(2, point_count), expected_gradients(2, point_count);
      fixture.target.evaluate_distributed(points.get_view(), gradients, ErrorPolicy::reject);
      const EvaluationCounts counts = fixture.context.collect_evaluation_counts();
      EXPECT_EQ(counts.total, point_count - point_count / 10);
      EXPECT_EQ(counts.failed, 1);

      const ScheduledTarget reference(Communicator::get_self());
      reference.likelihood->compute_value = fixture.likelihood->compute_value;
      reference.target.evaluate_with_gradients(expected.get_view(), expected_gradients, ErrorPolicy::reject);
      for (std::size_t i = 0; i < point_count; ++i) {
        EXPECT_EQ(points.get_view().get_log_density()[i], expected.get_view().get_log_density()[i]);
        EXPECT_EQ(copy_column_values(gradients, i), copy_column_values(expected_gradients, i));
      }
    }
    const BatchHistogram histogram = fixture.context.get_scheduler().collect_histogram();
    EXPECT_EQ(histogram.count_batches(), 3);
    EXPECT_EQ(histogram.count_calls(), 182);
    EXPECT_EQ(histogram.compute_critical_path(40), 3 + 3 + 1);
  }
}

TEST(BatchSchedulerMpi, SlowVectorizedModelGetsWideBatches) {
  const ScheduledTarget fixture(Communicator::get_world());
  fixture.likelihood->takes_batches = true;
  fixture.likelihood->delay = 200us;
  fixture.evaluate_batch(10);
  fixture.likelihood->batch_count = 0;
  fixture.evaluate_batch(600);
  EXPECT_LE(fixture.likelihood->batch_count, 8 * get_thread_count());
}

TEST(BatchScheduler, ReportsFirstFailingPointWithAnySchedule) {
  for (const auto& [thread_count, delay] : {std::pair(1, 0us), {3, 0us}, {3, 200us}}) {
    const int initial_thread_count = get_thread_count();
    set_thread_count(thread_count);
    const ScheduledTarget fixture(Communicator::get_self());
    fixture.likelihood->delay = delay;
    fixture.evaluate_batch(10);
    fixture.likelihood->compute_value = [](double x) {
      if (x > 0.0415) throw std::runtime_error("a later failure");
      return x > 0.0405 ? std::nan("") : 0;
    };
    EXPECT_THAT([&] { fixture.evaluate_batch(200); },
                testing::ThrowsMessage<std::exception>(
                    testing::AllOf(testing::HasSubstr("NaN"), testing::HasSubstr("0.041"))));
    set_thread_count(initial_thread_count);
  }
}

TEST(BatchScheduler, RunsOneSlowCallOnEachThread) {
  constexpr int kThreadCount = 256;
  const int initial_thread_count = get_thread_count();
  set_thread_count(kThreadCount);
  const ScheduledTarget fixture(Communicator::get_self());
  std::mutex mutex;
  std::condition_variable condition;
  int started_count = 0;
  const auto deadline = std::chrono::steady_clock::now() + 30s;
  fixture.likelihood->compute_value = [&](double /*x*/) {
    std::unique_lock lock(mutex);
    if (++started_count == kThreadCount) condition.notify_all();
    EXPECT_TRUE(condition.wait_until(lock, deadline, [&] { return started_count == kThreadCount; }));
    return 0.0;
  };
  fixture.evaluate_batch(kThreadCount);
  set_thread_count(initial_thread_count);
}

}  // namespace
}  // namespace jaunt
