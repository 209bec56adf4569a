#include "services/cancellable_sampler.hpp"

#include <algorithm>
#include <exception>
#include <string_view>
#include <utility>

#include "core/byte_archive.hpp"
#include "driver/cancellation_policy.hpp"
#include "driver/stop_signal_handler.hpp"
#include "parallel/threads.hpp"
#include "sampler/resolved_settings.hpp"

namespace jaunt {
namespace {

// A step that ends within this time needs no rollback. The rest of the second is for the reference
// evaluations, the derived quantities and relaying the signal.
constexpr double kStepGraceSeconds = 0.4;
constexpr double kMaxSnapshotTimeFraction = 0.01;
constexpr double kSnapshotBytesPerSecond = 1e9;
constexpr double kLargeStateBytes = 16e6;  // Per rank.
// A child process may receive the signal earlier than this process.
constexpr double kMaxSignalSkewSeconds = 0.25;
// Less replayable model time than this may be timing noise of a model that is too fast for the journal.
constexpr double kMinRetainedSeconds = 0.1;

}  // namespace

CancellableSampler::CancellableSampler(const Model& model, const Settings& settings,
                                       const StorageOptions& storage, double state_bytes,
                                       const Communicator& communicator)
    : settings_(settings),
      storage_(storage),
      state_bytes_(state_bytes),
      walker_count_(ResolvedSettings(model.space, settings).walker_count),
      communicator_(communicator),
      failure_consensus_(communicator),
      journal_(communicator),
      likelihood_(std::make_shared<CancellableLikelihood>(model.likelihood, model.space.get_element_count())),
      model_(model) {
  model_.likelihood = likelihood_;
  sampler_.emplace(model_, settings, communicator);
  ignore_exited_children();
}

void CancellableSampler::step() {
  is_step_cancelled_ = false;
  if (is_stopping_) return;
  const double start_time = read_clock_seconds();
  if (!step_deadline_)
    step_deadline_ = std::max(storage_.start_time + storage_.max_seconds.value_or(kInfinity), start_time) +
                     kStepGraceSeconds;
  set_cancellation_policy(snapshot_ ? CancellationPolicy{kStepGraceSeconds, *step_deadline_}
                                    : CancellationPolicy{kInfinity, kInfinity});
  likelihood_->journal = &journal_;
  is_step_cancelled_ = run_cancellable([&] { sampler_->step(); });
  likelihood_->journal = nullptr;
  set_cancellation_policy({});
  ++uncommitted_step_count_;
  last_step_seconds_ = read_clock_seconds() - start_time;
  call_seconds_ = likelihood_->take_slow_call_seconds().value_or(call_seconds_);
}

void CancellableSampler::serialize(Archive& archive) {
  archive("sampler", *sampler_);
  archive.serialize_if_stored("journal", journal_);
}

bool CancellableSampler::call_with_model(const std::function<void(const Model&)>& callback,
                                         bool includes_derived) {
  likelihood_->hides_derived_quantities = !includes_derived;
  const bool is_cancelled = communicator_.all_reduce_or(run_cancellable([&] { callback(model_); }));
  likelihood_->hides_derived_quantities = false;
  is_stopping_ = is_stopping_ || is_cancelled;
  return !is_cancelled;
}

Result CancellableSampler::compute_result() {
  snapshot_.reset();  // The result is about as large.
  Result result;
  const auto assign_result = [&](const Model&) { result = sampler_->get_result(); };
  is_result_complete_ = call_with_model(assign_result);
  if (is_result_complete_) return result;
  result = {};
  call_with_model(assign_result, false);
  result.summary.converged = false;
  result.summary.problems.emplace_back(
      "The run has stopped before its derived quantities were computed. The same command resumes it.");
  return result;
}

bool CancellableSampler::is_snapshot_due() const {
  const double affordable_seconds = kMaxSnapshotTimeFraction * (read_clock_seconds() - snapshot_time_);
  return !snapshot_ || (affordable_seconds >= snapshot_seconds_ &&
                        affordable_seconds >= get_large_state_bytes() / kSnapshotBytesPerSecond);
}

void CancellableSampler::update_snapshot() {
  snapshot_.reset();
  journal_.commit_steps(uncommitted_step_count_);
  committed_step_count_ += std::exchange(uncommitted_step_count_, 0);
  // A large state is copied only if cancelling the model's calls would shorten a step.
  const double large_state_bytes = get_large_state_bytes();
  if (large_state_bytes > 0 && !communicator_.all_reduce_or(are_next_calls_slow())) return;
  const double start_time = read_clock_seconds();
  // The size is an underestimate. Unused capacity is not resident, whereas a reallocation would double the
  // peak.
  snapshot_.emplace().reserve(static_cast<std::size_t>(2 * large_state_bytes));
  ByteArchive archive(&*snapshot_);
  sampler_->serialize(archive);
  snapshot_time_ = read_clock_seconds();
  snapshot_seconds_ = snapshot_time_ - start_time;
}

bool CancellableSampler::restore_snapshot() {
  sampler_.emplace(model_, settings_, communicator_);
  ByteArchive archive{std::string_view(snapshot_.value())};
  sampler_->serialize(archive);
  const double retained_seconds =
      journal_.retain_for_replay(std::exchange(uncommitted_step_count_, 0),
                                 get_child_termination_time().value_or(kInfinity) - kMaxSignalSkewSeconds);
  step_deadline_ = kInfinity;
  return committed_step_count_ > 0 || retained_seconds >= kMinRetainedSeconds;
}

bool CancellableSampler::run_cancellable(const std::function<void()>& callback) {
  likelihood_->has_placeholder_results = false;
  try {
    callback();
  } catch (const std::exception&) {
    // Placeholder results may fail a check, for example that the posterior has any support.
    const bool is_stop_due = StopSignalHandler::get_received_signal() != 0 ||
                             read_clock_seconds() >= step_deadline_.value_or(kInfinity) - kStepGraceSeconds;
    if (!is_stop_due || !failure_consensus_.have_all_ranks_failed() ||
        !communicator_.all_reduce_or(likelihood_->has_placeholder_results))
      throw;
  }
  return likelihood_->has_placeholder_results;
}

// The duration of a step alone would depend on the machine's load, and so would the peak memory.
bool CancellableSampler::are_next_calls_slow() const {
  const int worker_count =
      communicator_.get_rank_count() * (likelihood_->is_thread_safe() ? get_thread_count() : 1);
  const double sweep_seconds = call_seconds_ * static_cast<double>(walker_count_) / worker_count;
  return call_seconds_ > 0 && std::max(sweep_seconds, last_step_seconds_) > kStepGraceSeconds;
}

// Returns 0 if the state is small, as it is during warm-up.
double CancellableSampler::get_large_state_bytes() const {
  return state_bytes_ >= kLargeStateBytes && sampler_->get_progress().remaining_evaluation_count
             ? state_bytes_
             : 0;
}

}  // namespace jaunt
