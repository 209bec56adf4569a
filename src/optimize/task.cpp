#include "optimize/task.hpp"

#include <algorithm>

namespace jaunt {
namespace {

// Calls callback(request, gradient_index, value_index) with the columns of the merged request at which each
// request's points with and without a gradient begin.
void for_each_merged_request(const PointRequest& merged, std::span<PointRequest* const> requests,
                             const auto& callback) {
  Eigen::Index gradient_index = 0, value_index = merged.gradient_count;
  for (PointRequest* request : requests) {
    callback(*request, gradient_index, value_index);
    gradient_index += request->gradient_count;
    value_index += request->points.cols() - request->gradient_count;
  }
}

}  // namespace

void run_task(Task task, const RequestEvaluator& evaluate_request) {
  for (PointRequest& request : task) evaluate_request(request);
}

PointRequest merge_requests(std::span<PointRequest* const> requests) {
  PointRequest merged;
  Eigen::Index point_count = 0;
  for (const PointRequest* request : requests) {
    point_count += request->points.cols();
    merged.gradient_count += request->gradient_count;
  }
  merged.points.resize(requests.empty() ? 0 : requests.front()->points.rows(), point_count);
  for_each_merged_request(
      merged, requests,
      [&](const PointRequest& request, Eigen::Index gradient_index, Eigen::Index value_index) {
        const Eigen::Index value_count = request.points.cols() - request.gradient_count;
        merged.points.middleCols(gradient_index, request.gradient_count) =
            request.points.leftCols(request.gradient_count);
        merged.points.middleCols(value_index, value_count) = request.points.rightCols(value_count);
      });
  return merged;
}

void split_results(const PointRequest& merged, std::span<PointRequest* const> requests) {
  for_each_merged_request(
      merged, requests, [&](PointRequest& request, Eigen::Index gradient_index, Eigen::Index value_index) {
        const Eigen::Index value_count = request.points.cols() - request.gradient_count;
        request.values.resize(request.points.cols());
        request.values.head(request.gradient_count) =
            merged.values.segment(gradient_index, request.gradient_count);
        request.values.tail(value_count) = merged.values.segment(value_index, value_count);
        if (request.gradient_count > 0)
          request.gradients = merged.gradients.middleCols(gradient_index, request.gradient_count);
      });
}

Task merge_tasks(std::vector<Task> tasks) {
  std::vector<std::ranges::iterator_t<Task>> positions;
  positions.reserve(tasks.size());
  for (Task& task : tasks) positions.push_back(task.begin());
  for (;;) {
    std::erase_if(positions, [](const auto& position) { return position == std::default_sentinel; });
    if (positions.empty()) co_return;
    std::vector<PointRequest*> requests(positions.size());
    std::ranges::transform(positions, requests.begin(), [](const auto& position) { return &*position; });
    PointRequest merged = merge_requests(requests);
    co_yield merged;
    split_results(merged, requests);
    for (auto& position : positions) ++position;
  }
}

}  // namespace jaunt
