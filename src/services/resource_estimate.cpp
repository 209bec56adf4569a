#include "services/resource_estimate.hpp"

#include <algorithm>
#include <cmath>
#include "config/start_points.hpp"

#include "core/format.hpp"
#include "core/numbers.hpp"
#include "core/profiler.hpp"
#include "model/point_evaluation.hpp"
#include "parallel/threads.hpp"
#include "sampler/sampler.hpp"
#include "sampler/sampler_selection.hpp"
#include "services/storage_estimate.hpp"
#include "storage/checkpoint_store.hpp"

namespace jaunt {
namespace {

constexpr std::size_t kMaxTimedEvaluationCount = 1000, kMaxPriorDrawValueCount = 4'000'000;
constexpr double kMinPilotWalkerCount = 512, kMaxPilotWalkerCount = 65536;
constexpr double kMaxWarmUpPilotWalkerCount =
    1 << 18;  // Limits the memory of the ensemble that follows warm-up.
constexpr double kBatchLatencySeconds =
    10e-6;  // Per doubling of the workers: five collectives, at 2 us per message.
constexpr double kMinWalkersPerWorker = 32;  // One SIMD vector in each half. Fewer take no less time.

/// Returns the mean time of a likelihood evaluation inside the support and its coefficient of variation,
/// measured on the root rank.
std::pair<double, double> time_evaluations(const Model& model, const Points& points, double max_seconds,
                                           const Communicator& communicator) {
  double evaluation_count = 0, sum = 0, sum_of_squares = 0;
  communicator.run_on_root([&] {
    const double deadline = read_clock_seconds() + max_seconds;
    for (const auto& point : points) {
      const double start_time = read_clock_seconds(), value = evaluate_log_likelihood(model, point),
                   end_time = read_clock_seconds();
      // Skip points outside the support, which often return early, and the first evaluation, which includes
      // model loading.
      if (&point == &points.front() ? end_time < deadline : value == -kInfinity && evaluation_count > 0)
        continue;
      evaluation_count += 1;
      sum += end_time - start_time;
      sum_of_squares += square(end_time - start_time);
      if (end_time >= deadline) break;
    }
  });
  const double mean = communicator.all_reduce_max(sum / std::max(evaluation_count, 1.0));
  return {mean,
          communicator.all_reduce_max(
              sum > 0 ? std::sqrt(std::max(sum_of_squares * evaluation_count / square(sum) - 1, 0.0)) : 0)};
}

/// A Gaussian likelihood centered on the prior median, with sd equal to 0.1 times the prior's interquartile
/// range.
class SurrogateLikelihood final : public Likelihood {
 public:
  SurrogateLikelihood(const Model& model, const Points& draws)
      : has_gradient_(model.likelihood->has_gradient()),
        derived_names_(model.likelihood->get_derived_names()) {
    for (int element = 0; element < model.space.get_element_count(); ++element) {
      std::vector<double> values;
      for (const auto& point : draws) values.push_back(point[element]);
      std::ranges::sort(values);
      const double interquartile_range = values[values.size() * 3 / 4] - values[values.size() / 4];
      centers_.push_back(values[values.size() / 2]);
      inverse_scales_.push_back(interquartile_range > 0 ? 10 / interquartile_range : 0);
    }
  }

  void evaluate_points(const double* points, std::span<double> values) const override {
    for (double& value : values) {
      value = 0;
      for (std::size_t i = 0; i < centers_.size(); ++i)
        value -= square((*points++ - centers_[i]) * inverse_scales_[i]) / 2;
    }
  }
  bool has_gradient() const override { return has_gradient_; }
  void evaluate_gradients(const double* points, std::span<double> values, double* gradients) const override {
    evaluate_points(points, values);
    for (std::size_t p = 0; p < values.size(); ++p) {
      for (std::size_t i = 0; i < centers_.size(); ++i)
        *gradients++ = (centers_[i] - *points++) * square(inverse_scales_[i]);
    }
  }
  std::vector<std::string> get_derived_names() const override { return derived_names_; }
  void evaluate_derived(const double* points, std::size_t point_count, double* derived) const override {
    for (std::size_t i = 0; i < point_count; ++i)
      derived = std::fill_n(derived, derived_names_.size(), points[i * centers_.size()]);
  }

 private:
  bool has_gradient_;
  std::vector<std::string> derived_names_;
  std::vector<double> centers_, inverse_scales_;
};

/// Returns `settings` with at most `max_walker_count` walkers, and the same ESS per walker.
Settings reduce_walker_count(const ResolvedSettings& resolved_settings, double max_walker_count) {
  Settings settings = resolved_settings.settings;
  const auto walker_count = static_cast<double>(resolved_settings.walker_count);
  if (walker_count <= max_walker_count) return settings;
  settings.walkers = static_cast<std::int64_t>(max_walker_count);
  settings.ess *= std::floor(max_walker_count) / walker_count;
  return settings;
}

/// The cost of warm-up or of sampling.
struct PhaseCost {
  BatchHistogram batches;
  double elapsed_seconds = 0;

  PhaseCost scale_batches(double count_factor, double width_factor) const {
    PhaseCost scaled{{}, elapsed_seconds * count_factor * width_factor};
    scaled.batches.add_scaled(batches, count_factor, width_factor);
    return scaled;
  }
};

/// Steps `sampler` until it leaves warm-up if `is_warm_up`, and otherwise until it finishes, or until the
/// clock time `deadline`.
PhaseCost run_phase(Sampler& sampler, bool is_warm_up, double deadline, const Communicator& communicator) {
  const double start_time = read_clock_seconds();
  while (!sampler.is_finished() && !(is_warm_up && sampler.get_progress().remaining_evaluation_count) &&
         !communicator.all_reduce_or(read_clock_seconds() >= deadline))
    sampler.step();
  return {sampler.collect_batches(), communicator.all_reduce_max(read_clock_seconds() - start_time)};
}

/// A short run with at most `max_walker_count` walkers, whose sampling phase is extrapolated to the full run.
struct PilotRun {
  PilotRun(const Model& model, const ResolvedSettings& resolved_settings, double max_walker_count,
           double max_seconds, const Communicator& communicator) {
    const ResolvedSettings pilot_settings(model.space,
                                          reduce_walker_count(resolved_settings, max_walker_count));
    walker_count = static_cast<double>(pilot_settings.walker_count);
    const double walker_ratio = static_cast<double>(resolved_settings.walker_count) / walker_count;
    Sampler sampler(model, pilot_settings.settings, communicator);
    const double deadline = read_clock_seconds() + max_seconds;
    warm_up = run_phase(sampler, true, deadline, communicator);
    sampling = run_phase(sampler, false, deadline, communicator);
    const double warm_up_evaluation_count = warm_up.batches.count_calls(),
                 sampling_evaluation_count = sampling.batches.count_calls();
    const double summary_start_time = read_clock_seconds();
    const auto sweep_count = static_cast<double>(sampler.get_result().summary.sweeps);
    const double summary_seconds = communicator.all_reduce_max(read_clock_seconds() - summary_start_time);
    is_finished = sampler.is_finished();
    is_warm_up_finished = is_finished || sampling_evaluation_count > 0;

    const double duration_ratio =
        is_finished ? 1
                    : 1 + static_cast<double>(sampler.get_progress().remaining_evaluation_count.value_or(0)) /
                              std::max(sampling_evaluation_count, 1.0);
    const double budget_ratio =
        std::max(static_cast<double>(resolved_settings.max_evaluation_count) - warm_up_evaluation_count,
                 0.0) /
        std::max(sampling_evaluation_count, 1.0);
    const double sweep_ratio = std::min(duration_ratio, std::max(budget_ratio, 1.0) / walker_ratio);
    sampling = sampling.scale_batches(sweep_ratio, walker_ratio);
    const StorageEstimate pilot_storage(model, pilot_settings, sweep_count),
        full_storage(model, resolved_settings, std::max(sweep_count, 1.0) * sweep_ratio);
    memory_bytes =
        communicator.all_reduce_max(read_peak_memory_bytes()) +
        (full_storage.get_memory_bytes() - pilot_storage.get_memory_bytes()) / communicator.get_rank_count();
    disk_bytes =
        static_cast<double>(compute_checkpoint_bytes([&](Archive& archive) { sampler.serialize(archive); })) +
        full_storage.checkpoint_bytes - pilot_storage.checkpoint_bytes + full_storage.result_bytes;
    output_seconds = summary_seconds * full_storage.result_bytes / pilot_storage.result_bytes +
                     disk_bytes / kDiskBytesPerSecond;
  }

  BatchHistogram merge_batches() const {
    BatchHistogram batches = warm_up.batches;
    batches.add_scaled(sampling.batches);
    return batches;
  }

  bool is_warm_up_finished = false, is_finished = false;
  PhaseCost warm_up, sampling;
  double walker_count = 0, output_seconds = 0, memory_bytes = 0, disk_bytes = 0;
};

/// Warm-up has wider batches with more walkers. Returns the warm-up of `pilot_run`, scaled as that of
/// `surrogate` scales from the pilot's walker count to the full one.
PhaseCost extrapolate_warm_up(const PilotRun& pilot_run, const Model& surrogate,
                              const ResolvedSettings& resolved_settings, double max_seconds,
                              const Communicator& communicator) {
  if (pilot_run.walker_count == static_cast<double>(resolved_settings.walker_count)) return pilot_run.warm_up;
  const double deadline = read_clock_seconds() + max_seconds;
  std::vector<BatchHistogram> batches;
  for (const double walker_count : {pilot_run.walker_count, kMaxWarmUpPilotWalkerCount}) {
    Sampler sampler(surrogate, reduce_walker_count(resolved_settings, walker_count), communicator);
    batches.push_back(run_phase(sampler, true, deadline, communicator).batches);
    if (!sampler.get_progress().remaining_evaluation_count) return pilot_run.warm_up;
  }
  const double count_factor = batches[1].count_batches() / batches[0].count_batches();
  return pilot_run.warm_up.scale_batches(count_factor,
                                         batches[1].count_calls() / batches[0].count_calls() / count_factor);
}

/// Forecasts wall times on any number of workers from times that were measured on `pilot_worker_count`.
struct TimeModel {
  double pilot_worker_count, call_seconds, call_time_cv;

  /// The sampler's own work is divided among at most `max_parallelism` workers.
  double forecast_seconds(const PhaseCost& phase, double worker_count, double max_parallelism) const {
    const BatchHistogram& batches = phase.batches;
    const double pilot_model_seconds = batches.model_seconds / std::max(batches.count_calls(), 1.0) *
                                       batches.compute_critical_path(pilot_worker_count, call_time_cv);
    const double sampler_seconds = std::max(phase.elapsed_seconds - pilot_model_seconds, 0.0) *
                                   std::min(pilot_worker_count, max_parallelism) /
                                   std::min(worker_count, max_parallelism);
    const double latency_seconds = batches.count_batches() * kBatchLatencySeconds *
                                   std::max(std::log2(worker_count / pilot_worker_count), 0.0);
    return call_seconds * batches.compute_critical_path(worker_count, call_time_cv) + sampler_seconds +
           latency_seconds;
  }
};

}  // namespace

ResourceEstimate estimate_resources(const Model& model, const Settings& settings, double max_seconds,
                                    std::optional<std::int64_t> core_count,
                                    const Communicator& communicator) {
  ResolvedSettings resolved_settings(model.space, settings);
  validate_dimension(model, resolved_settings);
  if (prefers_gradient_sampler(model, resolved_settings))
    resolved_settings = resolved_settings.make_gradient_settings();
  const int rank_count = communicator.get_rank_count();
  const auto thread_count = static_cast<int>(communicator.all_reduce_max(get_thread_count()));
  ResourceEstimate estimate{rank_count, thread_count,
                            core_count.value_or(std::int64_t{rank_count} * thread_count),
                            static_cast<std::int64_t>(resolved_settings.walker_count)};
  const Points draws = draw_prior_points(
      model.space, std::clamp<std::size_t>(kMaxPriorDrawValueCount / model.space.get_element_count(), 16,
                                           kMaxTimedEvaluationCount));
  const auto time_model_calls = [&](double seconds) {
    std::tie(estimate.evaluation_seconds, estimate.evaluation_time_cv) =
        time_evaluations(model, settings.start.empty() ? draws : settings.start, seconds, communicator);
  };
  time_model_calls(max_seconds / 10);
  const double local_worker_count = rank_count * (model.likelihood->is_thread_safe() ? thread_count : 1);

  // Start points are far from the surrogate's mode, so keep them only if required.
  ResolvedSettings surrogate_settings = resolved_settings;
  if (!model.space.has_flat_prior() && settings.warm_up)
    set_start_from_points({}, surrogate_settings.settings);
  const Model surrogate{model.space, std::make_shared<SurrogateLikelihood>(model, draws)};
  PilotRun pilot_run(surrogate, surrogate_settings, kMinPilotWalkerCount, max_seconds / 4, communicator);
  bool uses_user_model = false;
  if (pilot_run.warm_up.batches.compute_critical_path(local_worker_count) * estimate.evaluation_seconds <
      max_seconds) {
    const double pilot_walker_count =
        std::clamp(max_seconds * local_worker_count / (30 * estimate.evaluation_seconds),
                   kMinPilotWalkerCount, kMaxPilotWalkerCount);
    const PilotRun user_model_run(model, resolved_settings, pilot_walker_count, max_seconds, communicator);
    const BatchHistogram batches = user_model_run.merge_batches();
    uses_user_model =
        user_model_run.is_warm_up_finished || batches.count_calls() > pilot_run.merge_batches().count_calls();
    if (uses_user_model) {
      pilot_run = user_model_run;
      estimate.evaluation_seconds = batches.model_seconds / std::max(batches.count_calls(), 1.0);
    }
  } else {
    time_model_calls(max_seconds * 3 / 4);  // The mean of a few uneven calls is imprecise.
  }
  pilot_run.warm_up =
      extrapolate_warm_up(pilot_run, surrogate, surrogate_settings, max_seconds / 4, communicator);

  const TimeModel time_model{local_worker_count, estimate.evaluation_seconds, estimate.evaluation_time_cv};
  // Every rank repeats most of warm-up's own work.
  const auto forecast_run_seconds = [&](double worker_count) {
    return time_model.forecast_seconds(pilot_run.warm_up, worker_count, 1) +
           time_model.forecast_seconds(
               pilot_run.sampling, worker_count,
               std::max(static_cast<double>(estimate.walker_count) / kMinWalkersPerWorker, 1.0)) +
           pilot_run.output_seconds;
  };
  const double worker_count = core_count ? static_cast<double>(*core_count) : local_worker_count;
  const auto total_core_count = static_cast<double>(estimate.core_count);
  const BatchHistogram batches = pilot_run.merge_batches();
  estimate.evaluation_count = batches.count_calls();
  estimate.run_seconds = forecast_run_seconds(worker_count);
  estimate.warm_up_evaluation_count = pilot_run.warm_up.batches.count_calls();
  estimate.warm_up_seconds = time_model.forecast_seconds(pilot_run.warm_up, worker_count, 1);
  estimate.batch_count = batches.count_batches();
  estimate.critical_path = batches.compute_critical_path(worker_count, estimate.evaluation_time_cv);
  estimate.idle_fraction =
      1 - estimate.evaluation_count / std::max(estimate.critical_path, 1.0) / total_core_count;
  estimate.efficiency = forecast_run_seconds(1) / estimate.run_seconds / total_core_count;
  estimate.memory_bytes = pilot_run.memory_bytes;
  estimate.disk_bytes = pilot_run.disk_bytes;

  if (!uses_user_model || !pilot_run.is_warm_up_finished) {
    estimate.caveats.push_back(format_text(
        "Warm-up would take more than the {:g} s allowed (--seconds), so the posterior's shape is unknown. "
        "The evaluation count and the run time are lower bounds{}: the length of the mode search depends on "
        "the posterior, and multiple modes and curved ridges can "
        "increase them by a factor of 10 or more.",
        max_seconds, uses_user_model ? "" : ", computed for a single Gaussian mode"));
    estimate.caveats.emplace_back(
        "The evaluation time near the posterior modes may differ from the measured time.");
  } else if (!pilot_run.is_finished && !settings.sweeps) {
    estimate.caveats.emplace_back(
        "The pilot run ended before the convergence check. Slow mixing or a failed check would increase the "
        "evaluation count and the run time.");
  }
  return estimate;
}

}  // namespace jaunt
