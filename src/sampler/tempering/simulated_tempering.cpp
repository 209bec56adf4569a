#include "sampler/tempering/simulated_tempering.hpp"

#include <cmath>
#include <mdspan>
#include <ranges>

#include "core/label_partition.hpp"
#include "core/numbers.hpp"
#include "core/simd.hpp"
#include "parallel/reproducible_sum.hpp"
#include "sampler/tempering/stream_labels.hpp"

namespace jaunt {
namespace {

// Proposes a transition from `source_level` to `destination_level` for half 0 of `ensemble`. Walkers that
// accept have consecutive_rejections = 0 on return.
std::int64_t attempt_level_transition(const TemperatureLevel& source_level, Ensemble& ensemble,
                                      const TemperatureLevel& destination_level, double log_normalizer_ratio,
                                      const RandomKey& key) {
  std::atomic<std::int64_t> accepted_count = 0;
  ensemble.for_each_tile(0, [&](const Tile& tile) {
    thread_local PaddedMatrix<double> scratch;
    thread_local std::vector<double> log_corrections;
    const WalkerView proposals = WalkerView::allocate_view(
        scratch, destination_level.target->context.get_space(), tile.walkers.get_point_count());
    log_corrections.assign(proposals.get_point_count(), -log_normalizer_ratio);
    destination_level.propose_transition(source_level, tile.walkers, proposals, log_corrections.data());
    accepted_count += accept_or_reject(tile, proposals, log_corrections.data(), key);
  });
  return accepted_count;
}

// The excursions of one half's walkers, from level 0 until their return.
class ExcursionBatch {
 public:
  ExcursionBatch(TemperatureLevels& levels, int half_index, LadderCounters& counters)
      : levels_(levels),
        context_(levels[0].target->context),
        half_index_(half_index),
        target_level_walkers_(levels[0].ensemble.get_half(half_index)),
        departing_ensemble_(context_, 0),
        counters_(counters),
        columns_by_level_(levels.size()),
        reached_last_level_(target_level_walkers_.get_point_count()) {
    copy_rows(target_level_walkers_.matrix, WalkerView::allocate_view(positions_, context_.get_space(),
                                                                      target_level_walkers_.get_point_count())
                                                .matrix);
    columns_by_level_[0].assign_range(std::views::iota(0UZ, target_level_walkers_.get_point_count()));
  }

  // Even steps pair levels (0, 1), (2, 3), ..., and odd steps pair (1, 2), (3, 4), ..., so a walker keeps its
  // direction while its transitions are accepted. Returns whether any excursion was active on any rank.
  bool advance_walkers(std::size_t step_index, std::span<const double> log_normalizer_ratios,
                       const LevelMoveCallback& move_walkers, const RandomKey& key) {
    const std::size_t level_count = levels_.size();
    std::vector<std::size_t> walker_counts(level_count);
    for (std::size_t k = 0; k < level_count; ++k) walker_counts[k] = columns_by_level_[k].size();
    walker_counts = context_.communicator.all_gather(walker_counts);
    const std::mdspan counts_by_rank(walker_counts.data(), context_.communicator.get_rank_count(),
                                     level_count);
    std::vector<std::vector<std::size_t>> next_columns_by_level(level_count);
    for (std::size_t k = 0; k < level_count; ++k) {
      std::size_t first_index = 0, total_count = 0;
      for (int rank = 0; rank < context_.communicator.get_rank_count(); ++rank) {
        if (rank == context_.communicator.get_rank()) first_index = total_count;
        total_count += counts_by_rank[rank, k];
      }
      if (total_count == 0) continue;
      const std::vector<std::size_t>& columns = columns_by_level_[k];
      Ensemble& ensemble = k == 0 ? departing_ensemble_ : levels_[k].ensemble;
      ensemble.allocate_transient_walkers(first_index, columns.size());
      const WalkerView walkers = ensemble.get_half(0);
      for (std::size_t i = 0; i < columns.size(); ++i)
        copy_column(positions_.get_view(), columns[i], walkers.matrix, i);
      if (k > 0) move_walkers(k, half_index_, columns, key[k][kExcursionMoveStream]);

      const std::size_t destination_index = k % 2 == step_index % 2 ? k + 1 : k - 1;
      if (destination_index < level_count) {
        const double log_normalizer_ratio =
            destination_index > k ? log_normalizer_ratios[k] : -log_normalizer_ratios[destination_index];
        counters_.record_transitions(
            k, destination_index, columns.size(),
            attempt_level_transition(levels_[k], ensemble, levels_[destination_index], log_normalizer_ratio,
                                     key[k][kLevelTransitionStream]));
      }
      scatter_columns(walkers.matrix, columns, positions_.get_view());
      for (std::size_t i = 0; i < columns.size(); ++i)
        record_arrival(columns[i],
                       destination_index < level_count && walkers.get_consecutive_rejections()[i] == 0
                           ? destination_index
                           : k,
                       next_columns_by_level);
    }
    // Sort by column, so that a walker's index on its level does not depend on the rank count.
    for (auto& columns : next_columns_by_level) std::ranges::sort(columns);
    columns_by_level_ = std::move(next_columns_by_level);
    return std::ranges::any_of(walker_counts, [](std::size_t walker_count) { return walker_count > 0; });
  }

  std::size_t count_active_walkers() const {
    std::size_t walker_count = 0;
    for (const auto& columns : columns_by_level_) walker_count += columns.size();
    return walker_count;
  }

 private:
  void record_arrival(std::size_t column, std::size_t level_index,
                      std::vector<std::vector<std::size_t>>& next_columns_by_level) {
    if (level_index + 1 == levels_.size()) reached_last_level_[column] = true;
    if (level_index > 0) return next_columns_by_level[level_index].push_back(column);
    copy_column(positions_.get_view(), column, target_level_walkers_.matrix, column);
    if (reached_last_level_[column]) counters_.increment_counter(LadderCounters::kRoundTrips, 1);
  }

  TemperatureLevels& levels_;
  const EvaluationContext& context_;
  int half_index_;
  WalkerView target_level_walkers_;
  Ensemble departing_ensemble_;
  LadderCounters& counters_;
  PaddedMatrix<double> positions_;
  std::vector<std::vector<std::size_t>> columns_by_level_;
  std::vector<bool> reached_last_level_;
};

// Returns the log of the sum, over the walkers of `source_level`, of sqrt(destination density / source
// density).
double compute_log_bridge_sum(TemperatureLevel& source_level, const TemperatureLevel& destination_level) {
  const EvaluationContext& context = destination_level.target->context;
  const std::size_t first_half_count = source_level.ensemble.get_half(0).get_point_count();
  std::vector<double> terms(first_half_count + source_level.ensemble.get_half(1).get_point_count());
  source_level.ensemble.for_each_tile([&](const Tile& tile) {
    const ReplicatedPoints proposals(context.get_space(), tile.walkers.get_point_count());
    double* term = &terms[tile.half_index * first_half_count + tile.offset];
    destination_level.propose_transition(source_level, tile.walkers, proposals.get_view(), term);
    for (std::size_t i = 0; i < proposals.get_point_count(); ++i)
      term[i] = (term[i] + proposals.get_view().get_log_density()[i] - tile.walkers.get_log_density()[i]) / 2;
  });
  const double max_log_term =
      context.communicator.all_reduce_max(terms.empty() ? -kInfinity : std::ranges::max(terms));
  for (double& term : terms) term -= max_log_term;
  apply_exp(terms);
  return max_log_term + std::log(sum_reproducibly(context.communicator, terms));
}

}  // namespace

void run_excursions(TemperatureLevels& levels, std::span<const double> log_normalizer_ratios,
                    const LevelMoveCallback& move_walkers, const RandomKey& key, LadderCounters& counters) {
  // A walker that has not returned after max_step_count steps keeps its initial position. A path and its
  // reverse have equal length, so with reversible moves this is an exact rejection.
  const std::size_t max_step_count = 2000 + 200 * levels.size() * levels.size();
  for (const int half_index : {0, 1}) {
    ExcursionBatch excursions(levels, half_index, counters);
    for (std::size_t step_index = 0; step_index < max_step_count; ++step_index) {
      if (!excursions.advance_walkers(step_index, log_normalizer_ratios, move_walkers,
                                      key[half_index][step_index]))
        break;
    }
    counters.increment_counter(LadderCounters::kAbortedExcursions, excursions.count_active_walkers());
  }
}

std::vector<double> estimate_log_normalizer_ratios(TemperatureLevels& levels) {
  std::vector<double> log_normalizer_ratios;
  for (std::size_t k = 0; k + 1 < levels.size(); ++k) {
    const double log_forward_sum = compute_log_bridge_sum(levels[k], levels[k + 1]);
    const double log_normalizer_ratio = log_forward_sum - compute_log_bridge_sum(levels[k + 1], levels[k]);
    log_normalizer_ratios.push_back(std::isfinite(log_normalizer_ratio) ? log_normalizer_ratio : 0);
  }
  return log_normalizer_ratios;
}

void SimulatedTempering::run_sweep(TemperatureLadder& ladder, const Sweep& sweep, LadderCounters& counters,
                                   SteppingStoneEstimator* evidence_estimator) const {
  TemperatureLevels& levels = ladder.get_levels();
  const auto move_walkers = [&](std::size_t level_index, int half_index, std::span<const std::size_t> columns,
                                const RandomKey& key) {
    ladder.sweep_level(level_index, {sweep.index, key}, counters);
    if (evidence_estimator != nullptr)
      evidence_estimator->add_samples(level_index, half_index, levels[level_index].ensemble.get_half(0),
                                      columns);
  };
  run_excursions(levels, log_normalizer_ratios_, move_walkers, sweep.key, counters);
}

void SimulatedTempering::adapt_level_weights(const LadderCounters& counters) {
  const auto estimate_acceptance_rate = [&](std::size_t source_index, std::size_t destination_index) {
    return (counters.get_accepted_count(source_index, destination_index) + 1) /
           (counters.get_attempt_count(source_index, destination_index) + 2);
  };
  for (std::size_t k = 0; k < log_normalizer_ratios_.size(); ++k)
    log_normalizer_ratios_[k] +=
        std::log(estimate_acceptance_rate(k, k + 1) / estimate_acceptance_rate(k + 1, k));
}

}  // namespace jaunt
