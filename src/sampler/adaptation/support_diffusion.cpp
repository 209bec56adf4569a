#include "sampler/adaptation/support_diffusion.hpp"

#include <algorithm>
#include <cmath>

#include "core/numbers.hpp"

namespace jaunt {
namespace {

// The support can be disconnected. With 32 hits, a part with a fifth of its prior mass is missed with
// probability 1e-3. With 8e6 draws, a part with 1e-6 of the whole prior mass is missed with probability 3e-4.
constexpr std::size_t kSufficientHitCount = 32, kMinDrawCount = 1'000'000, kSufficientDrawCount = 8'000'000;
constexpr std::size_t kSweepsPerStep = 16;  // Between checkpoints.
// About one step in ten has a useful size, and a random walk needs some steps for each dimension.
constexpr std::size_t kBaseDiffusionSweepCount = 200, kDiffusionSweepsPerDimension = 20;
constexpr std::size_t kMaxDiffusionEvaluationCount = 1'000'000;  // No more than the search for the support.
// Crank-Nicolson steps range over 7 decades, and over a third of them are independent draws.
constexpr double kMinDiffusionLog10Step = -7, kMaxDiffusionLog10Step = 4;
constexpr double kMinDifferentialLog10Factor = -2;  // Lets steps follow a curved support.

double compute_standard_normal_log_density(MatrixView<const double> z, std::size_t column) {
  double log_density = -0.5 * z.row_count * kLogTwoPi;
  for (int r = 0; r < z.row_count; ++r) log_density -= square(z[r][column]) / 2;
  return log_density;
}

// Preconditioned Crank-Nicolson steps, which preserve the standard normal, on random subsets of the
// coordinates. The width of the support is unknown, so the subset size and the step size are log-uniform.
void propose_crank_nicolson_steps(MatrixView<double> z, const RandomKey& key) {
  for (std::size_t i = 0; i < z.column_count; ++i) {
    RandomStream random(key, i);
    const double step_size =
                     std::min(1.0, std::pow(10.0, std::lerp(kMaxDiffusionLog10Step, kMinDiffusionLog10Step,
                                                            random.draw_uniform()))),
                 inclusion_probability = std::pow(z.row_count, -random.draw_uniform());
    for (int r = 0; r < z.row_count; ++r) {
      if (random.draw_uniform() < inclusion_probability)
        z[r][i] = std::sqrt(1 - square(step_size)) * z[r][i] + step_size * random.draw_normal();
    }
  }
}

// Differential evolution steps, which follow a thin, oblique support that is straight in `parameterization`.
// Rejects by the prior before the model is evaluated: z is then infinite.
void propose_differential_steps(const ParameterSpace& space, const Parameterization& parameterization,
                                PointBatch& batch, const RandomKey& key) {
  const ReplicatedPoints& proposals = batch.points;
  const ReplicatedPoints current_points = proposals.copy_reparameterized(space, parameterization);
  const WalkerView current = current_points.get_view(), proposed = proposals.get_view();
  const std::size_t point_count = current.get_point_count();
  for (std::size_t i = 0; i < point_count; ++i) {
    RandomStream random(key["steps"], i);
    const std::size_t first_partner = random.draw_index(point_count),
                      second_partner = random.draw_index(point_count);
    const double factor = std::pow(10.0, kMinDifferentialLog10Factor * random.draw_uniform());
    for (int r = 0; r < current.dimension; ++r)
      proposed.get_z()[r][i] = current.get_z()[r][i] + factor * (current.get_z()[r][first_partner] -
                                                                 current.get_z()[r][second_partner]);
  }
  space.to_model_space(parameterization, proposed.get_z(), proposed.get_x(), proposed.get_log_prior());
  const std::vector log_priors(proposed.get_log_prior(), proposed.get_log_prior() + point_count);
  space.to_sampler_space(batch.parameterization, proposed.get_x(), proposed.get_z(),
                         proposed.get_log_prior());
  for (std::size_t i = 0; i < point_count; ++i) {
    const double log_jacobian = log_priors[i] - proposed.get_log_prior()[i],
                 log_ratio = compute_standard_normal_log_density(proposed.get_z(), i) + log_jacobian -
                             current.get_log_proposal_density()[i];
    if (!(std::log(RandomStream(key["accept"], i).draw_uniform()) < log_ratio))
      proposed.get_z()[0][i] = kInfinity;
  }
}

}  // namespace

bool SupportDiffusion::should_begin(std::size_t hit_count, std::size_t draw_count) {
  return hit_count > 0 &&
         draw_count >= (hit_count >= kSufficientHitCount ? kMinDrawCount : kSufficientDrawCount);
}

BatchSequence SupportDiffusion::run_step(const ParameterSpace& space, Parameterization parameterization,
                                         ReplicatedPoints& points, std::size_t point_count, RandomKey key) {
  if (!has_begun()) {
    std::vector<std::size_t> columns(point_count);
    for (std::size_t i = 0; i < point_count; ++i) columns[i] = i % points.get_point_count();
    points = points.select_columns(columns);
  }
  for (std::size_t sweep_index = sweep_count_ % kSweepsPerStep; sweep_index < kSweepsPerStep;
       ++sweep_index, ++sweep_count_) {
    PointBatch batch{.parameterization = parameterization, .points = points, .applies_error_policy = true};
    const WalkerView proposed = batch.points.get_view();
    if (sweep_index % 2 == 0) {
      propose_crank_nicolson_steps(proposed.get_z(), key[sweep_index]);
    } else {
      propose_differential_steps(
          space,
          sweep_index % 4 == 1 ? parameterization : space.make_parameterization(TransformKind::identity),
          batch, key[sweep_index]);
    }
    co_yield batch;
    for (std::size_t i = 0; i < proposed.get_point_count(); ++i) {
      if (proposed.get_log_density()[i] == -kInfinity) continue;
      proposed.get_log_proposal_density()[i] = compute_standard_normal_log_density(proposed.get_z(), i);
      copy_column(proposed.matrix, i, points.get_view().matrix, i);
    }
  }
}

bool SupportDiffusion::is_finished(const ReplicatedPoints& points) const {
  return sweep_count_ >=
             kBaseDiffusionSweepCount + kDiffusionSweepsPerDimension * points.get_view().dimension ||
         sweep_count_ * points.get_point_count() >= kMaxDiffusionEvaluationCount;
}

}  // namespace jaunt
