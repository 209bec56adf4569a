#include "sdp/maxcut/cut_search.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <string>
#include <utility>

#include "core/profiler.hpp"
#include "parallel/threads.hpp"
#include "sdp/linalg/row_order_record.hpp"
#include "sdp/maxcut/cut_crossover.hpp"
#include "sdp/maxcut/hyperplane_rounding.hpp"

namespace jaunt {
namespace {

// A sweep of a smaller matrix is too short to divide, and a copy of it takes at most 5 MB.
constexpr std::size_t kMaxReplicatedEntryCount = 1 << 18;
// The batch count of a step times the entry count, for a step of about 10 ms per island.
constexpr std::size_t kStepEntryCount = 1 << 21;
constexpr std::int64_t kMaxStepBatchCount = 64;
constexpr std::size_t kMinIslandCount = 2, kMaxIslandCount = 64;
constexpr double kSweepsPerSquaredIslandCount = 4000;
// The ratio of the mean row norm to estimate_excitation_cost() in a spin glass, for which the schedule is
// made.
constexpr double kRowNormsPerExcitationCost = 2.7, kMinCoolingFactor = 1e-4;

// The island count and each island's sweeps both grow as the square root of the total. So one core runs a few
// long chains, and many cores soon have an island each.
std::size_t choose_island_count(std::int64_t search_sweep_count) {
  const auto count = static_cast<std::size_t>(
      std::sqrt(static_cast<double>(search_sweep_count) / kSweepsPerSquaredIslandCount));
  return std::clamp(std::bit_floor(count), kMinIslandCount, kMaxIslandCount);
}

}  // namespace

bool CutSearch::is_distributed() const { return a_.get_global_entry_count() > kMaxReplicatedEntryCount; }

bool CutSearch::is_finished() const {
  return is_rounding_finished() &&
         (a_.get_global_row_count() == 0 || (search_sweep_count_ >= budget_.sweeps.value_or(0) &&
                                             search_seconds_ >= budget_.seconds.value_or(0)));
}

std::int64_t CutSearch::get_search_sweep_count() const {
  return budget_.sweeps > previous_search_sweep_count_ ? std::min(*budget_.sweeps, search_sweep_count_)
                                                       : search_sweep_count_;
}

void CutSearch::initialize_schedule() {
  if (scale_.mean_row_norm > 0 || a_.get_global_row_count() == 0) return;
  scale_ = measure_spin_scale(a_);
  schedule_ = CutSearchSchedule(a_.get_global_entry_count(), scale_.has_byte_spins());
}

void CutSearch::resize_islands(std::size_t island_count) {
  for (std::size_t index = islands_.size(); index < island_count; ++index) {
    islands_.emplace_back(key_, index, a_.get_global_row_count(),
                          get_owner_rank(index) == a_.get_communicator().get_rank());
  }
}

void CutSearch::start_rounding(RowMajorMatrix<float> projections) {
  HyperplaneCuts cuts = round_by_hyperplanes(a_, std::move(projections));
  initialize_schedule();
  resize_islands(1);
  islands_[0].get_best_sides() = gather_on_root(a_.get_communicator(), std::move(cuts.best_sides));
  islands_[0].set_initial_cuts(is_distributed()
                                   ? std::move(cuts.masks)
                                   : gather_on_root(a_.get_communicator(), std::move(cuts.masks)));
  hyperplane_cut_weight_ = cuts.hyperplane_cut_weight;
  cut_weight_ = cuts.best_cut_weight;
  remaining_rounding_batch_count_ = a_.get_global_row_count() > 0 ? schedule_.get_default_batch_count() : 0;
  search_seconds_ = cooling_factor_ = 0;
  search_sweep_count_ = previous_search_sweep_count_ = 0;
}

SearchContext CutSearch::prepare_context() {
  const bool should_replicate = islands_.size() > 1;
  if (a_.get_communicator().get_rank_count() > 1 &&
      (!gathered_matrix_ || (should_replicate && !is_matrix_replicated_))) {
    // Only the root has replicas so far, and its rows do not change.
    gathered_matrix_ = a_.gather_rows(should_replicate);
    is_matrix_replicated_ = should_replicate;
    if (!a_.get_communicator().is_root()) system_.reset();
  }
  const CsrMatrix& whole_matrix = gathered_matrix_ ? *gathered_matrix_ : a_.get_local_matrix();
  if (!system_)
    system_.emplace(scale_, is_distributed() ? a_.get_local_matrix() : whole_matrix,
                    is_distributed() ? &a_ : nullptr);
  if (cooling_factor_ == 0) {
    const double cost = a_.get_communicator().is_root()
                            ? estimate_excitation_cost(whole_matrix, islands_[0].get_best_sides())
                            : 0;
    cooling_factor_ = broadcast_value(
        a_.get_communicator(),
        std::clamp(kRowNormsPerExcitationCost * cost / scale_.mean_row_norm, kMinCoolingFactor, 1.0));
  }
  return {*system_, whole_matrix, schedule_, cooling_factor_};
}

// Returns the batch count of each island.
std::int64_t CutSearch::run_islands(std::int64_t max_batch_count) {
  const Communicator& communicator = a_.get_communicator();
  const SearchContext context = prepare_context();
  const std::int64_t batch_count = std::clamp<std::int64_t>(
      static_cast<std::int64_t>(kStepEntryCount / a_.get_global_entry_count()), 1, max_batch_count);
  std::vector<std::size_t> local_indices;
  for (std::size_t index = 0; index < islands_.size(); ++index) {
    if (is_distributed() || islands_[index].is_owner()) local_indices.push_back(index);
  }
  std::vector<std::int64_t> has_new_cut(islands_.size());
  parallel_for(local_indices.size(), [&](std::size_t i) {
    has_new_cut[local_indices[i]] = islands_[local_indices[i]].run_batches(context, batch_count) ? 1 : 0;
  });
  communicator.all_reduce_sum(has_new_cut);
  if (std::ranges::max(has_new_cut) == 0) return batch_count;

  std::vector<std::uint8_t>& best_sides = islands_[0].get_best_sides();
  for (std::size_t index = 1; index < islands_.size(); ++index) {
    if (has_new_cut[index] == 0) continue;
    std::vector<std::uint8_t> sides = islands_[index].get_best_sides();  // Empty except on the owner.
    const int owner_rank = get_owner_rank(index);
    if (owner_rank > 0 && communicator.get_rank() == owner_rank) send_values(communicator, 0, sides);
    if (!communicator.is_root()) continue;
    if (owner_rank > 0) receive_values(communicator, owner_rank, sides);
    merge_cuts(context.whole_matrix, std::vector<LaneMask>(std::from_range, sides), 1, best_sides);
  }
  cut_weight_ = broadcast_value(
      communicator, communicator.is_root() ? improve_cut_greedily(context.whole_matrix, best_sides) : 0);
  // The two are summed in different orders.
  hyperplane_cut_weight_ = std::min(hyperplane_cut_weight_, cut_weight_);
  return batch_count;
}

void CutSearch::step() {
  if (remaining_rounding_batch_count_ > 0) {
    remaining_rounding_batch_count_ -=
        run_islands(std::min(remaining_rounding_batch_count_, kMaxStepBatchCount));
    return;
  }
  const double start_time = read_clock_seconds();
  if (!is_distributed()) resize_islands(choose_island_count(search_sweep_count_));
  previous_search_sweep_count_ = search_sweep_count_;
  search_sweep_count_ += run_islands(kMaxStepBatchCount) * kSweepsPerBatch * std::ssize(islands_);
  search_seconds_ += a_.get_communicator().all_reduce_max(read_clock_seconds() - start_time);
}

std::vector<std::uint8_t> CutSearch::get_vertex_sides(std::size_t vertex_count) const {
  if (!a_.get_communicator().is_root()) return {};
  std::vector<std::uint8_t> sides(vertex_count);
  for (std::size_t row = 0; row < a_.get_global_row_count(); ++row)
    sides[a_.get_row_vertices()[row]] = islands_[0].get_best_sides()[row];
  return sides;
}

// The entries before "island_count" are those of formats 1 and 2, which store "spins" while they anneal.
void CutSearch::serialize(Archive& archive) {
  const std::size_t row_count = a_.get_global_row_count();
  std::int64_t started_flag = is_started() ? 0 : -1;
  archive("sweeps", started_flag);
  if (archive.is_loading()) reset_progress();
  if (started_flag < 0) return;
  RowMajorMatrix<float> spins;
  a_.serialize_matrix(archive, "spins", spins);
  const bool has_spins = spins.get_column_count() > 0;
  if (has_spins) start_rounding(std::move(spins));
  initialize_schedule();
  resize_islands(1);
  std::size_t best_column_count = 1, island_count = islands_.size();
  archive("best_width", best_column_count);
  serialize_owned_values(archive, "best", islands_[0].get_best_sides(), row_count,
                         a_.get_communicator().is_root());
  archive("hyperplane_cut", hyperplane_cut_weight_);
  archive("cut", cut_weight_);
  archive("field", scale_.mean_row_norm);
  if (!archive.serialize_if_stored("island_count", island_count)) {
    if (!has_spins) islands_[0].skip_cycles(schedule_.get_default_cycle_count());
    return;
  }
  archive("remaining_batches", remaining_rounding_batch_count_);
  archive("cooling_factor", cooling_factor_);
  archive("search_sweeps", search_sweep_count_);
  archive("previous_search_sweeps", previous_search_sweep_count_);
  archive("search_seconds", search_seconds_);
  resize_islands(island_count);
  for (std::size_t index = 0; index < island_count; ++index) {
    const std::string prefix = "island_" + std::to_string(index) + "_";
    islands_[index].serialize(archive, prefix, is_distributed() ? &a_ : nullptr);
    if (index == 0) continue;
    serialize_owned_values(archive, prefix + "best", islands_[index].get_best_sides(), row_count,
                           islands_[index].is_owner());
  }
}

}  // namespace jaunt
