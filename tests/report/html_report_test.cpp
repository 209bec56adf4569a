#include "report/html_report.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "core/random.hpp"
#include "report/contours.hpp"

namespace jaunt {
namespace {

TEST(SmoothedHistogram, GaussianContourIsCircleWithExpectedRadius) {
  std::vector<double> x(400'000), y(x.size());
  RandomStream random(RandomKey(1)["contours"]);
  for (auto* values : {&x, &y}) std::ranges::generate(*values, [&] { return random.draw_normal(); });
  // The standard error of a radius is about 0.01, so the false-alarm rate is below 1e-5. A half-bin offset
  // would be 0.1.
  const std::vector<Curve> contours = SmoothedHistogram(x, y, {-4, 4}, {-4, 4}, 40).compute_contours(0.68);
  ASSERT_EQ(contours.size(), 1U);
  for (const PlotPoint& point : contours[0])
    EXPECT_NEAR(std::hypot(point.x, point.y), std::sqrt(-2 * std::log(0.32)), 0.07);
}

TEST(HtmlReport, RendersZeroBetaAndConstantDrawsWithoutNanOrInf) {
  GatheredResult run{.record = {}, .draws = PaddedMatrix<double>(4, 8), .draws_per_walker = 2, .history = {}};
  Summary& summary = run.record.summary;
  summary.parameters = {{.name = "a"}};
  LadderSummary& ladder = summary.ladder.emplace();
  ladder.name = "power";
  ladder.betas = {1, 0.01, 0};
  ladder.swap_rates = {0.5, std::nan("")};
  const std::string page = to_html(run, "title");
  for (const char* text : {"<h2>Ladder", ">swap rate<", ">0.01<"})
    EXPECT_NE(page.find(text), std::string::npos) << text;
  for (const char* text : {"nan", "inf"}) EXPECT_EQ(page.find(text), std::string::npos) << text;
}

}  // namespace
}  // namespace jaunt
