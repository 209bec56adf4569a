#include "sampler/adaptation/proposal_batch.hpp"

#include <cmath>
#include <numeric>

#include "core/numbers.hpp"
#include "parallel/threads.hpp"
#include "sampler/adaptation/stream_labels.hpp"
#include "sampler/state/proposal_density.hpp"

namespace jaunt {
namespace {

// `callback` does not evaluate the model, so this uses all threads even if the model is not thread-safe.
template <class Callback>
void for_each_point_chunk(ReplicatedPoints& points, Callback callback) {
  constexpr std::size_t kChunkSize = 256;  // Fits in the first-level cache.
  parallel_for_chunks(points.get_point_count(), kChunkSize,
                      [&](std::size_t first_index, std::size_t point_count) {
                        callback(first_index, points.get_view().slice_columns(first_index, point_count));
                      });
}

template <class Predicate>
void filter_batch(ProposalBatch& batch, Predicate predicate) {
  std::vector<std::size_t> columns;
  for (std::size_t i = 0; i < batch.points.get_point_count(); ++i) {
    if (!predicate(i)) continue;
    batch.retention_probabilities[columns.size()] = batch.retention_probabilities[i];
    columns.push_back(i);
  }
  batch.retention_probabilities.resize(columns.size());
  if (columns.size() < batch.points.get_point_count()) batch.points = batch.points.select_columns(columns);
}

// Returns probabilities that sum to about `expected_retained_count` and increase to 1 in the tails.
std::vector<double> compute_retention_probabilities(const MixtureProposal& proposal,
                                                    MatrixView<const double> z,
                                                    double expected_retained_count) {
  constexpr double kMaxRetentionRatio = 20;  // Limits the weights of the points that remain in the bulk.
  const double d = z.row_count;
  std::vector<double> retention_probabilities;
  for (const float squared_distance : compute_nearest_mode_distances(proposal, z))
    retention_probabilities.push_back(
        1 + std::min(square(std::max(squared_distance - d, 0.0)) / (2 * d), kMaxRetentionRatio));
  const double scale = expected_retained_count /
                       std::accumulate(retention_probabilities.begin(), retention_probabilities.end(), 0.0);
  for (double& probability : retention_probabilities) probability = std::min(probability * scale, 1.0);
  return retention_probabilities;
}

}  // namespace

std::vector<float> compute_nearest_mode_distances(const MixtureProposal& proposal,
                                                  MatrixView<const double> z) {
  constexpr float kMaxSquaredDistance = 1e4;  // Keeps the powers that callers take within float range.
  return compute_nearest_distances(proposal.modes | std::views::transform(&ModeProposal::gaussian), z,
                                   kMaxSquaredDistance);
}

ProposalBatch draw_proposal_batch(const ParameterSpace& space, const Parameterization& parameterization,
                                  const MixtureProposal& proposal, std::span<const double> mixture_weights,
                                  std::size_t point_count, const RandomKey& key, int oversampling_factor) {
  const auto draw_sub_batch = [&](int sub_batch_index) {
    ProposalBatch sub_batch{
        {.parameterization = parameterization, .points{space, point_count}, .applies_error_policy = true},
        point_count * oversampling_factor,
        std::vector(point_count, 1.0)};
    for_each_point_chunk(sub_batch.points, [&](std::size_t first_index, WalkerView tile) {
      proposal.draw_points(mixture_weights, key, sub_batch_index * point_count + first_index, tile.get_z());
    });
    if (oversampling_factor == 1) return sub_batch;
    sub_batch.retention_probabilities =
        compute_retention_probabilities(proposal, sub_batch.points.get_view().get_z(),
                                        static_cast<double>(point_count) / oversampling_factor);
    RandomStream random(key[kRetentionStream], sub_batch_index);
    filter_batch(sub_batch,
                 [&](std::size_t i) { return random.draw_uniform() < sub_batch.retention_probabilities[i]; });
    return sub_batch;
  };
  ProposalBatch batch = draw_sub_batch(0);
  for (int sub_batch_index = 1; sub_batch_index < oversampling_factor; ++sub_batch_index) {
    const ProposalBatch sub_batch = draw_sub_batch(sub_batch_index);
    batch.points.append_points(sub_batch.points);
    batch.retention_probabilities.insert(batch.retention_probabilities.end(),
                                         sub_batch.retention_probabilities.begin(),
                                         sub_batch.retention_probabilities.end());
  }
  for_each_point_chunk(batch.points, [&](std::size_t first_index, WalkerView tile) {
    evaluate_proposal_density(proposal, mixture_weights, tile);
    for (std::size_t i = 0; i < tile.get_point_count() && oversampling_factor > 1; ++i)
      tile.get_log_proposal_density()[i] += std::log(batch.retention_probabilities[first_index + i]);
  });
  return batch;
}

void ProposalBatch::remove_outside_support() {
  filter_batch(*this, [&](std::size_t i) { return points.get_view().get_log_density()[i] > -kInfinity; });
}

}  // namespace jaunt
