#include "sampler/gradient/chain_sampling_phase.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/format.hpp"
#include "core/numbers.hpp"
#include "sampler/gradient/hmc_transition.hpp"
#include "sampler/gradient/mode_jumps.hpp"

namespace jaunt {
namespace {

// Burn-in separates the copies of a warm-up chain, and lets jumps correct the approximate mode weights.
constexpr std::int64_t kMinBurnInSweepCount = 12, kMaxBurnInSweepCount = 64, kBurnInJumpsPerChain = 4;
// The share of the evaluations that annealed paths may take, unless the modes need them to mix. The second
// applies under proper priors, until the evidence has a usable estimate.
constexpr double kEvidenceEvaluationShare = 0.1, kMissingEvidenceEvaluationShare = 0.5;
// Affine jumps fail if they are this much rarer than those of independent draws. Teleports then need this
// overlap of their paths, which is about their acceptance rate.
constexpr double kMinRelativeJumpRate = 0.05, kMinTeleportOverlap = 0.1;

std::int64_t count_set_flags(const double* flags, std::size_t flag_count) {
  return std::count(flags, flags + flag_count, 1.0);
}

}  // namespace

AdaptationResult make_adaptation_result(const Target& target, ChainView chains) {
  const ParameterSpace& space = target.context.get_space();
  const std::size_t chain_count = chains.get_chain_count();
  AdaptationResult result;
  result.parameterization = target.parameterization;
  result.initial_points = ReplicatedPoints(space, chain_count);
  result.ess = static_cast<double>(chain_count);
  const WalkerView walkers = chains.get_walkers();
  copy_rows(walkers.matrix, result.initial_points.get_view().matrix);
  const auto add_offset = [&](const double* row) {
    result.centering_offsets.means.push_back(find_upper_median({row, row + chain_count}));
  };
  for (const int element : space.get_free_elements()) add_offset(walkers.get_x()[element]);
  add_offset(walkers.get_log_density());
  return result;
}

ChainSamplingPhase::ChainSamplingPhase(const Target& target, const ChainPopulation& population,
                                       const Options& options, const RandomKey& key)
    : target_(target),
      options_(options),
      key_(key),
      mixture_(population.mixture),
      adaptation_result_(make_adaptation_result(target, population.chains.get_view())),
      ensemble_(target.context, options.chain_count),
      recorder_(target.context, ensemble_, adaptation_result_, mixture_.modes.size(),
                options.stored_draw_count, false),
      mode_moments_(ensemble_.get_partition(), mixture_) {
  initialize_chains(population);
  copy_chains_to_ensemble();
}

ChainView ChainSamplingPhase::get_half(int half_index) const {
  const auto& halves = ensemble_.get_partition().halves;
  return chains_.get_view().slice_columns(half_index * halves[0].get_local_count(),
                                          halves[half_index].get_local_count());
}

// Each mode receives chains in proportion to its weight, and at least one if there are enough. A chain that
// can never leave its mode then shows in the convergence checks.
void ChainSamplingPhase::initialize_chains(const ChainPopulation& population) {
  const ChainView source = population.chains.get_view();
  const std::size_t mode_count = mixture_.modes.size();
  const std::size_t reserved_count = options_.chain_count >= 2 * mode_count ? 1 : 0;
  std::vector<std::size_t> source_columns;
  double cumulative_weight = 0;
  for (std::size_t k = 0; k < mode_count; ++k) {
    cumulative_weight += mixture_.modes[k].weight;
    const std::size_t end_index =
        (k + 1) * reserved_count +
        std::llround(cumulative_weight *
                     static_cast<double>(options_.chain_count - mode_count * reserved_count));
    const std::vector<std::size_t> members = find_mode_columns(source, k);
    for (std::size_t i = 0, count = end_index - source_columns.size(); i < count; ++i)
      source_columns.push_back(members[i * members.size() / count]);
  }
  const EnsemblePartition& partition = ensemble_.get_partition();
  std::vector<std::size_t> local_columns;
  for (const int h : {0, 1})
    local_columns.append_range(
        std::span(source_columns)
            .subspan(partition.get_first_index(h), partition.halves[h].get_local_count()));
  chains_.assign_columns(source, local_columns);
  for (const int h : {0, 1}) {
    const ChainView half = get_half(h);
    std::iota(half.get_indices(), half.get_indices() + half.get_chain_count(),
              static_cast<double>(partition.get_first_index(h)));
    std::fill_n(half.get_walkers().get_consecutive_rejections(), half.get_chain_count(), 0.0);
  }
}

void ChainSamplingPhase::copy_chains_to_ensemble() {
  for (const int h : {0, 1}) {
    const WalkerView walkers = ensemble_.get_half(h);
    copy_rows(get_half(h).get_walkers().matrix, walkers.matrix);
    std::fill_n(walkers.get_may_be_duplicate_flags(), walkers.get_point_count(), 1.0);
  }
}

bool ChainSamplingPhase::is_burn_in_complete() const {
  const bool has_copies = options_.chain_count > adaptation_result_.initial_points.get_point_count();
  if (mixture_.modes.size() == 1) return !has_copies || sweep_index_ >= kMinBurnInSweepCount;
  return sweep_index_ >= kMaxBurnInSweepCount ||
         (sweep_index_ >= kMinBurnInSweepCount &&
          jump_count_ >= kBurnInJumpsPerChain * static_cast<std::int64_t>(options_.chain_count));
}

bool ChainSamplingPhase::are_affine_jumps_failing() const {
  return static_cast<double>(affine_jump_count_) < kMinRelativeJumpRate * independent_jump_count_;
}

double ChainSamplingPhase::compute_sweep_cost() const {
  return std::max(
      static_cast<double>(evaluation_count_) / static_cast<double>(std::max<std::int64_t>(sweep_index_, 1)),
      static_cast<double>(options_.chain_count));
}

void ChainSamplingPhase::run_sweep() {
  const EvaluationContext& context = target_.context;
  const ChainView chains = chains_.get_view();
  const std::size_t local_count = chains.get_chain_count();
  const bool is_recording = is_burn_in_complete(), has_modes = mixture_.modes.size() > 1;
  if (is_recording && get_sweep_count() == 0) bridge_estimator_.discard_paths();
  const RandomKey key = key_[sweep_index_];
  const TransitionOptions transition_options{.max_step_count = options_.max_step_count,
                                             .time_factor = get_time_factor(sweep_index_++)};
  const std::int64_t initial_evaluation_count = context.count_pending_evaluations();
  for_each_chain_tile(context, chains, [&](ChainView tile) {
    run_hmc_transition([&](std::size_t) -> const Target& { return target_; }, mixture_, transition_options,
                       key["trajectory"], tile);
    if (!has_modes) return;
    resample_mode_indices(mixture_, key["mode"], tile);
    run_affine_jumps(target_, mixture_, key["jump"], tile);
  });

  const double* rejection_counts = chains.get_walkers().get_consecutive_rejections();
  std::vector<std::int64_t> counts{std::count(rejection_counts, rejection_counts + local_count, 0.0),
                                   count_set_flags(chains.get_divergence_flags(), local_count),
                                   count_set_flags(chains.get_jump_flags(), local_count)};
  for (std::size_t k = 0; k < mixture_.modes.size(); ++k)
    counts.push_back(std::ssize(find_mode_columns(chains, k)));
  context.communicator.all_reduce_sum(counts);
  accepted_count_ += is_recording ? counts[0] : 0;
  divergence_count_ += is_recording ? counts[1] : 0;
  affine_jump_count_ += counts[2];
  for (const std::int64_t member_count : std::span(counts).last(mixture_.modes.size()))
    independent_jump_count_ +=
        static_cast<double>(member_count) *
        (1 - static_cast<double>(member_count) / static_cast<double>(options_.chain_count));

  const double evidence_share =
      context.get_space().has_flat_prior() || bridge_estimator_.has_usable_estimate()
          ? kEvidenceEvaluationShare
          : kMissingEvidenceEvaluationShare;
  const bool is_evidence_due = is_recording && bridge_estimator_.needs_more_paths() &&
                               static_cast<double>(teleport_evaluation_count_) <=
                                   evidence_share * static_cast<double>(evaluation_count_);
  if (is_evidence_due || are_affine_jumps_failing()) run_teleports(key["teleport"]);
  if (has_modes)
    jump_count_ += context.communicator.all_reduce_sum(count_set_flags(chains.get_jump_flags(), local_count));
  evaluation_count_ += context.count_pending_evaluations() - initial_evaluation_count;

  copy_chains_to_ensemble();
  if (!is_recording) return;
  recorder_.get_estimator().begin_chain_sweep();
  recorder_.record_sweep();
  mode_moments_.record_sweep(ensemble_);
}

void ChainSamplingPhase::run_teleports(const RandomKey& key) {
  const EvaluationContext& context = target_.context;
  const std::int64_t initial_evaluation_count = context.count_pending_evaluations();
  const EnsemblePartition& partition = ensemble_.get_partition();
  std::array local_weights{std::vector<PathWeights>(get_half(0).get_chain_count()),
                           std::vector<PathWeights>(get_half(1).get_chain_count())};
  for_each_chain_tile(context, chains_.get_view(), [&](ChainView tile) {
    const std::vector<PathWeights> weights =
        run_annealed_teleports(target_, mixture_, bridge_estimator_.get_level_count(), key, tile);
    for (std::size_t i = 0; i < weights.size(); ++i) {
      const auto index = static_cast<std::size_t>(tile.get_indices()[i]);
      const int h = index < partition.halves[0].get_total_count() ? 0 : 1;
      local_weights[h][index - partition.get_first_index(h)] = weights[i];
    }
  });
  teleport_evaluation_count_ += context.count_pending_evaluations() - initial_evaluation_count;
  if (!bridge_estimator_.needs_more_paths()) return;
  std::vector<PathWeights> weights = context.communicator.all_gather(local_weights[0]);
  weights.append_range(context.communicator.all_gather(local_weights[1]));
  bridge_estimator_.add_round(weights, are_affine_jumps_failing() ? kMinTeleportOverlap : 0);
}

Chains ChainSamplingPhase::gather_chains(std::size_t max_chain_count) const {
  const std::size_t stride = (options_.chain_count + max_chain_count - 1) / max_chain_count;
  Chains gathered;
  for (const int h : {0, 1}) {
    std::vector<std::size_t> columns;
    for (std::size_t i = 0; i < get_half(h).get_chain_count(); ++i) {
      if (static_cast<std::size_t>(get_half(h).get_indices()[i]) % stride == 0) columns.push_back(i);
    }
    Chains selected;
    gathered.append_columns(
        all_gather_chains(target_.context, selected.assign_columns(get_half(h), columns)).get_view());
  }
  return gathered;
}

void ChainSamplingPhase::fill_result(Result& result) {
  Points mode_centers;
  for (const ChainMode& mode : mixture_.modes) mode_centers.push_back(mode.mean);
  recorder_.fill_result(mode_centers, false, result);
  Summary& summary = result.summary;
  // Exploration also keeps local maxima, which turn out to have no mass.
  std::erase_if(summary.modes, [](const Mode& mode) { return mode.weight == 0; });
  for (std::vector<double>& fractions : result.history.mode_fractions) fractions.resize(summary.modes.size());
  if (get_sweep_count() == 0) return;

  summary.acceptance = static_cast<double>(accepted_count_) / static_cast<double>(get_sweep_count()) /
                       static_cast<double>(options_.chain_count);
  summary.divergence_count = divergence_count_;
  if (const auto log_evidence = bridge_estimator_.compute_log_evidence()) {
    set_log_evidence(target_.context.get_space(), *log_evidence, summary);
  } else {
    summary.notes.emplace_back(
        "log Z is not reported: too few annealed paths overlap to determine its error. A higher `ess`, and "
        "at least 16 walkers, give more paths.");
  }
}

void ChainSamplingPhase::serialize(Archive& archive) {
  for (const int h : {0, 1}) {
    const Partition& half = ensemble_.get_partition().halves[h];
    archive.serialize_distributed(format_text("half{}", h), get_half(h).matrix, half.get_first_index(),
                                  half.get_total_count());
  }
  if (archive.is_loading()) copy_chains_to_ensemble();
  archive("recorder", recorder_);
  archive("mode_moments", mode_moments_);
  archive("bridge_estimator", bridge_estimator_);
  archive("sweep_index", sweep_index_);
  archive("accepted_count", accepted_count_);
  archive("divergence_count", divergence_count_);
  archive("jump_count", jump_count_);
  archive("affine_jump_count", affine_jump_count_);
  archive("independent_jump_count", independent_jump_count_);
  archive("evaluation_count", evaluation_count_);
  archive("teleport_evaluation_count", teleport_evaluation_count_);
}

}  // namespace jaunt
