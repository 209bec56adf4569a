#include "sampler/tempering/location_scale_correction.hpp"

#include <cmath>
#include <numeric>

#include "core/numbers.hpp"
#include "sampler/tempering/tempered_targets.hpp"
#include "stats/effective_sample_size.hpp"

namespace jaunt {
namespace {

// Updates `correction` toward the location and scale of `target`. Importance weights raised to a small
// exponent do not degenerate in high dimension, and for a Gaussian target they shift the moments by that
// fraction of the difference.
void refine_correction(LocationScaleCorrection& correction, const LaplaceMode& mode, const Target& target,
                       double beta, MatrixView<const float> normals) {
  const int d = normals.row_count;
  const std::size_t draw_count = normals.column_count;
  const ReplicatedPoints buffer(target.context.get_space(), draw_count);
  const WalkerView points = buffer.get_view();
  copy_rows(normals, points.get_z());
  correction.apply_to_gaussian(mode.gaussian, beta).unwhiten(points.get_z(), points.get_z());
  target.evaluate_distributed(points, target.context.model.on_error);

  const double weight_exponent = std::min(0.5, 2 / std::sqrt(d)), gain = 0.7 / weight_exponent;
  std::vector<double> squared_norms(draw_count), weights(draw_count);
  for (int r = 0; r < d; ++r) {
    for (std::size_t i = 0; i < draw_count; ++i) squared_norms[i] += square(normals[r][i]);
  }
  for (std::size_t i = 0; i < draw_count; ++i)
    weights[i] = weight_exponent * (points.get_log_density()[i] + squared_norms[i] / 2);
  const double max_log_weight = std::ranges::max(weights);
  for (double& weight : weights) weight = std::exp(weight - max_log_weight);
  if (!(compute_kish_ess(weights) > static_cast<double>(draw_count) / 20)) return;

  // Subtract the unweighted mean as a control variate, which removes most of the sampling noise.
  const double weight_sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight = weight / weight_sum - 1 / static_cast<double>(draw_count);
  double variance_change = std::inner_product(weights.begin(), weights.end(), squared_norms.begin(), 0.0);
  for (int r = 0; r < d; ++r) {
    const double mean = std::inner_product(weights.begin(), weights.end(), normals[r], 0.0);
    correction.shift[r] += gain * std::exp(correction.log_scale) * mean;
    variance_change -= square(mean);
  }
  correction.log_scale += std::clamp(gain * variance_change / (2 * d), -0.3, 0.3);
}

}  // namespace

void estimate_location_scale_corrections(const EvaluationContext& context, LaplaceMixture& modes,
                                         double max_beta, const RandomKey& key) {
  const int d = context.get_space().get_dimension(),
            max_log2_beta = static_cast<int>(std::ceil(std::log2(max_beta)));
  PaddedMatrix<float> normals(d, 128 + 64 * d);
  for (LaplaceMode& mode : modes.components) {
    LocationScaleCorrection correction{std::vector(d, 0.0)};
    mode.corrections.resize(max_log2_beta + 1);
    for (int log2_beta = max_log2_beta; log2_beta >= 0; --log2_beta) {
      const double beta = std::exp2(log2_beta);
      const HatTarget target(context, modes, beta);
      // All modes use common random numbers, so modes of similar shape get similar corrections.
      for (int iteration = 0; iteration < 2; ++iteration) {
        fill_normal(key[log2_beta][iteration], 0, normals);
        refine_correction(correction, mode, target, beta, normals);
      }
      mode.corrections[log2_beta] = correction;
    }
  }
}

}  // namespace jaunt
