#include "sampler/estimators/sample_recorder.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sampler/estimators/draw_summary.hpp"

namespace jaunt {
namespace {

constexpr std::size_t kMaxHistoryLength = 256;

// Returns the model-space parameters at the sampler-space point `z`.
std::vector<double> compute_mode_center(const ParameterSpace& space, const Parameterization& parameterization,
                                        const std::vector<double>& z) {
  const ReplicatedPoints point(space, Points{z});
  const WalkerView view = point.get_view();
  space.to_model_space(parameterization, view.get_z(), view.get_x(), view.get_log_prior());
  std::vector<double> center;
  for (const int element : space.get_free_elements()) center.push_back(view.get_x()[element][0]);
  return center;
}

}  // namespace

std::vector<Estimate> make_unknown_estimates(const ParameterSpace& space) {
  const double not_a_number = std::nan("");
  std::vector<Estimate> estimates;
  for (const int element : space.get_free_elements()) {
    estimates.push_back({space.get_element_names()[element], not_a_number, not_a_number, not_a_number, 0,
                         not_a_number, not_a_number, not_a_number, not_a_number, not_a_number, not_a_number});
  }
  return estimates;
}

void set_log_evidence(const ParameterSpace& space, ValueWithError log_evidence, Summary& summary) {
  (space.has_flat_prior() ? summary.log_normalizer : summary.log_evidence) = log_evidence.value;
  (space.has_flat_prior() ? summary.log_normalizer_error : summary.log_evidence_error) = log_evidence.error;
}

SampleRecorder::SampleRecorder(const EvaluationContext& context, Ensemble& ensemble,
                               const AdaptationResult& adaptation, std::size_t mode_count,
                               std::size_t stored_draw_count, bool are_walkers_coupled)
    : context_(context),
      ensemble_(ensemble),
      adaptation_(adaptation),
      mode_count_(mode_count),
      are_walkers_coupled_(are_walkers_coupled),
      quantity_transforms_(select_quantity_transforms(context.get_space(), adaptation)),
      estimator_(make_estimator(are_walkers_coupled)),
      draw_buffer_(context.get_space(), ensemble.get_partition(), stored_draw_count) {}

RunningEstimator SampleRecorder::make_estimator(bool are_walkers_coupled) const {
  return {context_,
          ensemble_.get_partition(),
          adaptation_.centering_offsets,
          static_cast<int>(mode_count_),
          are_walkers_coupled,
          quantity_transforms_};
}

void SampleRecorder::record_sweep() {
  ensemble_.for_each_tile([&](const Tile& tile) { estimator_.add_walkers(tile); });
  draw_buffer_.record_sweep(ensemble_);
  record_mode_fractions();
}

void SampleRecorder::record_mode_fractions() {
  const std::int64_t sweep_stride = history_.sweep_indices.empty() ? 1 : history_.sweep_indices.front();
  if (get_sweep_count() % sweep_stride != 0) return;
  std::vector<double>& mode_fractions = history_.mode_fractions.emplace_back(mode_count_);
  for (const int h : {0, 1}) {
    const std::vector<std::int64_t> counts = ensemble_.count_walkers_by_mode(h, mode_fractions.size());
    for (std::size_t k = 0; k < mode_fractions.size(); ++k)
      mode_fractions[k] +=
          static_cast<double>(counts[k]) / static_cast<double>(ensemble_.get_partition().get_walker_count());
  }
  history_.sweep_indices.push_back(get_sweep_count());
  if (history_.sweep_indices.size() < kMaxHistoryLength) return;
  for (std::size_t i = 0; i < kMaxHistoryLength / 2; ++i) {
    history_.sweep_indices[i] = history_.sweep_indices[2 * i + 1];
    history_.mode_fractions[i] = history_.mode_fractions[2 * i + 1];
  }
  history_.sweep_indices.resize(kMaxHistoryLength / 2);
  history_.mode_fractions.resize(kMaxHistoryLength / 2);
}

ReplicatedPoints SampleRecorder::gather_draws(std::size_t max_draw_count) {
  ReplicatedPoints draws = draw_buffer_.gather_draws(context_, ensemble_, max_draw_count);
  draws.reparameterize(context_.get_space(), adaptation_.parameterization);
  return draws.select_in_support();
}

// Estimates from the current walker positions, with standard errors inflated for the ESS of the points from
// which the walkers were initialized.
PosteriorEstimates SampleRecorder::estimate_from_initial_positions() {
  RunningEstimator single_sweep_estimator = make_estimator(false);
  single_sweep_estimator.begin_chain_sweep();
  ensemble_.for_each_tile([&](const Tile& tile) { single_sweep_estimator.add_walkers(tile); });
  PosteriorEstimates estimates = single_sweep_estimator.compute_estimates();
  WeightedAverages& chain = estimates.chain;
  const double ess =
      1 / (1 / adaptation_.ess + 1 / static_cast<double>(ensemble_.get_partition().get_walker_count()));
  for (std::size_t q = 0; q < chain.means.size(); ++q) chain.means[q].error = chain.sds[q] / std::sqrt(ess);
  for (ValueWithError& mode_weight : chain.mode_weights)
    mode_weight.error = std::sqrt(mode_weight.value * (1 - mode_weight.value) / ess);
  estimates.ess = ess;
  return estimates;
}

void SampleRecorder::fill_result(const Points& mode_centers, bool may_have_transient, Result& result) {
  const ParameterSpace& space = context_.get_space();
  const PosteriorEstimates estimates = get_sweep_count() >= get_min_sweep_count() / 4
                                           ? estimator_.compute_estimates(may_have_transient)
                                           : estimate_from_initial_positions();
  const WeightedAverages& preferred = estimates.get_preferred_averages();
  Summary& summary = result.summary;
  summary.sweeps = get_sweep_count();
  summary.estimator = estimates.uses_importance_estimates ? "importance" : "chain";
  summary.min_ess = estimates.ess;
  if (const auto evidence = estimates.get_log_evidence()) set_log_evidence(space, *evidence, summary);
  for (std::size_t q = 0; q < summary.parameters.size(); ++q) {
    summary.parameters[q] = {summary.parameters[q].name, preferred.means[q].value, preferred.sds[q],
                             preferred.means[q].error, preferred.compute_ess(q)};
  }

  std::vector<int> order(preferred.mode_weights.size()), summary_indices(order.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) {
    return preferred.mode_weights[a].value > preferred.mode_weights[b].value;
  });
  result.history = history_;
  for (const int mode_index : order) {
    const std::size_t summary_index = summary.modes.size();
    summary_indices[mode_index] = static_cast<int>(summary_index);
    summary.modes.push_back(
        {preferred.mode_weights[mode_index].value, preferred.mode_weights[mode_index].error,
         compute_mode_center(space, adaptation_.parameterization, mode_centers[mode_index])});
    for (std::size_t t = 0; t < history_.mode_fractions.size(); ++t)
      result.history.mode_fractions[t][summary_index] = history_.mode_fractions[t][mode_index];
  }
  summarize_draws(context_, ensemble_, draw_buffer_, summary_indices, quantity_transforms_,
                  are_walkers_coupled_, result);
  if (get_sweep_count() == 0) summary.draws_ess = std::min(summary.draws_ess, estimates.ess);
}

void SampleRecorder::serialize(Archive& archive) {
  if (!archive.serialize_if_stored("quantity_transforms", quantity_transforms_)) quantity_transforms_.clear();
  if (archive.is_loading()) estimator_ = make_estimator(are_walkers_coupled_);
  archive("record", estimator_);
  archive("store", draw_buffer_);
  archive("history_sweeps", history_.sweep_indices);
  archive("history_shares", history_.mode_fractions);
}

}  // namespace jaunt
