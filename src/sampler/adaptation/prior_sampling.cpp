#include "sampler/adaptation/prior_sampling.hpp"

#include <cmath>
#include <ranges>

#include "sampler/adaptation/batch_width.hpp"
#include "sampler/adaptation/proposal_batch.hpp"
#include "target/sentinel_values.hpp"

namespace jaunt {
namespace {

// The first batch has three times the required count, so that it suffices if a third is in the support.
constexpr double kFirstPriorBatchRatio = 3;
// Each later batch doubles the draws, up to a size that bounds the memory.
constexpr double kMaxPriorBatchSize = 50'000;
// In high dimensions, the draws need only determine the defensive component that is fitted to the prior.
constexpr double kMaxRequiredDrawCount = 2000, kRequiredDrawsPerDimension = 3;

std::size_t compute_required_draw_count(double fit_ess, int dimension) {
  return static_cast<std::size_t>(
      std::ceil(std::min(2 * fit_ess, kMaxRequiredDrawCount + kRequiredDrawsPerDimension * dimension)));
}

}  // namespace

double PriorSampling::get_outside_support_fraction() const {
  return draw_count_ == 0 ? 0
                          : static_cast<double>(outside_support_count_) / static_cast<double>(draw_count_);
}

BatchSequence PriorSampling::draw_batch(AdaptationState& state, RandomKey key) {
  const int d = context_->get_space().get_dimension();
  const std::size_t draw_count = round_to_batch_width(
      std::max(kFirstPriorBatchRatio * static_cast<double>(compute_required_draw_count(fit_ess_, d)),
               std::min(static_cast<double>(draw_count_), kMaxPriorBatchSize)));
  MixtureProposal prior{
      {ModeProposal::make_gaussian(Gaussian::make_diagonal(std::vector(d, 0.0), std::vector(d, 1.0)))},
      {1},
      {}};
  prior.modes[0].tail_weight = 0;
  ProposalBatch batch = draw_proposal_batch(context_->get_space(), state.mode_set.parameterization, prior,
                                            prior.compute_mixture_weights(), draw_count, key);
  co_yield batch;
  batch.remove_outside_support();
  ReplicatedPoints& draws = state.annealing_samples.prior_draws;
  draws.append_points(batch.points);
  if (register_sentinel_values(*context_, draws.get_view())) draws = draws.select_in_support();
  draw_count_ += draw_count;
  outside_support_count_ = draw_count_ - draws.get_point_count();
}

BatchSequence PriorSampling::run_step(AdaptationState& state, RandomKey key, bool& is_finished) {
  const ParameterSpace& space = context_->get_space();
  ReplicatedPoints& draws = state.annealing_samples.prior_draws;
  const std::size_t required_count = compute_required_draw_count(fit_ess_, space.get_dimension()),
                    hit_count = draw_count_ - outside_support_count_;
  const bool needs_diffusion =
      hit_count < required_count && SupportDiffusion::should_begin(hit_count, draw_count_);
  co_yield std::ranges::elements_of(
      needs_diffusion
          ? support_diffusion_.run_step(space, state.mode_set.parameterization, draws, required_count, key)
          : draw_batch(state, key));
  is_finished =
      needs_diffusion ? support_diffusion_.is_finished(draws) : draws.get_point_count() >= required_count;
  if (is_finished)
    state.sample_buffer.add_batch(draws,
                                  needs_diffusion ? draw_count_ * required_count / hit_count : draw_count_);
}

// In the checkpoint format, these entries follow those of Annealing under the same prefix.
void PriorSampling::serialize(Archive& archive) {
  archive("surveyed", draw_count_);
  archive("impossible", outside_support_count_);
  archive.serialize_if_stored("support_diffusion", support_diffusion_);
}

}  // namespace jaunt
