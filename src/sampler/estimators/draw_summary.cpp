#include "sampler/estimators/draw_summary.hpp"

#include <cmath>
#include <numeric>
#include <optional>

#include "core/numbers.hpp"
#include "model/priors/parameter_layout.hpp"
#include "sampler/estimators/heavy_tails.hpp"
#include "sampler/estimators/moment_accumulator.hpp"
#include "sampler/estimators/periodic_summary.hpp"
#include "stats/sample_quantiles.hpp"

namespace jaunt {
namespace {

constexpr std::array kQuantileLevels{0.05, 0.5, 0.95};

/// The statistics of one parameter or derived quantity that are estimated from a subsample of the draws.
struct QuantitySample {
  std::optional<PeriodicSummary> periodic;
  const QuantityTransform* clamp = nullptr;  ///< Applies to the moments only.
  SampleQuantiles quantiles;                 ///< Of the unwrapped values, if the quantity is periodic.

  void unwrap_values(std::span<double> values) const {
    if (!periodic) return;
    for (double& value : values) value = periodic->unwrap_value(value);
  }
  double clamp_value(double value) const { return clamp != nullptr ? clamp->transform_value(value) : value; }
};

std::vector<QuantitySample> make_quantity_samples(const ParameterSpace& space, MatrixView<double> rows,
                                                  const Summary& summary,
                                                  std::span<const QuantityTransform> running_transforms) {
  const std::vector<Prior> priors = list_free_element_priors(space.get_parameters());
  std::vector<QuantitySample> samples;
  for (int q = 0; q < rows.row_count; ++q) {
    const std::span values(rows[q], rows.column_count);
    const QuantityTransform* transform = find_quantity_transform(running_transforms, q);
    QuantitySample& sample = samples.emplace_back(std::nullopt, nullptr, SampleQuantiles({}));
    if (q < std::ssize(priors) && priors[q].periodic) {
      sample.periodic.emplace(priors[q], values, summary.parameters[q], transform);
    } else {
      sample.clamp = transform;
    }
    sample.unwrap_values(values);
    sample.quantiles = SampleQuantiles({values.begin(), values.end()});
  }
  return samples;
}

// Fills all rows of Draws::Segment::values except the last (the mode index) for the points `x`.
void compute_output_rows(const EvaluationContext& context, MatrixView<const double> x,
                         const double* log_likelihood, PaddedMatrix<double>& output_rows) {
  const ParameterSpace& space = context.get_space();
  const int parameter_count = static_cast<int>(space.get_free_elements().size());
  const int derived_count = static_cast<int>(context.model.likelihood->get_derived_names().size());
  output_rows.reshape(parameter_count + derived_count + 3, x.column_count);
  for (int p = 0; p < parameter_count; ++p)
    std::copy_n(x[space.get_free_elements()[p]], x.column_count, output_rows[p]);
  if (derived_count > 0)
    context.evaluate_derived(x, output_rows.get_view().slice_rows(parameter_count, derived_count));
  std::copy_n(log_likelihood, x.column_count, output_rows[parameter_count + derived_count]);
  thread_local PaddedMatrix<double> z;
  z.reshape(space.get_dimension(), x.column_count);
  space.to_sampler_space(space.make_parameterization(TransformKind::identity), x, z,
                         output_rows[parameter_count + derived_count + 1]);
}

Draws make_draw_matrices(const EvaluationContext& context, Ensemble& ensemble,
                         const ThinnedDrawBuffer& draw_buffer, std::span<const int> summary_indices,
                         int row_count) {
  Draws draws{draw_buffer.get_total_walker_count(0) + draw_buffer.get_total_walker_count(1),
              draw_buffer.get_draws_per_walker(),
              {}};
  for (const int h : {0, 1}) {
    PaddedMatrix<double> values(row_count, draw_buffer.get_local_walker_count(h) * draws.draws_per_walker);
    context.for_each_tile(
        draw_buffer.get_local_walker_count(h), kLanes,
        [&](std::size_t first_index, std::size_t walker_count) {
          // A walker's draws are contiguous, so this writes 8 of them (one cache line) at a time.
          thread_local std::array<PaddedMatrix<double>, 8> tiles;
          for (std::size_t first_draw_index = 0; first_draw_index < draws.draws_per_walker;
               first_draw_index += tiles.size()) {
            const std::size_t draw_count = std::min(tiles.size(), draws.draws_per_walker - first_draw_index);
            for (std::size_t t = 0; t < draw_count; ++t) {
              const ThinnedDrawBuffer::Snapshot snapshot =
                  draw_buffer.get_snapshot(ensemble, h, first_draw_index + t);
              compute_output_rows(context, snapshot.x.slice_columns(first_index, walker_count),
                                  snapshot.log_likelihood + first_index, tiles[t]);
              for (std::size_t w = 0; w < walker_count; ++w)
                tiles[t][row_count - 1][w] =
                    summary_indices[static_cast<std::size_t>(snapshot.mode_indices[first_index + w])];
            }
            for (int r = 0; r < row_count; ++r) {
              std::array<const double*, 8> source_rows{};
              for (std::size_t t = 0; t < draw_count; ++t) source_rows[t] = tiles[t][r];
              double* destination = values[r] + first_index * draws.draws_per_walker + first_draw_index;
              for (std::size_t w = 0; w < walker_count; ++w) {
                for (std::size_t t = 0; t < draw_count; ++t)
                  destination[w * draws.draws_per_walker + t] = source_rows[t][w];
              }
            }
          }
        });
    draws.segments.push_back(
        {h * draw_buffer.get_total_walker_count(0) + draw_buffer.get_first_index(h), std::move(values)});
  }
  return draws;
}

// Returns the mean and standard error of each quantity, and of the indicators that it is <= each subsample
// quantile.
WeightedAverages compute_draw_averages(const EvaluationContext& context, const Draws& draws,
                                       Ensemble& ensemble, const ThinnedDrawBuffer& draw_buffer,
                                       std::span<const QuantitySample> samples, bool are_walkers_coupled) {
  const EnsemblePartition& partition = ensemble.get_partition();
  const std::vector<int>& free_elements = context.get_space().get_free_elements();
  std::vector<double> shifts;
  for (const QuantitySample& sample : samples)
    shifts.push_back(sample.clamp_value(sample.quantiles.get_quantile(0.5)));
  const int quantity_count = static_cast<int>(samples.size());
  // With one draw per walker there is no time series, and such draws are independent at equilibrium.
  MomentAccumulator accumulator(partition, shifts, 0, 3 * quantity_count,
                                are_walkers_coupled && draws.draws_per_walker > 8);
  for (std::size_t t = 0; t < draws.draws_per_walker; ++t) {
    accumulator.begin_sweep();
    for (const int h : {0, 1}) {
      const ThinnedDrawBuffer::Snapshot snapshot = draw_buffer.get_snapshot(ensemble, h, t);
      context.for_each_tile(
          draw_buffer.get_local_walker_count(h), partition.group_size,
          [&](std::size_t first_index, std::size_t tile_width) {
            thread_local PaddedMatrix<double> tile;
            tile.reshape(quantity_count + 1, tile_width);
            std::vector<const double*> rows;
            for (int q = 0; q < quantity_count; ++q) {
              double *values = tile[q], *indicators = tile[quantity_count];
              if (q < std::ssize(free_elements)) {  // Parameters are contiguous in draw_buffer.
                std::copy_n(snapshot.x[free_elements[q]] + first_index, tile_width, values);
              } else {
                const double* source = draws.segments[h].values[q] + first_index * draws.draws_per_walker + t;
                for (std::size_t w = 0; w < tile_width; ++w) values[w] = source[w * draws.draws_per_walker];
              }
              rows.push_back(values);
              samples[q].unwrap_values({values, tile_width});
              for (int l = 0; l < 3; ++l) {
                const double threshold = samples[q].quantiles.get_quantile(kQuantileLevels[l]);
                for (std::size_t w = 0; w < tile_width; ++w) indicators[w] = values[w] <= threshold ? 1 : 0;
                accumulator.add_auxiliary_values(h, first_index, tile_width, 3 * q + l, indicators);
              }
              for (std::size_t w = 0; w < tile_width; ++w) values[w] = samples[q].clamp_value(values[w]);
            }
            accumulator.add_columns(h, first_index, tile_width, get_unit_weights(tile_width), rows, nullptr);
          });
    }
  }
  return accumulator.compute_averages(context.communicator);
}

void compute_mode_means(const ParameterSpace& space, WalkerView sample, std::span<const int> summary_indices,
                        Summary& summary) {
  const Parameterization identity_parameterization = space.make_parameterization(TransformKind::identity);
  std::vector<std::vector<std::size_t>> draws_by_mode(summary.modes.size());
  for (std::size_t i = 0; i < sample.get_point_count(); ++i)
    draws_by_mode[summary_indices[static_cast<std::size_t>(sample.get_mode_indices()[i])]].push_back(i);
  for (std::size_t m = 0; m < summary.modes.size(); ++m) {
    for (std::size_t p = 0; p < summary.parameters.size(); ++p) {
      const int element = space.get_free_elements()[p];
      std::vector<double> values;
      values.reserve(draws_by_mode[m].size());
      for (const std::size_t i : draws_by_mode[m]) values.push_back(sample.get_x()[element][i]);
      if (values.size() < 30) break;
      const ParameterSpace::ParameterBlock& block = *std::prev(std::ranges::upper_bound(
          space.get_blocks(), element, {}, &ParameterSpace::ParameterBlock::first_element));
      double& mean = summary.modes[m].mean[p];
      mean = summary.modes.size() == 1
                 ? summary.parameters[p].mean
                 : std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
      if (block.period > 0)
        mean = compute_circular_mean(values, identity_parameterization.branch_cuts[block.first_coordinate],
                                     block.period);
    }
  }
}

// Completes the estimate of quantity `q` from the statistics of all draws.
void complete_estimate(std::size_t q, const QuantitySample& sample, const WeightedAverages& averages,
                       Summary& summary) {
  const std::size_t parameter_count = summary.parameters.size();
  Estimate& estimate = q < parameter_count ? summary.parameters[q] : summary.derived[q - parameter_count];
  if (q >= parameter_count || sample.periodic)
    estimate = {estimate.name, averages.means[q].value, averages.sds[q], averages.means[q].error,
                averages.compute_ess(q)};
  const std::array values{&estimate.q05, &estimate.q50, &estimate.q95};
  const std::array errors{&estimate.q05_error, &estimate.q50_error, &estimate.q95_error};
  for (std::size_t l = 0; l < 3; ++l) {
    ValueWithError empirical_cdf = averages.auxiliary_means[3 * q + l];
    if (sample.periodic) empirical_cdf.error += sample.periodic->get_cdf_error();
    const ValueWithError quantile =
        sample.quantiles.compute_corrected_quantile(kQuantileLevels[l], empirical_cdf);
    *values[l] = quantile.value;
    *errors[l] = quantile.error;
  }
  if (sample.periodic) estimate = sample.periodic->make_estimate(estimate, summary.notes);
  // Any clamped fraction above 1e-20 gives a root mean square above this threshold.
  if (sample.clamp != nullptr &&
      std::hypot(estimate.mean, estimate.sd) > 1e-10 * QuantityTransform::kMaxMagnitude) {
    estimate.mean = estimate.sd = estimate.mean_error = std::nan("");
    summary.notes.push_back(estimate.name +
                            " has tails so heavy that its mean and sd overflow. Use its quantiles.");
  } else if (std::isnan(estimate.mean)) {
    summary.notes.push_back(estimate.name +
                            " is not finite at some draws. Its quantiles exclude the draws where it is NaN.");
  }
}

void find_max_posterior_draw(const EvaluationContext& context, const Draws& draws, Summary& summary) {
  const std::size_t parameter_count = summary.parameters.size();
  std::vector<double> best_draw(parameter_count + 1, -kInfinity);  // The log posterior, then the point.
  for (const Draws::Segment& segment : draws.segments) {
    const int row_count = segment.values.get_row_count();
    for (std::size_t i = 0; i < segment.values.get_column_count(); ++i) {
      const double log_posterior = segment.values[row_count - 3][i] + segment.values[row_count - 2][i];
      if (!(log_posterior >= best_draw[0])) continue;
      std::vector<double> point =
          copy_column_values(segment.values.get_view().slice_rows(0, static_cast<int>(parameter_count)), i);
      point.insert(point.begin(), log_posterior);
      best_draw = std::max(best_draw, point);
    }
  }
  const std::vector<double> rank_best_draws = context.communicator.all_gather(best_draw);
  for (auto iterator = rank_best_draws.begin(); iterator != rank_best_draws.end();
       iterator += std::ssize(best_draw))
    best_draw = std::max(best_draw, std::vector(iterator, iterator + std::ssize(best_draw)));
  summary.best_log_posterior = best_draw[0];
  summary.best_point.assign(best_draw.begin() + 1, best_draw.end());
}

}  // namespace

void summarize_draws(const EvaluationContext& context, Ensemble& ensemble,
                     const ThinnedDrawBuffer& draw_buffer, std::span<const int> summary_indices,
                     std::span<const QuantityTransform> running_transforms, bool are_walkers_coupled,
                     Result& result) {
  Summary& summary = result.summary;
  const std::size_t parameter_count = summary.parameters.size();
  for (const std::string& name : context.model.likelihood->get_derived_names())
    summary.derived.push_back({name});
  const std::size_t quantity_count = parameter_count + summary.derived.size();
  result.draws = make_draw_matrices(context, ensemble, draw_buffer, summary_indices,
                                    static_cast<int>(quantity_count) + 3);

  const ReplicatedPoints sample = draw_buffer.gather_draws(
      context, ensemble, std::clamp<std::size_t>(200000 / quantity_count, 4000, 16000));
  PaddedMatrix<double> output_rows;
  compute_output_rows(context, sample.get_view().get_x(), sample.get_view().get_log_likelihood(),
                      output_rows);
  const std::vector<QuantitySample> samples = make_quantity_samples(
      context.get_space(), output_rows.get_view().slice_rows(0, static_cast<int>(quantity_count)), summary,
      running_transforms);
  const WeightedAverages averages =
      compute_draw_averages(context, result.draws, ensemble, draw_buffer, samples, are_walkers_coupled);
  for (std::size_t q = 0; q < quantity_count; ++q) complete_estimate(q, samples[q], averages, summary);
  std::vector<std::size_t> first_mode_columns;
  for (std::size_t i = 0; i < sample.get_point_count(); ++i) {
    if (summary_indices[static_cast<std::size_t>(sample.get_view().get_mode_indices()[i])] == 0)
      first_mode_columns.push_back(i);
  }
  add_heavy_tail_notes(output_rows.get_view(), first_mode_columns, summary);
  summary.draws_ess = averages.compute_min_ess(parameter_count);
  compute_mode_means(context.get_space(), sample.get_view(), summary_indices, summary);
  find_max_posterior_draw(context, result.draws, summary);
}

}  // namespace jaunt
