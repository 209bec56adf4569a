#include "sampler/state/ensemble.hpp"

#include "target/batch_scheduler.hpp"

namespace jaunt {

EnsemblePartition::EnsemblePartition(std::size_t walker_count, const Communicator& communicator)
    : group_size(walker_count < 4096     ? 1
                 : walker_count < 131072 ? kLanes
                 : walker_count < 524288 ? 4 * kLanes
                                         : 16 * kLanes),
      halves{Partition((walker_count + 1) / 2, communicator, group_size),
             Partition(walker_count / 2, communicator, group_size)} {}

Ensemble::Ensemble(const EvaluationContext& context, std::size_t walker_count)
    : context_(&context), partition_(walker_count, context.communicator) {
  for (const int h : {0, 1})
    WalkerView::allocate_view(halves_[h], context.get_space(), partition_.halves[h].get_local_count());
}

void Ensemble::for_each_tile(int half_index, const std::function<void(const Tile&)>& callback) {
  const std::size_t local_count = halves_[half_index].get_column_count();
  // The global count of transient walkers is not known here.
  const std::size_t global_count = partition_.get_walker_count() > 0
                                       ? partition_.halves[half_index].get_total_count()
                                       : local_count * context_->communicator.get_rank_count();
  context_->get_scheduler().for_each_tile(
      local_count, global_count, partition_.group_size, [&](std::size_t offset, std::size_t walker_count) {
        callback({get_half(half_index).slice_columns(offset, walker_count), half_index, offset,
                  transient_first_index_ + partition_.get_first_index(half_index) + offset});
      });
}

void Ensemble::for_each_tile(const std::function<void(const Tile&)>& callback) {
  for (const int h : {0, 1}) for_each_tile(h, callback);
}

void Ensemble::initialize_walkers(WalkerView points,
                                  const std::function<std::size_t(std::size_t)>& select_column) {
  for_each_tile([&](const Tile& tile) {
    const std::size_t walker_count = tile.walkers.get_point_count();
    for (std::size_t i = 0; i < walker_count; ++i)
      copy_column(points.matrix, select_column(tile.first_index + i), tile.walkers.matrix, i);
    std::fill_n(tile.walkers.get_consecutive_rejections(), walker_count, 0.0);
    std::fill_n(tile.walkers.get_may_be_duplicate_flags(), walker_count, 1.0);
  });
}

void Ensemble::allocate_transient_walkers(std::size_t first_index, std::size_t walker_count) {
  transient_first_index_ = first_index;
  WalkerView::allocate_view(halves_[0], context_->get_space(), walker_count);
}

std::vector<std::int64_t> Ensemble::count_walkers_by_mode(int half_index, std::size_t mode_count) {
  std::vector<std::int64_t> counts(mode_count);
  if (mode_count == 1) return {static_cast<std::int64_t>(partition_.halves[half_index].get_total_count())};
  for (const double mode_index :
       std::span(get_half(half_index).get_mode_indices(), get_half(half_index).get_point_count())) {
    ++counts[static_cast<std::size_t>(mode_index)];
  }
  context_->communicator.all_reduce_sum(counts);
  return counts;
}

double Ensemble::compute_fraction_above(double* (WalkerView::*get_row)() const, double threshold) {
  std::int64_t walker_count = 0;
  for (const int h : {0, 1}) {
    for (const double value : std::span((get_half(h).*get_row)(), get_half(h).get_point_count()))
      walker_count += value > threshold ? 1 : 0;
  }
  return static_cast<double>(context_->communicator.all_reduce_sum(walker_count)) /
         static_cast<double>(partition_.get_walker_count());
}

void Ensemble::serialize(Archive& archive) {
  for (const int h : {0, 1}) {
    archive.serialize_distributed("half" + std::to_string(h), halves_[h].get_view(),
                                  partition_.halves[h].get_first_index(),
                                  partition_.halves[h].get_total_count());
  }
}

}  // namespace jaunt
