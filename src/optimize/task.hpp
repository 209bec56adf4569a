// The ask-and-tell interface of the optimizer and the Laplace fit. A task never calls the model, so the
// requests of many tasks can share one batch.
#pragma once

#include <Eigen/Core>
#include <functional>
#include <generator>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/archive.hpp"

// GCC 16 inlines the operator new of std::generator but not its operator delete, and then reports a mismatch
// in every coroutine.
#pragma GCC diagnostic ignored "-Wmismatched-new-delete"
// In a unity build, GCC takes a source file for a header, and reports each local type in a coroutine's frame.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif

namespace jaunt {

/// The points at which a task needs a function, and the values that it is told.
struct PointRequest {
  Eigen::MatrixXd points;           ///< One per column.
  Eigen::Index gradient_count = 0;  ///< This many leading points also need a gradient.
  Eigen::VectorXd values{};
  Eigen::MatrixXd gradients{};

  /// Serializes the request without its results.
  void serialize(Archive& archive) {
    archive("points", points);
    archive("gradient_count", gradient_count);
  }
};

/// Yields requests, and is resumed once their results are filled in.
using Task = std::generator<PointRequest&>;
using RequestEvaluator = std::function<void(PointRequest&)>;

void run_task(Task task, const RequestEvaluator& evaluate_request);

/// Returns one request for the points of all `requests`.
PointRequest merge_requests(std::span<PointRequest* const> requests);
/// Copies the results of `merged`, which merge_requests() returned, to `requests`.
void split_results(const PointRequest& merged, std::span<PointRequest* const> requests);

/// Runs `tasks` in lock step.
Task merge_tasks(std::vector<Task> tasks);

/// A task that can be stored in a checkpoint at any request. A task is a function of its input and of the
/// results that it was told, so those are stored, and loading replays them.
template <class Input, class Output, Task (*kMakeTask)(Input, Output&)>
class ResumableTask {
 public:
  ResumableTask() = default;
  explicit ResumableTask(Input input) : input_(std::move(input)), frame_(std::make_unique<Frame>(input_)) {}

  const Input& get_input() const { return input_; }
  const Output& get_output() const { return frame_->output; }
  bool is_finished() const { return frame_->position == std::default_sentinel; }
  PointRequest& get_request() const { return *frame_->position; }

  /// Continues to the next request. The results of get_request() must be filled in.
  void resume() {
    const PointRequest& request = get_request();
    results_.append_range(std::span(request.values.data(), request.values.size()));
    results_.append_range(std::span(request.gradients.data(), request.gradients.size()));
    ++frame_->position;
  }

  void serialize(Archive& archive) {
    archive("input", input_);
    archive("results", results_);
    if (!archive.is_loading()) return;
    frame_ = std::make_unique<Frame>(input_);
    // Rounding on another instruction set can change the requests, so the results may not match exactly.
    const std::vector<double> stored_results = std::exchange(results_, {});
    while (!is_finished()) {
      PointRequest& request = get_request();
      const Eigen::Index point_count = request.points.cols(), dimension = request.points.rows();
      if (std::ssize(stored_results) <
          std::ssize(results_) + point_count + dimension * request.gradient_count)
        return;
      const double* values = stored_results.data() + results_.size();
      request.values = Eigen::VectorXd::Map(values, point_count);
      request.gradients = Eigen::MatrixXd::Map(values + point_count, dimension, request.gradient_count);
      resume();
    }
  }

 private:
  struct Frame {
    explicit Frame(const Input& input) : task(kMakeTask(input, output)), position(task.begin()) {}

    Output output;
    Task task;
    std::ranges::iterator_t<Task> position;
  };

  Input input_;
  std::vector<double> results_;
  std::unique_ptr<Frame> frame_;
};

}  // namespace jaunt
