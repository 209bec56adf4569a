#include "services/sampling_run.hpp"

#include "config/fingerprints.hpp"
#include "core/format.hpp"
#include "driver/stop_signal_handler.hpp"
#include "results/draw_variable.hpp"
#include "results/result_file.hpp"
#include "sampler/sampler_selection.hpp"
#include "services/cancellable_sampler.hpp"
#include "services/constrained_result.hpp"
#include "services/model_change_detector.hpp"
#include "services/storage_estimate.hpp"

namespace jaunt {
namespace {

/// A Sampler with the additional state that a checkpoint stores: the elapsed time and the model's identity.
class ResumableSampler {
 public:
  ResumableSampler(const Model& model, const Settings& settings, const StorageOptions& storage,
                   double state_bytes, const ProgressObserver& observer, const Communicator& communicator)
      : sampler_(model, settings, storage, state_bytes, communicator),
        change_detector_(model, settings, sampler_, storage.output_path, observer, communicator),
        effective_start_time_(storage.start_time),
        constrained_model_(dynamic_cast<const ConstrainedModel*>(model.likelihood.get())),
        communicator_(communicator) {}

  bool is_finished() const { return sampler_.get_sampler().is_finished(); }
  StepRollback& get_rollback() { return sampler_; }

  void step() {
    cached_result_.reset();
    change_detector_.prepare_step();
    change_detector_.record_failures([&] { sampler_.step(); });
  }

  ProgressSnapshot get_progress() const {
    const Progress progress = sampler_.get_sampler().get_progress();
    return {progress.phase, progress.detail, static_cast<double>(progress.evaluation_count),
            progress.remaining_evaluation_count};
  }

  void serialize(Archive& archive) {
    change_detector_.serialize(archive);
    double elapsed_seconds = read_clock_seconds() - effective_start_time_;
    archive("seconds", elapsed_seconds);
    if (archive.is_loading()) effective_start_time_ -= elapsed_seconds;
    sampler_.serialize(archive);
  }

  bool has_accepted_edit() const { return change_detector_.has_accepted_edit(); }
  void confirm_checkpoint() { change_detector_.confirm_checkpoint(); }

  /// Cached until the next step, because the result contains a copy of the draws.
  Result& get_result() {
    if (cached_result_) return *cached_result_;
    Result result;
    change_detector_.record_failures([&] { result = sampler_.compute_result(); });
    if (constrained_model_ != nullptr) constrain_result(*constrained_model_, communicator_, result);
    return cached_result_.emplace(std::move(result));
  }

  RunRecord make_record() {
    return {get_result().summary, is_finished() && sampler_.is_result_complete(),
            read_clock_seconds() - effective_start_time_};
  }

 private:
  CancellableSampler sampler_;
  ModelChangeDetector change_detector_;
  double effective_start_time_;  ///< Start time of this process minus the run time before the resume.
  const ConstrainedModel* constrained_model_;
  Communicator communicator_;
  std::optional<Result> cached_result_;
};

}  // namespace

SamplingRun run_sampler(const Model& model, const RunFile& run_file, const StorageOptions& storage,
                        const ProgressObserver& observer, const Communicator& communicator) {
  const Settings& settings = run_file.settings;
  std::map<std::string, std::string> input_fingerprints = compute_fingerprints(run_file);
  if (const auto names = model.likelihood->get_derived_names(); !names.empty()) {
    input_fingerprints["the list of derived quantities"] = join_text(names, ", ");
  }
  const ResolvedSettings resolved_settings(model.space, settings);
  validate_dimension(model, resolved_settings);
  if (const auto risk = describe_dimension_risk(model, resolved_settings);
      risk && communicator.is_root() && observer.log_message)
    observer.log_message("warning: " + *risk);
  // Below two draws per walker, stored_draws determines which walkers are stored, so it must not change on
  // resume.
  if (resolved_settings.stored_draw_count < 2 * resolved_settings.walker_count)
    input_fingerprints["stored_draws"] = std::to_string(resolved_settings.stored_draw_count);
  std::string settings_text;
  for (const auto& [name, value] : input_fingerprints) settings_text += format_text("{}: {}\n", name, value);

  const StorageEstimate min_storage(model, resolved_settings,
                                    settings.sweeps
                                        ? static_cast<double>(*settings.sweeps)
                                        : settings.ess / static_cast<double>(resolved_settings.walker_count));
  require_memory(min_storage.get_memory_bytes(), communicator);
  check_disk_space(3 * min_storage.checkpoint_bytes + 2 * min_storage.result_bytes, storage.output_path,
                   observer, communicator);

  ResumableSampler sampler(model, settings, storage,
                           min_storage.checkpoint_bytes / communicator.get_rank_count(), observer,
                           communicator);
  std::optional<RunRecord> written_record;
  const auto write_results = [&](const std::filesystem::path& output_path) {
    sampler.confirm_checkpoint();
    written_record = sampler.make_record();
    write_result_file({communicator, output_path, observer.log_message}, *written_record,
                      sampler.get_result().draws, sampler.get_result().history,
                      {settings_text, run_file.table_paths});
  };
  const StepMachine machine{.is_finished = [&] { return sampler.is_finished(); },
                            .step = [&] { sampler.step(); },
                            .get_progress = [&] { return sampler.get_progress(); },
                            .serialize = [&](Archive& archive) { sampler.serialize(archive); },
                            .write_results = write_results,
                            .fingerprints = std::move(input_fingerprints),
                            .rollback = &sampler.get_rollback(),
                            .is_modified_by_load = [&] { return sampler.has_accepted_edit(); }};
  StopStatus stop_status = run_step_machine(machine, storage, observer, communicator);
  RunRecord record = written_record ? *written_record : sampler.make_record();
  if (!record.is_finished && !stop_status.is_stopped)  // A signal cancelled the final derived quantities.
    stop_status = {true,
                   static_cast<int>(communicator.all_reduce_max(StopSignalHandler::get_received_signal()))};
  return {stop_status, std::move(record), std::move(sampler.get_result().draws),
          std::move(sampler.get_result().history)};
}

GatheredResult gather_result(SamplingRun run, const Communicator& communicator) {
  const std::size_t draws_per_walker = run.draws.draws_per_walker,
                    total_draw_count =
                        run.draws.walker_count * draws_per_walker / kOutputChainCount * kOutputChainCount;
  PaddedMatrix<double> all_draws(make_draw_variables(run.record.summary).back().first_row + 1,
                                 total_draw_count);
  for (Draws::Segment& segment : run.draws.segments) {
    const PaddedMatrix<double> local_draws = std::move(segment.values);
    const std::size_t first_index = std::min(segment.first_walker_index * draws_per_walker, total_draw_count);
    const std::size_t local_draw_count =
        std::min(local_draws.get_column_count(), total_draw_count - first_index);
    if (communicator.get_rank_count() == 1) {
      copy_rows(local_draws.get_view().slice_columns(0, local_draw_count),
                all_draws.get_view().slice_columns(first_index, local_draw_count));
      continue;
    }
    const auto first_indices = communicator.all_gather(std::vector{first_index}),
               draw_counts = communicator.all_gather(std::vector{local_draw_count});
    for (int r = 0; r < all_draws.get_row_count(); ++r) {
      const std::vector<double> row = communicator.all_gather(
          local_draw_count > 0 ? std::vector(local_draws[r], local_draws[r] + local_draw_count)
                               : std::vector<double>());
      const double* source = row.data();
      for (int rank = 0; rank < communicator.get_rank_count(); source += draw_counts[rank++]) {
        std::copy_n(source, draw_counts[rank], all_draws[r] + first_indices[rank]);
      }
    }
  }
  return {std::move(run.record), std::move(all_draws), draws_per_walker, std::move(run.history)};
}

}  // namespace jaunt
