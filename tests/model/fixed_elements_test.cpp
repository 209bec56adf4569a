#include "model/fixed_elements.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace jaunt {
namespace {

constexpr int kFixedCount = 5000, kElementCount = kFixedCount + 2;

/// The log likelihood a c + b^2, of x = (a, c, c, ..., b). Its derived quantity is b + c.
class RecordingLikelihood final : public Likelihood {
 public:
  void evaluate_points(const double* points, std::span<double> values) const override {
    max_batch_size = std::max(max_batch_size, values.size());
    for (std::size_t i = 0; i < values.size(); ++i, points += kElementCount)
      values[i] = points[0] * points[kFixedCount] + points[kElementCount - 1] * points[kElementCount - 1];
  }
  void evaluate_gradients(const double* points, std::span<double> values, double* gradients) const override {
    evaluate_points(points, values);
    for (std::size_t i = 0; i < values.size(); ++i, points += kElementCount, gradients += kElementCount) {
      gradients[0] = points[1];
      gradients[kElementCount - 1] = 2 * points[kElementCount - 1];
    }
  }
  std::vector<std::string> get_derived_names() const override { return {"sum"}; }
  void evaluate_derived(const double* points, std::size_t point_count, double* derived) const override {
    for (std::size_t i = 0; i < point_count; ++i, points += kElementCount)
      derived[i] = points[kElementCount - 1] + points[1];
  }

  mutable std::size_t max_batch_size = 0;
};

TEST(FixedElements, AreInsertedInBatchesOfBoundedSize) {
  const auto likelihood = std::make_shared<RecordingLikelihood>();
  const ParameterSpace space({{"a", "normal(0, 1)"},
                              {.name = "c", .prior = "", .size = kFixedCount, .fixed = 3},
                              {"b", "normal(0, 1)"}},
                             {});
  const Model model = remove_fixed_elements({space, likelihood}, {});
  ASSERT_EQ(model.space.get_element_names(), (std::vector<std::string>{"a", "b"}));

  constexpr std::size_t kPointCount = 500;
  std::vector<double> points, values(kPointCount), gradients(2 * kPointCount), derived(kPointCount);
  for (std::size_t i = 0; i < kPointCount; ++i) points.insert(points.end(), {1.0 * i, 2.0 * i});
  model.likelihood->evaluate_gradients(points.data(), values, gradients.data());
  model.likelihood->evaluate_derived(points.data(), kPointCount, derived.data());
  for (std::size_t i = 0; i < kPointCount; ++i) {
    ASSERT_EQ(values[i], 3 * i + 4 * i * i);
    ASSERT_EQ(gradients[2 * i], 3);
    ASSERT_EQ(gradients[2 * i + 1], 4 * i);
    ASSERT_EQ(derived[i], 2 * i + 3);
  }
  EXPECT_LT(likelihood->max_batch_size, kPointCount / 2);

  const Points full_points = insert_fixed_elements(space, {{7, 8}});
  EXPECT_EQ(full_points[0][kFixedCount], 3);
  EXPECT_EQ(select_free_elements(space, full_points), (Points{{7, 8}}));
}

}  // namespace
}  // namespace jaunt
