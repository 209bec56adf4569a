#include "sampler/estimators/heavy_tails.hpp"

#include <cmath>

#include "core/format.hpp"
#include "stats/tail_shape.hpp"

namespace jaunt {
namespace {

// Two standard errors below 1/2, from which there is no variance, and five above an exponential tail.
constexpr double kMinHeavyTailShape = 0.35;
// A few extreme draws give such a ratio of the sd to the 90% interval, whatever the shape of the others.
constexpr double kMaxSdToIntervalRatio = 4;
constexpr int kMaxHeavyTailNoteCount = 20;

}  // namespace

void add_heavy_tail_notes(MatrixView<const double> rows, std::span<const std::size_t> columns,
                          Summary& summary) {
  const std::size_t parameter_count = summary.parameters.size();
  int heavy_count = 0;
  for (std::size_t q = 0; q < parameter_count + summary.derived.size(); ++q) {
    const Estimate& estimate =
        q < parameter_count ? summary.parameters[q] : summary.derived[q - parameter_count];
    if (estimate.period || std::isnan(estimate.mean) || !(estimate.q95 > estimate.q05)) continue;
    std::vector<double> values;
    values.reserve(columns.size());
    for (const std::size_t column : columns) values.push_back(rows[static_cast<int>(q)][column]);
    const double shape = estimate_tail_shape(std::move(values));
    const bool has_extreme_draws = estimate.sd > kMaxSdToIntervalRatio * (estimate.q95 - estimate.q05);
    if ((shape < kMinHeavyTailShape && !has_extreme_draws) || ++heavy_count > kMaxHeavyTailNoteCount)
      continue;
    summary.notes.push_back(format_text(
        "{} has heavy tails ({}), so its mean, sd and ESS are unreliable, and may not exist. Use its "
        "quantiles.",
        estimate.name, has_extreme_draws ? "sd > 4 (q95 - q05)" : format_text("Pareto shape {:.2f}", shape)));
  }
  if (heavy_count > kMaxHeavyTailNoteCount)
    summary.notes.push_back(
        format_text("{} further quantities have heavy tails.", heavy_count - kMaxHeavyTailNoteCount));
}

}  // namespace jaunt
