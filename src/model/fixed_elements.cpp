#include "model/fixed_elements.hpp"

#include <algorithm>
#include <memory>
#include <string>

#include "model/crash_handler.hpp"

namespace jaunt {
namespace {

/// The number of values in one batch of full points: 8 MB per thread.
constexpr std::size_t kMaxExpandedValueCount = 1 << 20;

/// Returns a point of `space` with its fixed values, and 0 in the free elements.
std::vector<double> make_fixed_point(const ParameterSpace& space) {
  std::vector<double> point;
  for (const Parameter& parameter : space.get_parameters())
    point.insert(point.end(), parameter.size.value_or(1), parameter.fixed.value_or(0));
  return point;
}

void append_full_point(std::span<const double> fixed_point, std::span<const int> free_elements,
                       const double* free_values, std::vector<double>& destination) {
  const auto point = destination.insert(destination.end(), fixed_point.begin(), fixed_point.end());
  for (const int element : free_elements) point[element] = *free_values++;
}

/// Adapts a likelihood of full points to points that have only the free elements.
class FreeElementLikelihood final : public Likelihood {
 public:
  explicit FreeElementLikelihood(const Model& model)
      : space_(model.space),
        likelihood_(model.likelihood),
        fixed_point_(make_fixed_point(space_)),
        derived_count_(likelihood_->get_derived_names().size()) {}

  void evaluate_points(const double* points, std::span<double> values) const override {
    for_each_batch(points, values.size(),
                   [&](const double* batch, std::size_t first_index, std::size_t batch_point_count) {
                     likelihood_->evaluate_points(batch, values.subspan(first_index, batch_point_count));
                   });
  }

  bool has_gradient() const override { return likelihood_->has_gradient(); }
  void evaluate_gradients(const double* points, std::span<double> values, double* gradients) const override {
    for_each_batch(points, values.size(),
                   [&](const double* batch, std::size_t first_index, std::size_t batch_point_count) {
                     thread_local std::vector<double> full_gradients;
                     full_gradients.assign(batch_point_count * fixed_point_.size(), 0.0);
                     likelihood_->evaluate_gradients(batch, values.subspan(first_index, batch_point_count),
                                                     full_gradients.data());
                     for (std::size_t i = 0; i < batch_point_count; ++i) {
                       for (const int element : space_.get_free_elements())
                         *gradients++ = full_gradients[i * fixed_point_.size() + element];
                     }
                   });
  }

  std::vector<std::string> get_derived_names() const override { return likelihood_->get_derived_names(); }
  void evaluate_derived(const double* points, std::size_t point_count, double* derived) const override {
    for_each_batch(points, point_count,
                   [&](const double* batch, std::size_t first_index, std::size_t batch_point_count) {
                     likelihood_->evaluate_derived(batch, batch_point_count,
                                                   derived + first_index * derived_count_);
                   });
  }

  bool is_thread_safe() const override { return likelihood_->is_thread_safe(); }
  bool is_vectorized() const override { return likelihood_->is_vectorized(); }

 private:
  /// Calls callback(full_points, first_index, batch_point_count) on consecutive ranges of `points`.
  template <class Callback>
  void for_each_batch(const double* points, std::size_t point_count, const Callback& callback) const {
    thread_local std::vector<double> batch;
    const std::vector<int>& free_elements = space_.get_free_elements();
    const std::size_t batch_size = kMaxExpandedValueCount / fixed_point_.size();
    for (std::size_t first_index = 0; first_index < point_count; first_index += batch_size) {
      const std::size_t batch_point_count = std::min(batch_size, point_count - first_index);
      batch.clear();
      for (std::size_t i = first_index; i < first_index + batch_point_count; ++i)
        append_full_point(fixed_point_, free_elements, points + i * free_elements.size(), batch);
      const ModelCallScope call_scope(space_, batch);  // The current point of a crash is in `batch`.
      callback(batch.data(), first_index, batch_point_count);
    }
  }

  ParameterSpace space_;
  std::shared_ptr<const Likelihood> likelihood_;
  std::vector<double> fixed_point_;
  std::size_t derived_count_;
};

}  // namespace

Model remove_fixed_elements(const Model& model, const Points& start) {
  std::vector<Parameter> parameters = model.space.get_parameters();
  if (std::erase_if(parameters, [](const Parameter& parameter) { return parameter.fixed.has_value(); }) == 0)
    return model;
  Model free_model = model;
  free_model.space = ParameterSpace(parameters, select_free_elements(model.space, start));
  free_model.likelihood = std::make_shared<FreeElementLikelihood>(model);
  return free_model;
}

Points select_free_elements(const ParameterSpace& space, const Points& points) {
  Points free_points;
  for (const std::vector<double>& point : points) {
    std::vector<double>& free_point = free_points.emplace_back();
    for (const int element : space.get_free_elements()) free_point.push_back(point[element]);
  }
  return free_points;
}

Points insert_fixed_elements(const ParameterSpace& space, const Points& free_points) {
  const std::vector<double> fixed_point = make_fixed_point(space);
  Points points;
  for (const std::vector<double>& free_point : free_points)
    append_full_point(fixed_point, space.get_free_elements(), free_point.data(), points.emplace_back());
  return points;
}

}  // namespace jaunt
