#include "sampler/gradient/chain_warm_up.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/format.hpp"
#include "core/numbers.hpp"
#include "sampler/gradient/hmc_transition.hpp"
#include "sampler/gradient/trajectory_tuning.hpp"

namespace jaunt {
namespace {

constexpr std::size_t kMinWarmUpChainCount = 64, kMaxWarmUpChainCount = 256, kMinChainsPerMode = 16;
constexpr std::int64_t kMaxStartRoundCount = 8;
constexpr std::int64_t kMinAdaptationWindowCount = 3, kMaxAdaptationWindowCount = 12;
constexpr std::size_t kFirstWindowLength = 10, kWindowLengthIncrement = 6, kMaxWindowLength = 40;
constexpr std::int64_t kStepSizeTuningLength = 8;
// The optimum of one step, as in `mala`, is higher.
constexpr double kTrajectoryRejectionRate = 0.25, kLangevinRejectionRate = 0.4;
// Limits a metric's variances where the gradient does not reveal the width, as beside a hard boundary.
constexpr double kEquilibriumVarianceInflation = 4, kTransientVarianceInflation = 100;
// The approximate weights can be wrong by orders of magnitude, so every mode keeps a share of the proposals.
constexpr double kUniformModeWeightShare = 0.1, kMinSearchedModeWeight = 1e-4;

// For a Gaussian, z + covariance x gradient is the mean at every z, so the gradient is a control variate.
std::vector<double> estimate_mode_mean(const DrawWindow& window, const ChainCluster& members,
                                       const LowRankMetric& metric) {
  const Eigen::ArrayXd means = window.compute_moments(members, 0, window.get_length()).means;
  const Eigen::VectorXd gradient = window.compute_mean_gradient(members);
  PaddedMatrix<double> correction(static_cast<int>(gradient.size()), 1);
  for (int r = 0; r < gradient.size(); ++r) correction[r][0] = gradient[r];
  metric.multiply_covariance(correction, correction);
  // Beside a hard boundary the mean gradient is not zero, so the correction is limited to the sampling error.
  const double max_correction = 3 / std::sqrt(static_cast<double>(members.size() * window.get_length()));
  std::vector<double> mean;
  for (int r = 0; r < gradient.size(); ++r) {
    const double limit = max_correction * metric.get_scales()[r];
    mean.push_back(means[r] + (std::abs(correction[r][0]) < limit ? correction[r][0] : 0));
  }
  return mean;
}

// Returns each mode's share of the mass. The mean of log(posterior / q_k) overestimates the log mass by the
// Kullback-Leibler divergence, which cancels between similar modes.
std::vector<double> approximate_mode_weights(const ChainPopulation& population) {
  std::vector<double> weights;
  double log_total = -kInfinity;
  for (std::size_t k = 0; k < population.mixture.modes.size(); ++k) {
    Chains storage;
    const ChainView chains = population.chains.get_view(),
                    members = storage.assign_columns(chains, find_mode_columns(chains, k));
    std::vector<double> log_ratios = population.mixture.modes[k].compute_log_densities(members.get_z());
    for (std::size_t i = 0; i < log_ratios.size(); ++i)
      log_ratios[i] = members.get_walkers().get_log_density()[i] - log_ratios[i];
    log_total = compute_log_add_exp(log_total, weights.emplace_back(find_upper_median(log_ratios)));
  }
  for (double& weight : weights)
    weight =
        std::isfinite(log_total) ? std::exp(weight - log_total) : 1 / static_cast<double>(weights.size());
  return weights;
}

void assign_mode_weights(std::span<const double> weights, ModeMixture& mixture) {
  for (std::size_t k = 0; k < weights.size(); ++k)
    mixture.modes[k].weight =
        std::lerp(weights[k], 1 / static_cast<double>(weights.size()), kUniformModeWeightShare);
}

// Appends `chain_count` chains to the last mode of `population`: the first `members` of `source`, or
// adjacent copies of all of them.
void append_mode_chains(ChainView source, const ChainCluster& members, std::size_t chain_count,
                        double start_count, ChainPopulation& population) {
  std::vector<std::size_t> columns(chain_count);
  for (std::size_t i = 0; i < chain_count; ++i)
    columns[i] = members[i * std::min(members.size(), chain_count) / chain_count];
  Chains storage;
  const ChainView chains = storage.assign_columns(source, columns);
  std::fill_n(chains.get_walkers().get_mode_indices(), chain_count,
              static_cast<double>(population.mixture.modes.size() - 1));
  std::fill_n(chains.get_step_factors(), chain_count, 1.0);
  std::fill_n(chains.get_start_counts(), chain_count, start_count / static_cast<double>(chain_count));
  population.chains.append_columns(chains);
  population.chains.reset_indices();
}

}  // namespace

double ChainPopulation::count_mode_starts(std::size_t mode_index) const {
  double start_count = 0;
  for (const std::size_t i : find_mode_columns(chains.get_view(), mode_index))
    start_count += chains.get_view().get_start_counts()[i];
  return std::round(start_count);
}

ChainWarmUp::ChainWarmUp(const Target& target, const Options& options, const RandomKey& key,
                         ChainStarts starts, SearchEffort search_effort)
    : target_(target),
      chain_count_(std::clamp(options.walker_count, kMinWarmUpChainCount, kMaxWarmUpChainCount)),
      max_step_count_(options.max_step_count),
      search_budget_(options.search_evaluations),
      key_(key),
      starts_(std::move(starts)),
      search_effort_(search_effort),
      target_rejection_rate_(max_step_count_ == 1 ? kLangevinRejectionRate : kTrajectoryRejectionRate) {
  add_starts();
}

bool ChainWarmUp::can_add_starts() const {
  return search_budget_ ? has_unspent_search_budget() : start_round_count_ < kMaxStartRoundCount;
}

void ChainWarmUp::add_starts() {
  phase_ = Phase::exploration;
  exploration_.emplace(target_.context.get_space(), chain_count_);
  const auto dispersed_count =
      static_cast<std::int64_t>(chain_count_ - count_given_starts(starts_, chain_count_));
  search_effort_.restart_count += dispersed_count;
  search_effort_.prior_restart_count += dispersed_count;
  ++start_round_count_;
}

void ChainWarmUp::step() {
  const RandomKey key = key_[iteration_count_++];
  phase_ == Phase::exploration ? step_exploration(key) : step_adaptation(key);
}

void ChainWarmUp::step_exploration(const RandomKey& key) {
  ChainExploration& exploration = exploration_.value();
  const std::int64_t initial_evaluation_count = target_.context.count_pending_evaluations();
  exploration.step(target_, starts_, key);
  // A step counts even if no point was in the prior's support, so that a search budget is always spent.
  if (!starts_.are_exhaustive)
    search_effort_.evaluation_count +=
        std::max<std::int64_t>(target_.context.count_pending_evaluations() - initial_evaluation_count, 1);
  if (exploration.is_finished()) {
    const ChainPopulation found = regroup_chains(exploration.get_window(), exploration.get_clusters(),
                                                 exploration.get_chains(), {{exploration.get_shared_mode()}});
    // The next window merges the modes that were already known.
    const ChainView chains = found.chains.get_view();
    for (double& mode_index : std::span(chains.get_walkers().get_mode_indices(), chains.get_chain_count()))
      mode_index += static_cast<double>(population_.mixture.modes.size());
    population_.chains.append_columns(chains);
    population_.chains.reset_indices();
    population_.mixture.modes.append_range(found.mixture.modes);
    assign_mode_weights(approximate_mode_weights(population_), population_.mixture);
    starts_ = {};
  } else if (!exploration.has_failed() || population_.mixture.modes.empty()) {
    return;
  }
  exploration_.reset();
  begin_adaptation();
}

void ChainWarmUp::begin_adaptation() {
  phase_ = Phase::adaptation;
  window_count_ = stable_window_count_ = metric_age_ = 0;
}

void ChainWarmUp::step_adaptation(const RandomKey& key) {
  const ChainView chains = population_.chains.get_view();
  // Until the step size suits a new metric, refinement would only repeat most trajectories.
  constexpr std::int64_t kUnrefinedIterationCount = 2;
  const TransitionOptions options{.max_step_count = max_step_count_,
                                  .time_factor = get_time_factor(iteration_count_),
                                  .stability = metric_age_ < kUnrefinedIterationCount
                                                   ? TransitionOptions::Stability::reject
                                                   : TransitionOptions::Stability::refine_step_size,
                                  .responsibility_exponent = 0};
  for_each_replicated_chain_tile(target_.context, chains, [&](ChainView tile) {
    run_hmc_transition([&](std::size_t) -> const Target& { return target_; }, population_.mixture, options,
                       key, tile);
  });
  adapt_mode_step_sizes(chains, target_rejection_rate_, 1 / std::sqrt(static_cast<double>(++metric_age_)),
                        population_.mixture);
  if (phase_ == Phase::step_size_tuning) {
    if (metric_age_ == kStepSizeTuningLength) end_tuning();
    return;
  }
  window_.add_draws(chains, options.time_factor);
  const std::size_t nominal_length =
      std::min(kFirstWindowLength + kWindowLengthIncrement * window_count_, kMaxWindowLength)
      << resume_count_;
  if (window_.get_length() >= limit_window_length(nominal_length, chains)) end_window();
}

// Adaptation ends when the modes, the log density and the step size have stopped changing.
void ChainWarmUp::end_window() {
  constexpr double kMaxStepSizeGrowth = 1.3;
  const std::size_t previous_mode_count = population_.mixture.modes.size();
  const ChainMode& main_mode = population_.mixture.modes.front();
  const double step_size_growth =
      main_mode.step_size / std::exchange(previous_step_size_, main_mode.step_size);
  std::vector<double> gains;
  gains.reserve(window_.get_chain_count());
  for (std::size_t c = 0; c < window_.get_chain_count(); ++c)
    gains.push_back(window_.compute_log_density_gain(c));
  const bool is_stationary = std::abs(find_upper_median(gains)) <
                             0.5 + 0.3 * std::sqrt(static_cast<double>(window_.get_dimension()) / 2);

  population_ = regroup_chains(
      window_, select_significant_clusters(window_, cluster_chains(window_), main_mode.metric.get_scales()),
      population_.chains.get_view(), population_.mixture);
  assign_mode_weights(approximate_mode_weights(population_), population_.mixture);
  window_ = {};
  metric_age_ = 0;
  stable_window_count_ =
      population_.mixture.modes.size() == previous_mode_count ? stable_window_count_ + 1 : 0;
  const bool is_adapted = ++window_count_ >= kMinAdaptationWindowCount && stable_window_count_ > 0 &&
                          is_stationary && step_size_growth < kMaxStepSizeGrowth;
  if (is_adapted || window_count_ == kMaxAdaptationWindowCount) phase_ = Phase::step_size_tuning;
}

void ChainWarmUp::end_tuning() {
  const std::vector<double> weights = approximate_mode_weights(population_);
  assign_mode_weights(weights, population_.mixture);
  phase_ = Phase::finished;
  if (has_unspent_search_budget()) return add_starts();
  for (std::size_t k = 0; k < weights.size(); ++k) {
    if (weights[k] >= kMinSearchedModeWeight && population_.count_mode_starts(k) < kMinModeStartCount &&
        can_add_starts())
      return add_starts();
  }
}

ChainPopulation ChainWarmUp::regroup_chains(const DrawWindow& window, std::vector<ChainCluster> clusters,
                                            ChainView chains, const ModeMixture& previous) {
  // If most of the retained clusters merged, the omitted ones were parts of the same modes.
  has_omitted_modes_ =
      clusters.size() > kMaxModeCount || (has_omitted_modes_ && 2 * clusters.size() > kMaxModeCount);
  clusters.resize(std::min(clusters.size(), kMaxModeCount));
  // The largest cluster comes first, so that its chains are the ones kept if another merges with it.
  std::ranges::stable_sort(clusters, std::greater(), &ChainCluster::size);
  ChainPopulation population;
  for (const ChainCluster& members : clusters) {
    ChainMode& mode =
        population.mixture.modes.emplace_back(previous.modes[chains.get_mode_index(members.front())]);
    const bool is_adapting = phase_ == Phase::adaptation;
    // The shared metric of exploration already fits a single mode.
    if (is_adapting || clusters.size() > 1) {
      mode.metric =
          fit_metric(window.center_draws(members, DrawWindow::Centering::pooled), mode.metric.get_scales(),
                     is_adapting ? kEquilibriumVarianceInflation : kTransientVarianceInflation);
    }
    mode.mean = estimate_mode_mean(window, members, mode.metric);
    if (is_adapting && max_step_count_ > 1) {
      const double min_time = std::min(1.0, mode.integration_time);
      mode.integration_time = std::clamp(mode.integration_time * compute_time_correction(window, members),
                                         min_time, std::max(min_time, max_step_count_ * mode.step_size));
    }
    double start_count = 0;
    for (const std::size_t c : members) start_count += chains.get_start_counts()[c];
    append_mode_chains(
        chains, members,
        clusters.size() == 1 ? chain_count_ : std::clamp(members.size(), kMinChainsPerMode, chain_count_),
        start_count, population);
  }
  return population;
}

void ChainWarmUp::resume_adaptation(ChainView chains, bool reduces_step_size) {
  constexpr double kRejectionRateReduction = 0.3;
  ChainPopulation resumed;
  for (std::size_t k = 0; k < population_.mixture.modes.size(); ++k) {
    resumed.mixture.modes.push_back(population_.mixture.modes[k]);
    // A mode that the sampled chains have left continues from its warm-up chains.
    const ChainView source = find_mode_columns(chains, k).empty() ? population_.chains.get_view() : chains;
    const ChainCluster members = find_mode_columns(source, k);
    append_mode_chains(source, members, std::clamp(members.size(), kMinChainsPerMode, chain_count_),
                       population_.count_mode_starts(k), resumed);
  }
  population_ = std::move(resumed);
  if (reduces_step_size) target_rejection_rate_ *= kRejectionRateReduction;
  ++resume_count_;
  begin_adaptation();
}

ChainPopulation ChainWarmUp::get_population() const {
  if (!population_.mixture.modes.empty()) return population_;
  ChainPopulation population{{}, {{exploration_.value().get_shared_mode()}}};
  population.chains.assign_columns(exploration_->get_chains());
  return population;
}

std::string ChainWarmUp::get_phase_name() const {
  return phase_ == Phase::exploration ? "exploration" : "adaptation";
}

std::string ChainWarmUp::format_progress_detail() const {
  return phase_ == Phase::exploration
             ? format_text("iteration {}, {} starts", iteration_count_, search_effort_.restart_count)
             : format_text("iteration {}, mode count {}", iteration_count_, population_.mixture.modes.size());
}

void ChainWarmUp::serialize(Archive& archive) {
  archive("starts", starts_);
  archive("phase", phase_);
  archive("exploration", exploration_);
  archive("population", population_);
  archive("window", window_);
  archive("iteration_count", iteration_count_);
  archive("search_effort", search_effort_);
  archive("start_round_count", start_round_count_);
  archive("resume_count", resume_count_);
  archive("window_count", window_count_);
  archive("stable_window_count", stable_window_count_);
  archive("metric_age", metric_age_);
  archive("target_rejection_rate", target_rejection_rate_);
  archive("previous_step_size", previous_step_size_);
  archive("has_omitted_modes", has_omitted_modes_);
}

}  // namespace jaunt
