#include "sampler/adaptation/importance_sample_buffer.hpp"

#include <cmath>
#include <numeric>

#include "core/label_partition.hpp"
#include "core/numbers.hpp"
#include "core/simd.hpp"
#include "stats/effective_sample_size.hpp"

namespace jaunt {

namespace {

// A weight below exp(-70) of the largest is set to zero, which avoids slow subnormal numbers.
constexpr double kMinRelativeLogWeight = -70;
// A batch with a smaller share of the ESS only slows the fits, unless it has found additional mass.
constexpr double kMinBatchEssFraction = 0.02;
// One point in this many is held out from network training.
constexpr std::size_t kHeldOutInterval = 6;

// Converts log weights in place to weights that sum to 1, and returns the log of their original sum.
double normalize_log_weights(std::vector<double>& weights) {
  const double max_log_weight = std::accumulate(weights.begin(), weights.end(), -kInfinity, std::ranges::max);
  if (max_log_weight == -kInfinity) return max_log_weight;
  for (double& weight : weights)
    weight = weight - max_log_weight > kMinRelativeLogWeight ? weight - max_log_weight : -kInfinity;
  apply_exp(weights);
  const double sum = std::reduce(weights.begin(), weights.end());
  for (double& weight : weights) weight *= 1 / sum;
  return max_log_weight + std::log(sum);
}

// Each batch is weighted by its `ess`.
ImportanceWeights combine_batch_weights(std::span<const ImportanceWeights> batches) {
  double total_ess = 0;
  for (const ImportanceWeights& batch : batches) total_ess += batch.ess;
  ImportanceWeights combined{.columns{}, .weights{}, .log_volumes{}, .log_mass = -kInfinity};
  if (total_ess == 0) return combined;
  for (const ImportanceWeights& batch : batches)
    combined.log_mass =
        compute_log_add_exp(combined.log_mass, batch.log_mass + std::log(batch.ess / total_ess));
  for (const ImportanceWeights& batch : batches) {
    if (batch.ess < kMinBatchEssFraction * total_ess && batch.log_mass < combined.log_mass) continue;
    const double log_fraction = std::log(batch.ess / total_ess),
                 scale = std::exp(batch.log_mass - combined.log_mass + log_fraction);
    combined.columns.insert(combined.columns.end(), batch.columns.begin(), batch.columns.end());
    for (const double weight : batch.weights) combined.weights.push_back(weight * scale);
    for (const double log_volume : batch.log_volumes)
      combined.log_volumes.push_back(log_volume + log_fraction);
  }
  combined.ess = compute_kish_ess(combined.weights);
  return combined;
}

}  // namespace

WeightedSubsample ImportanceWeights::draw_weighted_subsample(std::size_t sample_count,
                                                             RandomStream random) const {
  WeightedSubsample subsample(weights, sample_count, random);
  for (std::size_t& column : subsample.column_indices) column = columns[column];
  return subsample;
}

std::vector<std::size_t> ImportanceWeights::resample_columns(std::size_t sample_count,
                                                             RandomStream random) const {
  std::vector<std::size_t> indices = resample_systematic(weights, sample_count, random);
  for (std::size_t& index : indices) index = columns[index];
  return indices;
}

void ImportanceSampleBuffer::add_batch(const ReplicatedPoints& batch, std::size_t draw_count,
                                       std::size_t max_batch_count) {
  const auto dropped_batch_count =
      static_cast<std::ptrdiff_t>(std::max(batch_ends_.size() + 1, max_batch_count) - max_batch_count);
  const std::size_t first_index = dropped_batch_count > 0 ? batch_ends_[dropped_batch_count - 1] : 0;
  points_.append_points(batch, first_index);
  batch_ends_.erase(batch_ends_.begin(), batch_ends_.begin() + dropped_batch_count);
  draw_counts_.erase(draw_counts_.begin(), draw_counts_.begin() + dropped_batch_count);
  for (std::size_t& end : batch_ends_) end -= first_index;
  batch_ends_.push_back(points_.get_point_count());
  draw_counts_.push_back(draw_count);
}

// Batches are weighted by their ESS, so the ESS values add unless the batches' mass estimates differ.
double ImportanceSampleBuffer::estimate_ess(double beta) const {
  const WalkerView points = points_.get_view();
  std::vector<double> weights, batch_ess_values, log_masses;
  for (std::size_t b = 0, first_index = 0; b < batch_ends_.size(); first_index = batch_ends_[b++]) {
    weights.resize(batch_ends_[b] - first_index);
    for (std::size_t i = first_index; i < batch_ends_[b]; ++i) {
      const double log_weight = points.get_log_prior()[i] - points.get_log_proposal_density()[i] +
                                beta * points.get_log_likelihood()[i];
      weights[i - first_index] = std::isfinite(log_weight) ? log_weight : -kInfinity;
    }
    const double log_sum = normalize_log_weights(weights);
    if (log_sum == -kInfinity) continue;
    batch_ess_values.push_back(compute_kish_ess(weights));
    log_masses.push_back(log_sum + std::log(batch_ess_values.back() / static_cast<double>(draw_counts_[b])));
  }
  if (normalize_log_weights(log_masses) == -kInfinity) return 0;
  double sum_of_squares = 0;
  for (std::size_t b = 0; b < batch_ess_values.size(); ++b)
    sum_of_squares += square(log_masses[b]) / batch_ess_values[b];
  return 1 / sum_of_squares;
}

ImportanceWeights ImportanceSampleBuffer::compute_batch_weights(std::size_t batch_index, double beta,
                                                                std::optional<int> mode_index,
                                                                double power) const {
  const WalkerView points = points_.get_view();
  const double log_draw_count = std::log(static_cast<double>(draw_counts_[batch_index]));
  ImportanceWeights result{.columns{}, .weights{}, .log_volumes{}, .log_mass = -kInfinity, .power = power};
  for (std::size_t i = batch_index == 0 ? 0 : batch_ends_[batch_index - 1]; i < batch_ends_[batch_index];
       ++i) {
    if ((mode_index && points.get_mode_indices()[i] != *mode_index) ||
        !std::isfinite(points.get_log_density()[i]))
      continue;
    result.columns.push_back(i);
    result.weights.push_back(power * (points.get_log_prior()[i] - points.get_log_proposal_density()[i] +
                                      beta * points.get_log_likelihood()[i]));
    result.log_volumes.push_back(-points.get_log_proposal_density()[i] - log_draw_count);
  }

  result.log_mass = normalize_log_weights(result.weights) - log_draw_count;
  result.ess = compute_kish_ess(result.weights);
  return result;
}

ImportanceWeights ImportanceSampleBuffer::compute_latest_batch_weights(double beta,
                                                                       std::optional<int> mode_index,
                                                                       double power) const {
  return compute_batch_weights(batch_ends_.size() - 1, beta, mode_index, power);
}

ImportanceWeights ImportanceSampleBuffer::compute_weights(double beta, std::optional<int> mode_index) const {
  std::vector<ImportanceWeights> batches(batch_ends_.size());
  for (std::size_t b = 0; b < batch_ends_.size(); ++b)
    batches[b] = compute_batch_weights(b, beta, mode_index, 1);
  return combine_batch_weights(batches);
}

ImportanceWeights ImportanceSampleBuffer::compute_count_balanced_weights(int mode_index) const {
  std::vector<ImportanceWeights> batches;
  for (std::size_t b = 0; b < batch_ends_.size(); ++b) {
    ImportanceWeights& batch = batches.emplace_back(compute_batch_weights(b, 1, mode_index, 1));
    batch.ess = static_cast<double>(batch.columns.size());
  }
  return combine_batch_weights(batches);
}

ImportanceWeights ImportanceSampleBuffer::compute_fitting_weights(double beta, double min_ess,
                                                                  std::optional<int> mode_index) const {
  ImportanceWeights exact_weights = compute_weights(beta, mode_index);
  if (exact_weights.ess >= min_ess || exact_weights.columns.empty()) return exact_weights;
  min_ess = std::min(
      min_ess, 0.5 * static_cast<double>(compute_latest_batch_weights(beta, mode_index, 0).columns.size()));
  if (exact_weights.ess >= min_ess) return exact_weights;
  const double power = find_largest_step(
      1, [&](double p) { return compute_latest_batch_weights(beta, mode_index, p).ess >= min_ess; });
  ImportanceWeights tempered_weights = compute_latest_batch_weights(beta, mode_index, power);
  tempered_weights.log_mass = exact_weights.log_mass;
  return tempered_weights;
}

TrainingSet ImportanceSampleBuffer::make_training_set(const ImportanceWeights& importance_weights) const {
  TrainingSet training_set{{}, importance_weights.weights, importance_weights.log_volumes, {}};
  gather_columns(points_.get_view().get_z(), importance_weights.columns, training_set.z);
  // The held-out set is selected by a point's index within its batch, which never changes.
  for (const std::size_t column : importance_weights.columns) {
    training_set.is_held_out.push_back(
        (*std::upper_bound(batch_ends_.begin(), batch_ends_.end(), column) - column) % kHeldOutInterval == 0
            ? 1
            : 0);
  }
  return training_set;
}

void ImportanceSampleBuffer::serialize(Archive& archive) {
  archive("points", points_);
  archive("ends", batch_ends_);
  archive("draws", draw_counts_);
}

// The divergence of a fit is about d^2 / (4 ESS), which the last term keeps below 1.5. The others keep the
// extreme eigenvalues of the covariance within a factor of 2.
double compute_min_fit_ess(int dimension) {
  constexpr double kBaseEss = 30, kEssPerDimension = 6, kSquaredDimensionsPerEss = 6;
  return kBaseEss + kEssPerDimension * dimension + dimension * dimension / kSquaredDimensionsPerEss;
}

double find_largest_step(double max_step, const std::function<bool(double)>& predicate) {
  constexpr double kMinStep = 1e-300, kStepRatioTolerance = 1.06;
  if (predicate(max_step)) return max_step;
  double high = max_step, low = max_step / 2;
  for (double factor = 4; !predicate(low) && low > kMinStep; factor *= factor) {
    high = low;
    low = std::max(low / factor, kMinStep);
  }
  while (high > kStepRatioTolerance * low) {
    const double midpoint = std::sqrt(low) * std::sqrt(high);
    (predicate(midpoint) ? low : high) = midpoint;
  }
  return low;
}

}  // namespace jaunt
