#include "sampler/estimators/thinned_draw_buffer.hpp"

#include <mdspan>

namespace jaunt {

ThinnedDrawBuffer::ThinnedDrawBuffer(const ParameterSpace& space, const EnsemblePartition& partition,
                                     std::size_t capacity)
    : row_count_(space.get_element_count() + 2),
      max_snapshot_count_(capacity / partition.get_walker_count()) {
  for (const int h : {0, 1}) {
    const Partition& half_partition = partition.halves[h];
    total_walker_counts_[h] = std::min(half_partition.get_total_count(), (capacity + 1 - h) / 2);
    first_indices_[h] = std::min(half_partition.get_first_index(), total_walker_counts_[h]);
    local_walker_counts_[h] = std::min(half_partition.get_first_index() + half_partition.get_local_count(),
                                       total_walker_counts_[h]) -
                              first_indices_[h];
  }
}

void ThinnedDrawBuffer::double_stride() {
  snapshot_count_ /= 2;
  stride_ *= 2;
  for (const int h : {0, 1}) {
    const std::size_t snapshot_size = row_count_ * local_walker_counts_[h];
    for (std::size_t s = 0; s < snapshot_count_; ++s) {
      std::copy_n(values_[h].data() + (2 * s + 1) * snapshot_size, snapshot_size,
                  values_[h].data() + s * snapshot_size);
    }
  }
}

void ThinnedDrawBuffer::record_sweep(Ensemble& ensemble) {
  if (max_snapshot_count_ < 2 || ++sweep_count_ % stride_ != 0) return;
  if (snapshot_count_ == max_snapshot_count_) double_stride();
  if (sweep_count_ % stride_ != 0) return;
  for (const int h : {0, 1}) {
    const std::size_t walker_count = local_walker_counts_[h];
    // Reserved pages use no memory until written, whereas reallocation would double the peak usage.
    values_[h].reserve(std::min(max_snapshot_count_ * row_count_ * walker_count, std::size_t{1} << 26) +
                       kLanes);
    values_[h].resize((snapshot_count_ + 1) * row_count_ * walker_count + kLanes);
    const MatrixView<double> snapshot{values_[h].data() + snapshot_count_ * row_count_ * walker_count,
                                      row_count_, walker_count, walker_count};
    const WalkerView walkers = ensemble.get_half(h).slice_columns(0, walker_count);
    copy_rows(walkers.get_x(), snapshot);
    std::copy_n(walkers.get_log_likelihood(), walker_count, snapshot[row_count_ - 2]);
    std::copy_n(walkers.get_mode_indices(), walker_count, snapshot[row_count_ - 1]);
  }
  ++snapshot_count_;
}

ThinnedDrawBuffer::Snapshot ThinnedDrawBuffer::get_snapshot(Ensemble& ensemble, int half_index,
                                                            std::size_t snapshot_index) const {
  const std::size_t walker_count = local_walker_counts_[half_index];
  const WalkerView walkers = ensemble.get_half(half_index).slice_columns(0, walker_count);
  if (snapshot_count_ == 0)
    return {walkers.get_x(), walkers.get_log_likelihood(), walkers.get_mode_indices()};
  const MatrixView<const double> rows{values_[half_index].data() + snapshot_index * row_count_ * walker_count,
                                      row_count_, walker_count, walker_count};
  return {rows.slice_rows(0, row_count_ - 2), rows[row_count_ - 2], rows[row_count_ - 1]};
}

ReplicatedPoints ThinnedDrawBuffer::gather_draws(const EvaluationContext& context, Ensemble& ensemble,
                                                 std::size_t max_draw_count) const {
  const std::size_t draw_stride =
      ((total_walker_counts_[0] + total_walker_counts_[1]) * get_draws_per_walker() + max_draw_count - 1) /
      max_draw_count;
  ReplicatedPoints all_draws(context.get_space(), 0);
  for (const int h : {0, 1}) {
    std::vector<double> local_values;
    const std::size_t first_draw_index = first_indices_[h] * get_draws_per_walker();
    for (std::size_t draw_index = (draw_stride - first_draw_index % draw_stride) % draw_stride;
         draw_index < local_walker_counts_[h] * get_draws_per_walker(); draw_index += draw_stride) {
      const Snapshot draws = get_snapshot(ensemble, h, draw_index % get_draws_per_walker());
      const std::size_t walker_index = draw_index / get_draws_per_walker();
      for (int r = 0; r < draws.x.row_count; ++r) local_values.push_back(draws.x[r][walker_index]);
      local_values.insert(local_values.end(),
                          {draws.log_likelihood[walker_index], draws.mode_indices[walker_index]});
    }
    const std::vector<double> gathered_values = context.communicator.all_gather(local_values);
    const std::mdspan gathered_draws(gathered_values.data(), gathered_values.size() / row_count_, row_count_);
    const ReplicatedPoints half_draws(context.get_space(), gathered_draws.extent(0));
    const WalkerView points = half_draws.get_view();
    for (std::size_t i = 0; i < half_draws.get_point_count(); ++i) {
      for (int r = 0; r < row_count_ - 2; ++r) points.get_x()[r][i] = gathered_draws[i, r];
      points.get_log_likelihood()[i] = gathered_draws[i, row_count_ - 2];
      points.get_mode_indices()[i] = gathered_draws[i, row_count_ - 1];
    }
    all_draws.append_points(half_draws);
  }
  return all_draws;
}

void ThinnedDrawBuffer::serialize(Archive& archive) {
  archive("length", snapshot_count_);
  archive("stride", stride_);
  archive("offered", sweep_count_);
  for (const int h : {0, 1}) {
    if (snapshot_count_ == 0) break;
    values_[h].resize(snapshot_count_ * row_count_ * local_walker_counts_[h] + kLanes);
    const MatrixView<double> rows{values_[h].data(), static_cast<int>(snapshot_count_) * row_count_,
                                  local_walker_counts_[h], local_walker_counts_[h]};
    archive.serialize_distributed("half" + std::to_string(h), rows, first_indices_[h],
                                  total_walker_counts_[h]);
  }
  while (snapshot_count_ > max_snapshot_count_) double_stride();  // A resumed run may have a lower capacity.
}

}  // namespace jaunt
