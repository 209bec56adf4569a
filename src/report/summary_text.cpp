#include "report/summary_text.hpp"

#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "core/numbers.hpp"
#include "report/estimate_selection.hpp"
#include "report/number_format.hpp"
#include "stats/resampling.hpp"

namespace jaunt {
namespace {

constexpr std::size_t kMaxTextModeCount = 20, kMaxTextModeColumnCount = 5;

std::string format_table_section(const TableRows& rows) {
  return rows.empty() ? "" : "\n" + format_table(rows);
}

std::string format_mode_section(const Summary& summary) {
  if (summary.modes.size() < 2) return "";
  const bool is_truncated =
      summary.modes.size() > kMaxTextModeCount || summary.parameters.size() > kMaxTextModeColumnCount;
  return format_table_section(make_mode_rows(summary, kMaxTextModeCount, kMaxTextModeColumnCount)) +
         (is_truncated ? format_text("(--json gives all {} modes in full)\n", summary.modes.size()) : "");
}

std::string format_value_with_error(const char* name, std::optional<double> value,
                                    std::optional<double> error) {
  if (!value) return "";
  const double standard_error = error.value_or(0);
  return format_text("{}: {} +/- {}\n", name, format_to_error(*value, standard_error),
                     format_to_error(standard_error, standard_error));
}

std::string format_search_line(const SearchSummary& search) {
  if (search.evaluation_count == 0) return "no mode search was made\n";
  return format_text(
      "the mode search made {} restarts in {} evaluations{}\n", format_count(search.restart_count),
      format_count(search.evaluation_count),
      search.resolution
          ? format_text(", and may have missed a mode whose basin is under {:.2g}% of the prior",
                        100 * *search.resolution)
          : "");
}

// Returns at most `max_count` parameter indices, in increasing order: those in which the means of the first
// `mode_count` modes differ most, relative to the posterior sd.
std::vector<std::size_t> select_distinguishing_parameters(const Summary& summary, std::size_t mode_count,
                                                          std::size_t max_count) {
  std::vector<double> spreads(summary.parameters.size());
  for (std::size_t p = 0; p < spreads.size(); ++p) {
    double sum_of_squares = 0;
    for (const Mode& mode : std::span(summary.modes).first(mode_count))
      sum_of_squares +=
          p < mode.mean.size() ? mode.weight * square(mode.mean[p] - summary.parameters[p].mean) : 0;
    // The rounding keeps the model's order among parameters that separate the modes about equally well.
    const double explained_fraction = sum_of_squares / square(summary.parameters[p].sd);
    spreads[p] = std::isfinite(explained_fraction) ? std::round(10 * explained_fraction) : 0;
  }
  std::vector<std::size_t> indices = find_top_indices(spreads, max_count);
  std::ranges::sort(indices);
  return indices;
}

std::string format_omission_note(const char* title, const std::vector<Estimate>& estimates) {
  const std::size_t listed_count = select_listed_estimates(estimates).size();
  if (listed_count == estimates.size()) return "";
  return format_text("{} of {} {} are listed, including that of lowest ESS; --json gives all\n", listed_count,
                     format_count(static_cast<double>(estimates.size())), title);
}

std::string format_run_statistics(const RunRecord& record) {
  const Summary& summary = record.summary;
  std::string text = format_text("minimum ESS: {} for the estimates, {} for the stored draws\n",
                                 format_count(summary.min_ess), format_count(summary.draws_ess));
  text += format_text(
      "{} walkers, {} sweeps of {}{}, {:.0f}% accepted\n", format_count(summary.walkers),
      format_count(summary.sweeps), summary.move,
      summary.move == "teleport" && !summary.kernel.empty() ? format_text(" ({})", summary.kernel) : "",
      100 * summary.acceptance);
  if (summary.nested_r_hat) text += format_text("maximum nested R-hat: {:.4f}\n", *summary.nested_r_hat);
  if (summary.divergence_count)
    text += format_text("divergent trajectories: {}\n", format_count(*summary.divergence_count));
  if (summary.ladder) {
    text += format_text("{} ladder of {} temperature levels, {} round trips\n", summary.ladder->name,
                        summary.ladder->betas.size(), format_count(summary.ladder->round_trips));
    const auto is_finite = [](double rate) { return std::isfinite(rate); };
    if (!summary.ladder->swap_rates.empty() && std::ranges::all_of(summary.ladder->swap_rates, is_finite))
      text += format_text("swap rates: {}\n", join_text(summary.ladder->swap_rates, " ", "{:.2f}"));
    if (summary.ladder->leap_rate)
      text += format_text("mode jump acceptance rate: {:.2f}\n", *summary.ladder->leap_rate);
    text += format_value_with_error("stepping-stone log evidence", summary.ladder->log_evidence,
                                    summary.ladder->log_evidence_error);
    if (!summary.best_point.empty()) {
      text += format_text("best point, with log posterior {:.6g}: {}\n", summary.best_log_posterior,
                          join_text(summary.best_point, " ", "{:.6g}"));
    }
  }
  text += format_text("{} evaluations ({} in warm-up) in {}\n", format_count(summary.evaluations),
                      format_count(summary.warm_up_evaluations), format_seconds(record.elapsed_seconds));
  if (summary.search) text += format_search_line(*summary.search);
  if (summary.impossible_prior_share > 0) {
    text += format_text("the likelihood is zero on {:.3g}% of the prior mass\n",
                        100 * summary.impossible_prior_share);
  }
  if (summary.rejected_errors > 0) {
    text += format_text("the model failed at {} points, treated as zero likelihood\n",
                        format_count(summary.rejected_errors));
  }
  for (const std::string& note : summary.notes) text += format_text("note: {}\n", note);
  return text;
}

}  // namespace

std::string format_status_line(const RunRecord& record) {
  return record.summary.converged ? "Converged."
         : record.is_finished     ? "NOT CONVERGED: do not rely on the numbers below."
                                  : "NOT FINISHED: the numbers below are provisional.";
}

TableRows make_estimate_rows(const char* title, const std::vector<Estimate>& estimates) {
  if (estimates.empty()) return {};
  TableRows rows{{title, "mean", "+/-", "sd", "5%", "50%", "95%", "ESS"}};
  for (const int index : select_listed_estimates(estimates)) {
    const Estimate& estimate = estimates[index];
    const auto format_rounded = [&](double value) { return format_to_error(value, estimate.mean_error); };
    rows.push_back({estimate.name, format_rounded(estimate.mean), format_rounded(estimate.mean_error),
                    format_rounded(estimate.sd), format_rounded(estimate.q05), format_rounded(estimate.q50),
                    format_rounded(estimate.q95), format_count(estimate.ess)});
  }
  return rows;
}

TableRows make_mode_rows(const Summary& summary, std::size_t max_mode_count,
                         std::size_t max_parameter_count) {
  const std::size_t mode_count = std::min(max_mode_count, summary.modes.size());
  const std::vector<std::size_t> columns =
      select_distinguishing_parameters(summary, mode_count, max_parameter_count);
  TableRows rows{{"mode", "weight", "+/-"}};
  for (const std::size_t c : columns) rows[0].push_back(summary.parameters[c].name);
  for (std::size_t m = 0; m < mode_count; ++m) {
    const Mode& mode = summary.modes[m];
    auto& row =
        rows.emplace_back(std::vector{std::to_string(m), format_to_error(mode.weight, mode.weight_error),
                                      format_to_error(mode.weight_error, mode.weight_error)});
    for (const std::size_t c : columns) {
      if (c < mode.mean.size()) row.push_back(format_to_error(mode.mean[c], summary.parameters[c].sd / 100));
    }
  }
  return rows;
}

std::string format_evidence_and_statistics(const RunRecord& record) {
  const Summary& summary = record.summary;
  return format_omission_note("parameters", summary.parameters) +
         format_omission_note("derived quantities", summary.derived) +
         format_value_with_error("log evidence", summary.log_evidence, summary.log_evidence_error) +
         format_value_with_error("log normalizer", summary.log_normalizer, summary.log_normalizer_error) +
         format_run_statistics(record);
}

std::string to_text(const RunRecord& record) {
  const Summary& summary = record.summary;
  std::string text = format_status_line(record) + "\n";
  for (const std::string& problem : summary.problems) text += format_text("  - {}\n", problem);
  return text + format_table_section(make_estimate_rows("parameter", summary.parameters)) +
         format_table_section(make_estimate_rows("derived", summary.derived)) + format_mode_section(summary) +
         "\n" + format_evidence_and_statistics(record);
}

}  // namespace jaunt
