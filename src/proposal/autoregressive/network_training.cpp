// Training minimizes the generalized Kullback-Leibler divergence
//
// sum_i -weight_i log g_i + g_i volume_i.
//
// The second sum estimates the mass of g on the support of pi, so the optimum is still g = pi. It acts as a
// control variate: the gradient is -sum_i (weight_i - g_i volume_i) grad log g_i, whose variance vanishes as
// g approaches pi.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "core/numbers.hpp"
#include "core/simd.hpp"
#include "parallel/subtasks.hpp"
#include "proposal/autoregressive/autoregressive_density.hpp"
#include "proposal/autoregressive/linear_layer.hpp"
#include "proposal/autoregressive/network_passes.hpp"
#include "stats/effective_sample_size.hpp"
#include "stats/resampling.hpp"

namespace jaunt {
namespace {

// The sampling probabilities, and with degenerate weights the target, follow the network at these intervals.
constexpr int kStepsPerResample = 100, kDegenerateStepsPerResample = 50;
// Limits a point's negative coefficient, in units of a typical point's positive term.
constexpr float kMaxControlVariate = 2;
// Limits the mass of g at one point to 5%, since a point of low sampling density can have any estimate.
constexpr float kMaxLogPointMass = -3;
// The learning rate rises over the first steps, while Adam's moments are still noisy, and then falls to zero.
constexpr float kLearningRate = 0.12F, kRampStepCount = 10;
// A larger gradient would overflow Adam's second moment, so its weights skip the step.
constexpr float kMaxGradient = 1e15F;
// The lasso penalty in standard errors of the gradient. The offset, in minibatches, prevents a small sample
// from shrinking every weight to its initial value.
constexpr double kPenaltyInStandardErrors = 0.6, kPenaltyEssOffset = 4;
// The points per evaluation task: enough to hide the cost of scheduling it.
constexpr std::size_t kPointsPerTask = 16 * network::kTileColumnCount;
// The stages per gradient task, for the same reason.
constexpr int kStagesPerTask = 8;

// A minibatch need not be much more accurate than the sample that it is drawn from. Adam averages the
// gradients of about this many steps, so the minibatch size is the ESS divided by it.
constexpr double kAveragedStepCount = 6;
// Larger minibatches gain nothing at the same cost. The noise of all weights adds up, so the limit doubles
// above this dimension.
constexpr std::size_t kMaxBatchSize = 128;
constexpr int kMaxSmallBatchDimension = 16;
// For the same reason, a minibatch has at least one tile for this many dimensions, whatever the ESS.
constexpr long kDimensionsPerTile = 12;

std::size_t select_batch_size(const WeightedPoints& training_set) {
  std::vector<double> weights(training_set.weights.begin(), training_set.weights.end());
  if (training_set.has_degenerate_weights)
    for (double& weight : weights) weight = std::sqrt(weight);
  const auto tile_count =
      std::lround(compute_kish_ess(weights) / kAveragedStepCount / network::kTileColumnCount);
  return std::min(std::max({tile_count, training_set.points.get_row_count() / kDimensionsPerTile, 1L}) *
                      network::kTileColumnCount,
                  kMaxBatchSize * (training_set.points.get_row_count() > kMaxSmallBatchDimension ? 2 : 1));
}

// The training points with each point's coordinates adjacent, so that a minibatch reads few cache lines.
class PointMajorCopy {
 public:
  explicit PointMajorCopy(MatrixView<const float> points)
      : dimension_(points.row_count), values_(dimension_ * points.column_count) {
    for (std::size_t i = 0; i < points.column_count; ++i)
      for (std::size_t r = 0; r < dimension_; ++r)
        values_[i * dimension_ + r] = points[static_cast<int>(r)][i];
  }

  void gather_points(std::span<const std::size_t> point_indices, MatrixView<float> points) const {
    for (std::size_t r = 0; r < dimension_; ++r) {
      float* row = points[static_cast<int>(r)];
      for (std::size_t i = 0; i < point_indices.size(); ++i)
        row[i] = values_[point_indices[i] * dimension_ + r];
    }
  }

 private:
  std::size_t dimension_;
  std::vector<float> values_;
};

void normalize_probabilities(std::vector<float>& values) {
  const auto total = static_cast<float>(std::accumulate(values.begin(), values.end(), 1e-30));
  for (float& value : values) value /= total;
}

// Draws the minibatches for `step_count` steps. A point's probability is proportional to its contribution to
// the two sums of the loss.
class MinibatchSampler {
 public:
  /// `log_densities` holds the network's current log density at each training point.
  MinibatchSampler(std::vector<float> log_densities, const WeightedPoints& training_set, int step_count,
                   std::size_t batch_size, const RandomKey& key)
      : training_set_(training_set),
        weights_(training_set.weights),
        probabilities_(std::move(log_densities)),
        batch_order_(RandomStream(key["order"]).draw_permutation(step_count)) {
    for (std::size_t i = 0; i < probabilities_.size(); ++i)
      probabilities_[i] = std::min(probabilities_[i] + training_set.log_volumes[i], kMaxLogPointMass);
    apply_exp(probabilities_);
    if (training_set.has_degenerate_weights) {
      for (std::size_t i = 0; i < weights_.size(); ++i)
        weights_[i] = std::sqrt(weights_[i] * probabilities_[i]);
      normalize_probabilities(weights_);
    }
    std::ranges::transform(probabilities_, weights_, probabilities_.begin(), std::plus());
    normalize_probabilities(probabilities_);
    // Capping a probability scales both of the point's loss terms equally, so the optimum is still g = pi.
    std::vector<float> capped_probabilities = probabilities_;
    const float max_probability = 1 / std::sqrt(static_cast<float>(capped_probabilities.size()));
    for (float& probability : capped_probabilities) probability = std::min(probability, max_probability);
    ess_ = square(std::accumulate(capped_probabilities.begin(), capped_probabilities.end(), 0.0)) /
           std::inner_product(capped_probabilities.begin(), capped_probabilities.end(),
                              capped_probabilities.begin(), 0.0);
    sample_indices_ = resample_systematic(capped_probabilities, step_count * batch_size, RandomStream(key));
  }

  bool empty() const { return sample_indices_.empty(); }
  double get_ess() const { return ess_; }

  /// Each minibatch takes a strided subset of the sorted sample indices, so it is a stratified sample.
  void select_batch(int step, std::span<std::size_t> point_indices) const {
    for (std::size_t i = 0; i < point_indices.size(); ++i)
      point_indices[i] = sample_indices_[i * batch_order_.size() + batch_order_[step]];
  }

  /// Writes each point's coefficient of grad log g in the mean over a minibatch of `batch_size` points.
  void compute_coefficients(std::span<const std::size_t> point_indices, const float* log_densities,
                            std::size_t batch_size, float* coefficients) const {
    for (std::size_t i = 0; i < point_indices.size(); ++i)
      coefficients[i] = log_densities[i] + training_set_.log_volumes[point_indices[i]];
    apply_exp(std::span(coefficients, point_indices.size()));
    for (std::size_t i = 0; i < point_indices.size(); ++i) {
      const float weight_residual =
          (weights_[point_indices[i]] - coefficients[i]) / probabilities_[point_indices[i]];
      coefficients[i] = std::max(weight_residual, -kMaxControlVariate) / static_cast<float>(batch_size);
    }
  }

 private:
  const WeightedPoints& training_set_;
  std::vector<float> weights_, probabilities_;
  std::vector<std::size_t> batch_order_, sample_indices_;
  double ess_;
};

// Adam gradient ascent with a lasso penalty on each weight's displacement from its initial value. The penalty
// is in units of the gradient's sampling noise, and decays as the displacement grows.
class AdamOptimizer {
 public:
  // The update noise of every weight adds to the loss, so the learning rates decrease with the dimension.
  explicit AdamOptimizer(const network::NetworkLayout& layout)
      : first_moments_(layout.weight_count),
        second_moments_(layout.weight_count),
        learning_rates_(layout.weight_count, std::pow(layout.get_dimension(), -0.25F)),
        penalties_(layout.weight_count) {
    const auto configure_layer = [&](const network::Layer& layer, LayerTuning tuning) {
      for (int o = 0; o < layer.output_count; ++o) {
        std::fill_n(&learning_rates_[layer.get_weight_index(o, 0)], layer.input_count,
                    tuning.learning_rate / std::sqrt(layout.get_dimension()));
        std::fill_n(&penalties_[layer.get_weight_index(o, 0)], layer.input_count, tuning.penalty);
      }
    };
    configure_layer(layout.linear_layer, kLinearTuning);
    for (int j = 0; j < layout.get_dimension(); ++j) {
      const network::Stage& stage = layout.stages[j];
      configure_layer(stage.hidden_layer, kHiddenTuning);
      configure_layer(stage.location_scale_layer, kLocationScaleTuning);
      configure_layer(stage.mixture_layer, kMixtureTuning);
      // Freeze the weights from squared coordinates to the log scale: a negative value would make the tails
      // too light.
      for (int k = 0; k < j; ++k)
        learning_rates_[stage.location_scale_layer.get_weight_index(
            network::kLogScale, layout.stages[k].get_coordinate_feature_index() + 1)] = 0;
    }
  }

  /// `noise_ratio` is the gradient's standard error over the full sample divided by that over one batch.
  void begin_step(float learning_rate, float noise_ratio) {
    learning_rate_ = learning_rate;
    noise_ratio_ = noise_ratio;
    ++step_count_;
  }

  /// Updates the weights with indices in [first_index, end_index). Disjoint ranges may run concurrently.
  void update_weights(std::size_t first_index, std::size_t end_index, const float* gradient,
                      const float* initial_weights, float* __restrict weights) {
    int invalid_count = 0;
    for (std::size_t i = first_index; i < end_index; ++i)
      invalid_count += std::abs(gradient[i]) < kMaxGradient ? 0 : 1;
    if (invalid_count > 0) return;
    const float learning_rate = learning_rate_, noise_ratio = noise_ratio_;
    const float first_moment_gain = (1 - kFirstMomentDecay) / (1 - std::pow(kFirstMomentDecay, step_count_));
    const float second_moment_gain =
        (1 - kSecondMomentDecay) / (1 - std::pow(kSecondMomentDecay, step_count_));
    for (std::size_t i = first_index; i < end_index; ++i) {
      first_moments_[i] += first_moment_gain * (gradient[i] - first_moments_[i]);
      second_moments_[i] +=
          second_moment_gain * (gradient[i] * gradient[i] + kMinSecondMoment - second_moments_[i]);
      const float step_size = learning_rate * learning_rates_[i];
      const float soft_threshold = step_size * noise_ratio * penalties_[i] * kPenaltyDecayScale /
                                   (kPenaltyDecayScale + std::abs(weights[i] - initial_weights[i]));
      const float updated_weight = weights[i] + step_size * first_moments_[i] / std::sqrt(second_moments_[i]),
                  displacement = updated_weight - initial_weights[i];
      weights[i] =
          updated_weight -
          0.5F *
              (std::abs(displacement + soft_threshold) -
               std::abs(displacement -
                        soft_threshold));  // Subtracts clamp(displacement, -soft_threshold, soft_threshold).
    }
  }

 private:
  /// A layer's learning rate and penalty, relative to those of the location and log scale.
  struct LayerTuning {
    float learning_rate, penalty;
  };
  // A rotation needs all of the linear weights, so they are penalized least. The hidden weights act on the
  // loss only through two layers, so they take the largest steps.
  static constexpr LayerTuning kLinearTuning{0.5F, 0.2F}, kHiddenTuning{1.5F, 0.7F},
      kLocationScaleTuning{1, 1}, kMixtureTuning{0.5F, 1};
  // Shorter memories than Adam's defaults, since a call runs only some hundred steps.
  static constexpr float kFirstMomentDecay = 0.85F, kSecondMomentDecay = 0.95F;
  static constexpr float kMinSecondMoment = 1e-12F;  // Prevents a division by zero.
  // The penalty halves at this displacement, so that it hardly biases a weight that the data support.
  static constexpr float kPenaltyDecayScale = 0.1F;

  std::vector<float> first_moments_, second_moments_, learning_rates_, penalties_;
  float learning_rate_ = 0, noise_ratio_ = 0;
  int step_count_ = 0;
};

}  // namespace

void AutoregressiveDensity::train_weights(const WeightedPoints& training_set, int step_count,
                                          const RandomKey& key) {
  if (std::none_of(training_set.weights.begin(), training_set.weights.end(), [](float w) { return w > 0; }))
    return;
  const network::Layer& linear_layer = layout_.linear_layer;
  const int d = layout_.get_dimension();
  const std::size_t batch_size = select_batch_size(training_set), point_count = training_set.weights.size();
  const auto pass_operation_count = static_cast<double>(batch_size * layout_.weight_count);
  const PointMajorCopy points(training_set.points);
  network::Tape tape;
  tape.reshape(layout_, batch_size, true);
  std::vector<std::size_t> batch_indices(batch_size);
  std::vector<float> gradient(layout_.weight_count);
  AdamOptimizer optimizer(layout_);

  const auto compute_log_densities = [&] {
    std::vector<float> log_densities(pad_to_lanes(point_count));
    run_subtasks((point_count + kPointsPerTask - 1) / kPointsPerTask,
                 static_cast<double>(point_count * layout_.weight_count), [&](std::size_t task_index) {
                   const std::size_t first = task_index * kPointsPerTask;
                   compute_log_density(training_set.points.get_view().slice_columns(
                                           first, std::min(kPointsPerTask, point_count - first)),
                                       &log_densities[first]);
                 });
    log_densities.resize(point_count);
    return log_densities;
  };
  const auto backpropagate_tile = [&](const MinibatchSampler& minibatches, std::size_t tile_index) {
    const network::TapeView tile = tape.slice_tile(tile_index);
    const auto point_indices =
        std::span(batch_indices).subspan(tile_index * network::kTileColumnCount, network::kTileColumnCount);
    points.gather_points(point_indices, tile.points);
    network::run_forward_pass(layout_, weights_.data(), log_determinant_, tile);
    minibatches.compute_coefficients(point_indices, tile.log_density[0], batch_size, tile.coefficients[0]);
    network::run_backward_pass(layout_, weights_.data(), tile);
  };
  const auto update_linear_layer = [&] {
    network::compute_weight_gradient(linear_layer, tape.points, tape.transformed_gradient, gradient.data());
    // The gradient of log |det A| is the transpose of A's inverse.
    const float coefficient_sum =
        std::accumulate(tape.coefficients[0], tape.coefficients[0] + batch_size, 0.F);
    for (int o = 0; o < d; ++o)
      for (int i = 0; i < d; ++i)
        gradient[linear_layer.get_weight_index(o, i)] +=
            coefficient_sum * inverse_linear_weights_[linear_layer.get_weight_index(i, o)];
    optimizer.update_weights(0, linear_layer.get_end_index(), gradient.data(), initial_weights_.data(),
                             weights_.data());
    invert_linear_layer();
  };
  const auto update_stages = [&](int first_stage) {
    const int end_stage = std::min(first_stage + kStagesPerTask, d);
    for (int j = first_stage; j < end_stage; ++j)
      network::compute_stage_gradient(layout_, j, tape, gradient.data());
    optimizer.update_weights(layout_.stages[first_stage].hidden_layer.first_index,
                             layout_.stages[end_stage - 1].mixture_layer.get_end_index(), gradient.data(),
                             initial_weights_.data(), weights_.data());
  };
  // Backpropagation is divided by points and the update by weights, so no sum is split between threads.
  const auto run_step = [&](const MinibatchSampler& minibatches) {
    run_subtasks(batch_size / network::kTileColumnCount, pass_operation_count,
                 [&](std::size_t tile_index) { backpropagate_tile(minibatches, tile_index); });
    run_subtasks(1 + (d + kStagesPerTask - 1) / kStagesPerTask, pass_operation_count,
                 [&](std::size_t task_index) {
                   task_index == 0 ? update_linear_layer()
                                   : update_stages(static_cast<int>(task_index - 1) * kStagesPerTask);
                 });
  };

  run_with_thread_team(pass_operation_count, [&] {
    for (int completed_step_count = 0; completed_step_count < step_count;) {
      const int resample_step_count =
          std::min(training_set.has_degenerate_weights ? kDegenerateStepsPerResample : kStepsPerResample,
                   step_count - completed_step_count);
      const MinibatchSampler minibatches(compute_log_densities(), training_set, resample_step_count,
                                         batch_size, key[completed_step_count]);
      if (minibatches.empty()) return;
      const auto noise_ratio = static_cast<float>(
          kPenaltyInStandardErrors / std::sqrt(kPenaltyEssOffset + minibatches.get_ess() / batch_size));
      for (int step = 0; step < resample_step_count; ++step, ++completed_step_count) {
        minibatches.select_batch(step, batch_indices);
        optimizer.begin_step(kLearningRate * std::min((completed_step_count + 1) / kRampStepCount, 1.F) *
                                 (step_count - completed_step_count) / step_count,
                             noise_ratio);
        run_step(minibatches);
      }
    }
  });
}

}  // namespace jaunt
