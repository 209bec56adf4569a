#pragma once

#include "sampler/adaptation/mode_search/optimum_catalog.hpp"
#include "sampler/adaptation/mode_search/start_family.hpp"

namespace jaunt {

/// Decides which StartFamily runs next, and whether the mode search has evidence of being complete.
class SearchSchedule {
 public:
  /// `trial_count_multiplier` multiplies the trials that every family must make.
  SearchSchedule(int dimension, double trial_count_multiplier)
      : dimension_(dimension),
        trial_count_multiplier_(trial_count_multiplier),
        required_trial_counts_(kScheduledFamilyCount) {}

  std::int64_t evaluation_count = 0;

  /// Returns the evaluations after which a search without search_evaluations gives up.
  std::int64_t get_default_budget() const;

  /// Recomputes the requirements. Call it after the catalog has changed.
  void update_requirements(const OptimumCatalog& catalog);

  /// Returns the family that is furthest behind its share, and counts one trial for it.
  StartFamily begin_trial();
  std::int64_t get_trial_count(StartFamily family) const {
    return trial_counts_[static_cast<std::size_t>(family)];
  }
  std::int64_t get_total_trial_count() const;
  /// Records a trial that the end of the budget cut short. It is no evidence of anything.
  void record_cancellation(StartFamily family) { ++cancellation_counts_[static_cast<std::size_t>(family)]; }
  std::int64_t count_uncancelled_trials(StartFamily family) const {
    return get_trial_count(family) - cancellation_counts_[static_cast<std::size_t>(family)];
  }

  /// Records that `family` found a mode with `mass_fraction`, or contributed to confirming one.
  void record_success(StartFamily family, double mass_fraction);

  /// Returns whether every family has made its trials, the modes that are not confirmed have too little mass
  /// to matter, and the search has continued for long enough after its last discovery.
  bool is_stopping_rule_met() const;

  void serialize(Archive& archive);

 private:
  int dimension_;
  double trial_count_multiplier_;
  std::vector<std::int64_t> trial_counts_ = std::vector<std::int64_t>(kScheduledFamilyCount);
  std::vector<std::int64_t> cancellation_counts_ = std::vector<std::int64_t>(kScheduledFamilyCount);
  /// For each family, evaluation_count at its last success.
  std::vector<std::int64_t> success_counts_ = std::vector<std::int64_t>(kScheduledFamilyCount);

  /// The discovery_evaluation_count of the latest noticeable mode, and the trial counts when it was found.
  std::int64_t latest_discovery_count_ = 0;
  std::vector<std::int64_t> trial_counts_at_discovery_ = std::vector<std::int64_t>(kScheduledFamilyCount);

  // Computed from the catalog.
  std::vector<double> required_trial_counts_;
  double unconfirmed_mass_fraction_ = 1, required_evaluation_count_ = 0;
};

}  // namespace jaunt
