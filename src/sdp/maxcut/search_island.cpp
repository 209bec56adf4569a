#include "sdp/maxcut/search_island.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "core/numbers.hpp"
#include "sdp/linalg/row_order_record.hpp"
#include "sdp/maxcut/cut_crossover.hpp"

namespace jaunt {
namespace {

// Temperatures are in units of the mean row norm.
constexpr double kColdestTemperature = 0.1, kHottestTemperature = 0.25, kFinalTemperature = 0.09;
constexpr double kHubHeatingFraction = 0.6;  // The part of an annealing over which the heating fades.
constexpr int kResamplingCount = 16;
constexpr std::size_t kLanesPerReplacedLane = 8;

double compute_ladder_temperature(std::size_t level, std::size_t level_count) {
  return kColdestTemperature * std::pow(kHottestTemperature / kColdestTemperature,
                                        static_cast<double>(level) / static_cast<double>(level_count - 1));
}

// The cooling factor applies in full below kColdLimit, and not at all above kHotLimit.
double adjust_temperature(double temperature, const SearchContext& context) {
  constexpr double kColdLimit = 0.15, kHotLimit = 0.5;
  const double exponent =
      std::log(kHotLimit / std::clamp(temperature, kColdLimit, kHotLimit)) / std::log(kHotLimit / kColdLimit);
  return temperature * std::pow(context.cooling_factor, exponent);
}

/// Returns the masks of this rank's rows, given all of them on the owner.
std::vector<LaneMask> distribute_masks(const SpinSystem& system, std::vector<LaneMask> masks) {
  if (system.distributed_matrix == nullptr) return masks;
  const Communicator& communicator = system.distributed_matrix->get_communicator();
  if (!communicator.is_root()) receive_values(communicator, 0, masks);
  const Partition partition(masks.size(), communicator, system.distributed_matrix->get_tile_size());
  for (int rank = 1; communicator.is_root() && rank < communicator.get_rank_count(); ++rank) {
    const std::size_t first_row = partition.get_first_index(rank);
    send_values(communicator, rank,
                std::span(masks).subspan(first_row, partition.get_first_index(rank + 1) - first_row));
  }
  masks.resize(system.rows.get_row_count());
  return masks;
}

}  // namespace

SearchIsland::SearchIsland(const RandomKey& key, std::size_t index, std::size_t row_count, bool is_owner)
    : key_(key[index]),
      index_(index),
      row_count_(row_count),
      is_owner_(is_owner),
      level_lanes_(kernels::kByteLaneCount),
      best_sides_(is_owner ? row_count : 0) {
  std::ranges::iota(level_lanes_, 0);
}

bool SearchIsland::run_batches(const SearchContext& context, std::int64_t batch_count) {
  if (!replicas_) {
    replicas_ = make_spin_replicas(context.system);
    for (RandomStream random(key_["initial cuts"]); masks_.size() < context.system.rows.get_row_count();)
      masks_.push_back(static_cast<LaneMask>(random.draw_bits()));
    replicas_->set_masks(std::exchange(masks_, {}));
  }
  const std::int32_t first_cycle_index = cycle_index_;
  std::optional<RandomPool> log_uniforms;
  for (; batch_count > 0; --batch_count) {
    const SearchCycle cycle = context.schedule.get_cycle(index_, cycle_index_);
    const RandomKey cycle_key = key_[cycle_index_];
    if (!log_uniforms || batch_index_ == 0) log_uniforms.emplace(cycle_key["thresholds"], fill_log_uniform);
    if (batch_index_ == 0) start_cycle(context, cycle.start);
    RandomStream random(cycle_key, batch_index_);
    if (batch_index_ < cycle.exchange_batch_count) {
      run_exchange_batch(context, *log_uniforms, random);
    } else {
      run_annealing_batch(context, cycle, *log_uniforms, random);
    }
    if (++batch_index_ == cycle.exchange_batch_count) ladder_masks_ = replicas_->get_masks();
    if (batch_index_ == cycle.get_batch_count()) finish_cycle(context, cycle);
  }
  return cycle_index_ != first_cycle_index;
}

// The best cut replaces the coldest replica of the ladder, or all of them before the first exchange.
void SearchIsland::start_cycle(const SearchContext& context, SearchCycle::Start start) {
  if (start == SearchCycle::Start::initial_cuts) return;
  std::vector<LaneMask> masks(best_sides_.size());
  std::ranges::transform(best_sides_, masks.begin(), [](LaneMask side) { return -side; });
  masks = distribute_masks(context.system, std::move(masks));
  if (start == SearchCycle::Start::ladder) {
    const LaneMask coldest_lane = LaneMask{1} << level_lanes_.front();
    for (std::size_t i = 0; i < ladder_masks_.size(); ++i)
      masks[i] = (masks[i] & coldest_lane) | (ladder_masks_[i] & ~coldest_lane);
  }
  replicas_->set_masks(masks);
}

// After every second batch, alternately the even and the odd pairs of adjacent levels may swap their lanes.
void SearchIsland::run_exchange_batch(const SearchContext& context, const RandomPool& log_uniforms,
                                      RandomStream& random) {
  const std::size_t lane_count = context.system.scale.get_lane_count();
  std::vector<double> temperatures(lane_count);
  for (std::size_t level = 0; level < lane_count; ++level)
    temperatures[level_lanes_[level]] =
        adjust_temperature(compute_ladder_temperature(level, lane_count), context);
  replicas_->run_sweeps(kSweepsPerBatch, temperatures, 0, log_uniforms, random);
  if (batch_index_ % 2 == 0) return;
  const std::vector<double> cut_weights = replicas_->compute_cut_weights();
  for (std::size_t level = batch_index_ / 2 % 2; level + 1 < lane_count; level += 2) {
    const std::int32_t cold_lane = level_lanes_[level], hot_lane = level_lanes_[level + 1];
    const double log_ratio = (1 / temperatures[cold_lane] - 1 / temperatures[hot_lane]) *
                             (cut_weights[hot_lane] - cut_weights[cold_lane]);
    if (std::log(random.draw_uniform()) < log_ratio) std::swap(level_lanes_[level], level_lanes_[level + 1]);
  }
}

// The square root of the temperature falls linearly, and the last batch quenches.
void SearchIsland::run_annealing_batch(const SearchContext& context, const SearchCycle& cycle,
                                       const RandomPool& log_uniforms, RandomStream& random) {
  const auto run_sweeps = [&](int sweep_count, double temperature, double hub_heating = 0) {
    replicas_->run_sweeps(
        sweep_count,
        std::vector(context.system.scale.get_lane_count(), adjust_temperature(temperature, context)),
        hub_heating, log_uniforms, random);
  };
  const int index = batch_index_ - cycle.exchange_batch_count;
  if (index + 1 == cycle.annealing_batch_count) {
    run_sweeps(kSweepsPerBatch / 2, kFinalTemperature / 2);
    return run_sweeps(kSweepsPerBatch / 2, 0);
  }
  const double fraction = index / (cycle.annealing_batch_count - 2.0);
  run_sweeps(kSweepsPerBatch,
             square(std::lerp(std::sqrt(cycle.initial_temperature), std::sqrt(kFinalTemperature), fraction)),
             cycle.should_heat_hubs ? std::max(0.0, 1 - fraction / kHubHeatingFraction) : 0);
  if (cycle.should_resample && (index + 1) % std::max(2, cycle.annealing_batch_count / kResamplingCount) == 0)
    resample_lanes();
}

void SearchIsland::resample_lanes() {
  const std::vector<double> cut_weights = replicas_->compute_cut_weights();
  std::vector<std::size_t> lanes(cut_weights.size());
  std::ranges::iota(lanes, 0);
  std::ranges::sort(lanes, {}, [&](std::size_t lane) { return std::pair(-cut_weights[lane], lane); });
  std::vector<LaneMask> masks = replicas_->get_masks();
  for (std::size_t k = 0; k < lanes.size() / kLanesPerReplacedLane; ++k) {
    const std::size_t source = lanes[k], target = lanes[lanes.size() - 1 - k];
    for (LaneMask& mask : masks) mask ^= (((mask >> source) ^ (mask >> target)) & 1) << target;
  }
  replicas_->set_masks(masks);
}

void SearchIsland::finish_cycle(const SearchContext& context, const SearchCycle& cycle) {
  std::vector<LaneMask> masks = replicas_->get_masks();
  if (const DistributedSparseMatrix* a = context.system.distributed_matrix)
    masks = gather_on_root(a->get_communicator(), std::move(masks));
  // Merging a lane costs about one sweep if it started from the best cut, and four if it is independent.
  const auto batch_count = static_cast<std::size_t>(cycle.get_batch_count());
  const std::size_t merged_lane_count =
      std::min(context.system.scale.get_lane_count(), cycle_index_ == 0 ? batch_count / 2 : 2 * batch_count);
  if (is_owner_) merge_cuts(context.whole_matrix, masks, merged_lane_count, best_sides_);
  ++cycle_index_;
  batch_index_ = 0;
}

void SearchIsland::serialize(Archive& archive, const std::string& name_prefix,
                             const DistributedSparseMatrix* distributed_matrix) {
  if (replicas_) masks_ = replicas_->get_masks();
  replicas_.reset();
  std::vector<std::int32_t> counters = level_lanes_;
  counters.insert(counters.end(), {cycle_index_, batch_index_, ladder_masks_.empty() ? 0 : 1});
  const std::size_t counter_count = counters.size();
  serialize_owned_values(archive, name_prefix + "counters", counters, counter_count, is_owner_);
  if (distributed_matrix != nullptr) distributed_matrix->get_communicator().broadcast_values(counters);
  for (auto [name, masks] : {std::pair("replicas", &masks_), std::pair("ladder", &ladder_masks_)}) {
    if (distributed_matrix == nullptr) {
      serialize_owned_values(archive, name_prefix + name, *masks, row_count_, is_owner_);
    } else {
      const std::size_t local_count = distributed_matrix->get_local_row_count();
      masks->resize(local_count);
      archive.serialize_distributed(name_prefix + name,
                                    MatrixView<LaneMask>{masks->data(), 1, local_count, local_count},
                                    distributed_matrix->get_first_row(), row_count_);
    }
  }
  if (counters.empty()) return;
  const auto level_count = std::ssize(level_lanes_);
  std::copy_n(counters.begin(), level_count, level_lanes_.begin());
  cycle_index_ = counters[level_count];
  batch_index_ = counters[level_count + 1];
  if (counters[level_count + 2] == 0) ladder_masks_.clear();
}

}  // namespace jaunt
