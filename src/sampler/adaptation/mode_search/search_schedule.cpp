#include "sampler/adaptation/mode_search/search_schedule.hpp"

#include <array>
#include <cmath>
#include <numeric>
#include <ranges>

namespace jaunt {
namespace {

// The trials that a family must make. Distinct modes are evidence of further ones, and so are low local
// maxima, but only for the families that could find such modes.
struct TrialRequirement {
  double base_count, count_per_distinct_mode, count_per_minor_optimum;
};
constexpr std::array<TrialRequirement, kScheduledFamilyCount> kTrialRequirements{{
    {20, 12, 3},   // prior
    {2, 1, 1},     // screened_prior
    {16, 32, 0},   // valley
    {8, 24, 0},    // among_modes
    {4, 2, 4},     // redraw
    {4, 2, 0.25},  // symmetry
    {4, 2, 1},     // translation
    {8, 2, 0},     // cold
    {5, 1, 0.25},  // log_scale
}};
// Beyond these counts, the hits on the modes decide how long the search continues.
constexpr double kMaxDistinctModeCount = 16, kMaxMinorOptimumCount = 64;
// A few minor optima, such as a parameter's other sign, are no evidence of a rugged density.
constexpr double kOrdinaryMinorOptimumCount = 3;
// Below this dimension basins are larger, so the counts for distinct modes fall in proportion.
constexpr double kFullRequirementDimension = 10;
// Modes whose log likelihoods differ by less than this are taken for copies of one mode.
constexpr double kCopyLogLikelihoodTolerance = 0.1;

// The default budget is under half of the default max_evaluations.
constexpr std::int64_t kBaseSearchBudget = 2'000'000, kSearchBudgetPerDimension = 100'000;
// The more distinct modes there are, the likelier is one that is narrower than all of them, and the smaller
// is its basin. So the search makes this many evaluations for each dimension, times the root of the count of
// further distinct modes, up to a fraction of the default budget.
constexpr double kMultimodalEvaluationsPerDimension = 15'000, kMaxRequiredBudgetFraction = 0.7;
// Among many modes that is too little for the smallest basin. So it also makes this many evaluations for each
// dimension and squared count of further modes. In few dimensions basins are large, which limits that count.
constexpr double kEvaluationsPerSquaredModeCount = 2500, kMinCountedModeLimit = 6,
                 kCountedModesPerDimension = 1.5;
// A mode with less mass does not prolong the search.
constexpr double kMinDiscoveryMassFraction = 1e-3;
// The search continues to a multiple of its evaluations at the last discovery. The multiple grows with the
// distinct modes, since the basins of many modes span more orders of magnitude.
constexpr double kMinDiscoveryEffortRatio = 2, kDiscoveryEffortRatioPerMode = 0.7,
                 kMaxDiscoveryEffortRatio = 8;
// A family that succeeded in the last half of the search gets this many times its share.
constexpr double kSuccessShareRatio = 4;

}  // namespace

std::int64_t SearchSchedule::get_default_budget() const {
  return kBaseSearchBudget + kSearchBudgetPerDimension * dimension_;
}

void SearchSchedule::update_requirements(const OptimumCatalog& catalog) {
  std::vector<double> log_likelihoods;
  unconfirmed_mass_fraction_ = catalog.get_modes().empty() ? 1 : 0;
  std::int64_t last_discovery_count = 0;
  for (const int index : catalog.get_modes()) {
    const Optimum& mode = catalog.optima[index];
    const double mass_fraction = catalog.get_mass_fraction(index);
    if (mass_fraction > kNoticeableMassFraction &&
        mode.discovery_evaluation_count > latest_discovery_count_) {
      latest_discovery_count_ = mode.discovery_evaluation_count;
      trial_counts_at_discovery_ = trial_counts_;
    }
    if (!catalog.is_confirmed(index)) unconfirmed_mass_fraction_ += mass_fraction;
    if (mass_fraction > kMinDiscoveryMassFraction)
      last_discovery_count = std::max(last_discovery_count, mode.discovery_evaluation_count);
    if (mass_fraction > kNoticeableMassFraction && !catalog.covers_maximum(index, false))
      log_likelihoods.push_back(mode.get_log_likelihood());
  }
  std::ranges::sort(log_likelihoods);
  const auto copies = std::ranges::unique(
      log_likelihoods, [](double a, double b) { return b - a < kCopyLogLikelihoodTolerance; });
  const double further_mode_count =
                   std::max(static_cast<double>(log_likelihoods.size() - copies.size()) - 1, 0.0),
               dimension_fraction = std::min(dimension_ / kFullRequirementDimension, 1.0),
               distinct_count = std::min(further_mode_count, kMaxDistinctModeCount) * dimension_fraction;
  const double counted_mode_count =
                   std::min(further_mode_count,
                            std::max(kMinCountedModeLimit, kCountedModesPerDimension * dimension_)),
               multimodal_evaluation_count =
                   dimension_ * std::max(kMultimodalEvaluationsPerDimension * dimension_fraction *
                                             std::sqrt(further_mode_count),
                                         kEvaluationsPerSquaredModeCount * square(counted_mode_count));
  required_evaluation_count_ =
      std::max(static_cast<double>(last_discovery_count) *
                   std::min(kMinDiscoveryEffortRatio + kDiscoveryEffortRatioPerMode * further_mode_count,
                            kMaxDiscoveryEffortRatio),
               std::min(multimodal_evaluation_count,
                        kMaxRequiredBudgetFraction * static_cast<double>(get_default_budget())));
  const double minor_count =
      std::clamp(static_cast<double>(catalog.get_representatives().size() - log_likelihoods.size()) -
                     kOrdinaryMinorOptimumCount,
                 0.0, kMaxMinorOptimumCount);
  for (std::size_t f = 0; f < kScheduledFamilyCount; ++f) {
    const auto family = static_cast<StartFamily>(f);
    const std::size_t required_mode_count = family == StartFamily::translation     ? 2
                                            : family > StartFamily::screened_prior ? 1
                                                                                   : 0;
    const auto [base_count, count_per_distinct_mode, count_per_minor_optimum] = kTrialRequirements[f];
    required_trial_counts_[f] =
        catalog.get_modes().size() < required_mode_count
            ? 0
            : trial_count_multiplier_ * (base_count + count_per_distinct_mode * distinct_count +
                                         count_per_minor_optimum * minor_count);
    // The families that start from modes owe their trials to the latest one too, whatever they have made
    // before.
    if (family >= StartFamily::redraw && required_trial_counts_[f] > 0)
      required_trial_counts_[f] = std::max(required_trial_counts_[f],
                                           static_cast<double>(trial_counts_at_discovery_[f]) + base_count);
  }
}

StartFamily SearchSchedule::begin_trial() {
  // A larger budget than the rule needs is meant for modes that nothing leads to, which only chance can find.
  if (constexpr auto kScreened = StartFamily::screened_prior;
      get_total_trial_count() % 2 == 0 && is_stopping_rule_met()) {
    ++trial_counts_[static_cast<std::size_t>(kScreened)];
    return kScreened;
  }
  std::size_t selected = 0;
  double min_progress = kInfinity;
  for (std::size_t f = 0; f < kScheduledFamilyCount; ++f) {
    double progress = (static_cast<double>(count_uncancelled_trials(static_cast<StartFamily>(f))) + 0.5) /
                      required_trial_counts_[f];
    if (required_trial_counts_[f] == 0) continue;
    if (progress > 1 && 2 * success_counts_[f] > evaluation_count)
      progress = 1 + (progress - 1) / kSuccessShareRatio;
    if (progress < min_progress) std::tie(selected, min_progress) = std::pair(f, progress);
  }
  ++trial_counts_[selected];
  return static_cast<StartFamily>(selected);
}

std::int64_t SearchSchedule::get_total_trial_count() const {
  return std::accumulate(trial_counts_.begin(), trial_counts_.end(), std::int64_t{0});
}

void SearchSchedule::record_success(StartFamily family, double mass_fraction) {
  if (!(mass_fraction > kMinDiscoveryMassFraction) || family == StartFamily::given) return;
  success_counts_[static_cast<std::size_t>(family)] = evaluation_count;
}

// By Good and Turing's argument, the unseen modes have about as little mass as those that were rarely
// reached.
bool SearchSchedule::is_stopping_rule_met() const {
  const auto has_made_its_trials = [&](std::size_t f) {
    return static_cast<double>(count_uncancelled_trials(static_cast<StartFamily>(f))) + 0.5 >=
           required_trial_counts_[f];
  };
  const bool has_made_trials =
      std::ranges::all_of(std::views::iota(0UZ, kScheduledFamilyCount), has_made_its_trials) ||
      static_cast<double>(evaluation_count) >=
          kMaxRequiredBudgetFraction * static_cast<double>(get_default_budget());
  return has_made_trials && unconfirmed_mass_fraction_ < kNoticeableMassFraction &&
         static_cast<double>(evaluation_count) >= required_evaluation_count_;
}

void SearchSchedule::serialize(Archive& archive) {
  archive("evaluation_count", evaluation_count);
  archive("trial_counts", trial_counts_);
  archive("cancellation_counts", cancellation_counts_);
  archive("latest_discovery_count", latest_discovery_count_);
  archive("trial_counts_at_discovery", trial_counts_at_discovery_);
  archive("success_counts", success_counts_);
}

}  // namespace jaunt
