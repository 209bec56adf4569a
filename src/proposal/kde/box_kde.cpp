#include "proposal/kde/box_kde.hpp"

#include <bit>
#include <cmath>
#include <numbers>

#include "core/label_partition.hpp"
#include "core/numbers.hpp"
#include "core/profiler.hpp"
#include "parallel/fetch_records.hpp"
#include "parallel/record_exchange.hpp"
#include "parallel/reproducible_sum.hpp"
#include "parallel/threads.hpp"
#include "proposal/kde/spatial_partition.hpp"

namespace jaunt {
namespace {

// The relative noise in g scales as 1 / sqrt(neighbor count), and the cost about linearly with the neighbor
// count.
constexpr double kMaxNeighborCount = 48;
// The side length of an isolated walker's cube, in standard deviations of its component.
constexpr double kMaxBoxSideLength = 3;

}  // namespace

BoxKde::BoxKde(const Communicator& communicator, std::vector<GaussianComponent> components)
    : communicator_(communicator), components_(std::move(components)), index_(communicator, components_) {}

BoxKde::BoxKernel BoxKde::decode_kernel(const double* record) const {
  return {components_[static_cast<std::size_t>(record[get_record_size() - 1])].gaussian,
          {record, get_record_size() - 2}};
}

void BoxKde::build_kernels(const Partition& partition, MatrixView<const double> centers) {
  const ScopedTimer timer(Activity::numerical_kernel);
  partition_ = partition;
  assign_components(centers);
  const double target_neighbor_count =
      std::min(std::sqrt(static_cast<double>(partition.get_total_count())), kMaxNeighborCount);
  // If the walkers are much denser than the mixture predicts, reduce the bandwidths to bound the cost.
  double nominal_neighbor_count = target_neighbor_count;
  set_bandwidths(nominal_neighbor_count);
  for (int attempt = 0; attempt < 3; ++attempt) {
    const double measured_neighbor_count = estimate_mean_neighbor_count(centers);
    if (measured_neighbor_count < 2 * target_neighbor_count) break;
    set_bandwidths(nominal_neighbor_count *= target_neighbor_count / measured_neighbor_count);
  }
}

void BoxKde::assign_components(MatrixView<const double> centers) {
  whitened_centers_.reshape(get_dimension(), centers.column_count);
  log_densities_.resize(centers.column_count);
  labels_.assign(centers.column_count, 0);
  std::vector<float> log_weights;
  log_weights.reserve(components_.size());
  for (const GaussianComponent& component : components_)
    log_weights.push_back(static_cast<float>(std::log(component.weight + 1e-300)));
  const int component_count = static_cast<int>(components_.size());
  parallel_for_chunks(centers.column_count, 512, [&](std::size_t first_index, std::size_t point_count) {
    thread_local PaddedMatrix<float> component_log_densities;
    thread_local PaddedMatrix<double> component_points;
    thread_local LabelPartition label_partition;
    const MatrixView<const double> z = centers.slice_columns(first_index, point_count);
    const std::span labels(&labels_[first_index], point_count);
    component_log_densities.reshape(component_count + 1, point_count);
    float* max_log_densities = component_log_densities[component_count];
    std::fill_n(max_log_densities, point_count, -3e38F);
    for (int c = 0; c < component_count; ++c) {
      float* log_densities = component_log_densities[c];
      components_[c].gaussian.compute_log_density(z, log_densities);
      for (std::size_t i = 0; i < point_count; ++i) {
        labels[i] = log_densities[i] + log_weights[c] > max_log_densities[i] ? c : labels[i];
        max_log_densities[i] = std::max(max_log_densities[i], log_densities[i] + log_weights[c]);
      }
    }
    compute_log_sum_exp(component_log_densities.get_view().slice_rows(0, component_count), log_weights,
                        max_log_densities);
    std::copy_n(max_log_densities, point_count, &log_densities_[first_index]);
    label_partition.partition_columns<int>(labels, component_count);
    for (int c = 0; c < component_count; ++c) {
      gather_columns(z, label_partition.get_columns(c), component_points);
      components_[c].gaussian.whiten(component_points, component_points);
      scatter_columns(component_points.get_view(), label_partition.get_columns(c),
                      whitened_centers_.get_view().slice_columns(first_index, point_count));
    }
  });
}

void BoxKde::set_bandwidths(double neighbor_count) {
  const int d = get_dimension();
  const double log_neighbor_fraction =
      std::log(neighbor_count / static_cast<double>(partition_.get_total_count()));
  const auto compute_kernel_log_density = [&](std::size_t i) {
    const double min_log_density =
        -components_[labels_[i]].gaussian.get_log_det_cholesky() - d * std::log(kMaxBoxSideLength);
    return std::max(min_log_density, log_densities_[i] - log_neighbor_fraction);
  };
  double max_log_density = -kInfinity;
  for (std::size_t i = 0; i < labels_.size(); ++i)
    max_log_density = std::max(max_log_density, compute_kernel_log_density(i));
  const int weight_bit_count =
      std::min(45, 62 - static_cast<int>(std::bit_width(partition_.get_total_count())));
  log_density_unit_ = communicator_.all_reduce_max(max_log_density) - weight_bit_count * std::numbers::ln2;

  // Round the density first and derive the side length from it, so that each kernel integrates to 1.
  records_.resize(labels_.size() * get_record_size());
  parallel_for_chunks(labels_.size(), 2048, [&](std::size_t first_index, std::size_t point_count) {
    for (std::size_t i = first_index; i < first_index + point_count; ++i) {
      const double weight = std::floor(std::exp(compute_kernel_log_density(i) - log_density_unit_)) + 1;
      const double log_volume =
          -std::log(weight) - log_density_unit_ - components_[labels_[i]].gaussian.get_log_det_cholesky();
      const double half_width = std::exp(log_volume / d) / 2;
      double* record = &records_[i * get_record_size()];
      for (int r = 0; r < d; ++r) {
        record[2 * r] = whitened_centers_[r][i] - half_width;
        record[2 * r + 1] = whitened_centers_[r][i] + half_width;
      }
      record[get_record_size() - 2] = weight;
      record[get_record_size() - 1] = labels_[i];
    }
  });
  index_kernels();
}

void BoxKde::index_kernels() {
  if (communicator_.get_rank_count() == 1) return index_.assign_boxes(records_);
  const RecordExchange exchange(
      communicator_, partition_points_spatially(communicator_, partition_, whitened_centers_, labels_));
  index_.assign_boxes(exchange.send_records<double>(get_record_size(), [&](std::size_t i, double* record) {
    std::copy_n(&records_[i * get_record_size()], get_record_size(), record);
  }));
}

double BoxKde::estimate_mean_neighbor_count(MatrixView<const double> centers) const {
  const std::size_t probe_stride = partition_.get_total_count() / 256 + 1;
  std::vector<std::size_t> probe_indices;
  for (std::size_t i = (probe_stride - partition_.get_first_index() % probe_stride) % probe_stride;
       i < centers.column_count; i += probe_stride)
    probe_indices.push_back(i);
  PaddedMatrix<double> z;
  gather_columns(centers, probe_indices, z);
  std::vector<double> neighbor_counts;
  for (const std::int64_t sum : index_.sum_containing_weights(z))
    neighbor_counts.push_back(static_cast<double>(sum) /
                              records_[(probe_indices[neighbor_counts.size()] + 1) * get_record_size() - 2]);
  const std::size_t total_probe_count = (partition_.get_total_count() + probe_stride - 1) / probe_stride;
  return sum_reproducibly(communicator_, neighbor_counts) / static_cast<double>(total_probe_count);
}

void BoxKde::draw_points(const RandomKey& key, std::uint64_t first_index, MatrixView<double> z) const {
  const ScopedTimer timer(Activity::numerical_kernel);
  const RandomKey parent_key = key[0], position_key = key[1];
  std::vector<std::size_t> parent_indices(z.column_count);
  parallel_for_chunks(z.column_count, 2048, [&](std::size_t first_column, std::size_t point_count) {
    for (std::size_t i = first_column; i < first_column + point_count; ++i)
      parent_indices[i] = RandomStream(parent_key, first_index + i).draw_index(partition_.get_total_count());
  });
  const std::vector<double> records = fetch_records(
      communicator_, partition_, parent_indices, get_record_size(), [&](std::size_t i, double* destination) {
        std::copy_n(&records_[i * get_record_size()], get_record_size(), destination);
      });
  parallel_for_chunks(z.column_count, 512, [&](std::size_t first_column, std::size_t point_count) {
    thread_local PaddedMatrix<float> uniforms;
    uniforms.reshape(z.row_count, point_count);
    fill_uniform(position_key, first_index + first_column, uniforms);
    for (std::size_t i = first_column; i < first_column + point_count; ++i) {
      const auto [gaussian, bounds] = decode_kernel(&records[i * get_record_size()]);
      for (int r = 0; r < z.row_count; ++r) z[r][i] = gaussian.get_mean()[r];
      for (int c = 0; c < z.row_count; ++c) {
        const double u = bounds[2 * c] + (bounds[2 * c + 1] - bounds[2 * c]) * uniforms[c][i - first_column];
        for (int r = c; r < z.row_count; ++r)
          z[r][i] += gaussian.get_cholesky_factor()[c * z.row_count + r] * u;
      }
    }
  });
}

void BoxKde::compute_log_density(MatrixView<const double> z, double* log_proposal_density) const {
  const ScopedTimer timer(Activity::numerical_kernel);
  const std::vector<std::int64_t> kernel_sums = index_.sum_containing_weights(z);
  const double log_normalizer =
      log_density_unit_ - std::log(static_cast<double>(partition_.get_total_count()));
  parallel_for_chunks(z.column_count, 4096, [&](std::size_t first_index, std::size_t point_count) {
    for (std::size_t i = first_index; i < first_index + point_count; ++i)
      log_proposal_density[i] = std::log(static_cast<double>(kernel_sums[i])) + log_normalizer;
  });
}

}  // namespace jaunt
